// Ops that work on each channel of an image by itself.
#include <cmath>

#include "kernels/requantize.h"
#include "kernels/table.h"
#include "kernels/window.h"

namespace lite_vulkan {
namespace {

class Depthwise final : public Kernel {
 public:
  Depthwise(const lite_op& op, const lite_depthwise_conv_param& param)
      : window_(lite_param_of(&op)), epilogue_(Program::epilogue(param.epilogue, op, 2)) {
    require(op.inputs[0]->dtype == LITE_FLOAT32 && op.inputs[1]->dtype == LITE_FLOAT32);
  }

  const char* name() const override { return "depthwise_tiles"; }

  void plan(const Operands& operands, Plan& plan) const override {
    const lite_value &x = operands[0], &weights = operands[1], &y = operands.output;
    Dispatch dispatch(epilogue_.is_long() ? shaders::depthwise_long : shaders::depthwise);
    window_.describe(dispatch, x, y, plan);
    expect_fit(count_of(weights) == product(round_up(from_end(y, 0), 16), window_.taps()));
    const int64_t columns = window_.kernel[1], stride = window_.strides[1];
    const bool overlaps = window_.dilations[1] == 1 && stride < columns && columns <= 7;
    const int64_t pixels = !overlaps || stride > 2 || width_of(y) < 4 ? 1 : 4 / stride;
    dispatch.constants[0] = uint32_t(pixels);
    dispatch.constants[1] = pixels > 1 ? uint32_t(columns) : 1;
    dispatch.constants[2] = pixels > 1 ? uint32_t(stride) : 1;
    const int64_t count = tile_channels(dispatch, x, y, pixels);
    read(dispatch, kB, weights, true);
    epilogue_.bind(dispatch, operands, shape_of(y), from_end(y, 0) % 4 == 0);
    dispatch.loops = uint64_t(window_.taps() + 2 * window_.kernel[0]);
    plan.launch_invocations(std::move(dispatch), count);
  }

 private:
  Window window_;
  Program epilogue_;
};

class QuantizedDepthwise final : public Kernel {
 public:
  QuantizedDepthwise(const lite_op& op, const lite_quantized_depthwise_conv_param& param)
      : window_(lite_param_of(&op)), requantize_(op, param) {}

  const char* name() const override { return "integer_depthwise"; }

  void plan(const Operands& operands, Plan& plan) const override {
    const lite_value &x = operands[0], &y = operands.output;
    Dispatch dispatch(requantize_.is_long() ? shaders::quantized_depthwise_long
                                            : shaders::quantized_depthwise);
    window_.describe(dispatch, x, y, plan);
    const int64_t depth = round_up(window_.kernel[0], 4) * window_.kernel[1];
    expect_fit(count_of(operands[1]) == product(round_up(from_end(y, 0), 16), depth));
    const int64_t count = tile_channels(dispatch, x, y, 1);
    requantize_.bind(dispatch, operands, from_end(y, 0) % 4 == 0);
    dispatch.loops = uint64_t(window_.taps() + 2 * window_.kernel[0]);
    plan.launch_invocations(std::move(dispatch), count);
  }

 private:
  Window window_;
  Requantize requantize_;
};

class Pool final : public Kernel {
 public:
  Pool(const lite_op& op, const lite_pool_param& param)
      : window_(lite_param_of(&op), 1), kind_(param.kind) {
    const lite_dtype dtype = op.outputs[0]->dtype;
    require(kind_ <= LITE_POOL_KIND_AVERAGE_WITH_PADDING && op.input_count == 1 &&
            op.inputs[0]->dtype == dtype);
    // Bytes are summed in a float, which must hold their sum exactly.
    require(dtype == LITE_FLOAT32 || (dtype == LITE_UINT8 && window_.taps() <= 1 << 16));
  }

  const char* name() const override { return "pool"; }

  void plan(const Operands& operands, Plan& plan) const override {
    Dispatch dispatch(shaders::pool);
    window_.describe(dispatch, operands[0], operands.output, plan);
    dispatch.constants[0] = kind_;
    dispatch.loops = uint64_t(window_.taps() + 2 * window_.kernel[0]);
    const int64_t count = tile_channels(dispatch, operands[0], operands.output, 1);
    plan.launch_invocations(std::move(dispatch), count);
  }

 private:
  Window window_;
  uint32_t kind_;
};

class Resize final : public Kernel {
 public:
  Resize(const lite_op& op, const lite_resize_param& param)
      : interpolation_(param.interpolation), coordinates_(param.coordinates) {
    require(interpolation_ <= LITE_INTERPOLATION_LINEAR &&
            coordinates_ <= LITE_COORDINATES_ASYMMETRIC && param.scales.count == 2 &&
            has_only_floats(op, 1));
    for (size_t axis = 0; axis < 2; ++axis) scales_[axis] = lite_float_at(param.scales, axis);
  }

  const char* name() const override { return "resize"; }

  void plan(const Operands& operands, Plan& plan) const override {
    const lite_value &x = operands[0], &y = operands.output;
    expect_fit(x.rank == 4 && y.rank == 4 && x.shape[0] == y.shape[0] && x.bytes);
    Dispatch dispatch(shaders::resize);
    dispatch.constants[0] = interpolation_ == LITE_INTERPOLATION_LINEAR;
    dispatch.arguments.sizes[1] = four(x.shape[1], x.shape[2], y.shape[1], y.shape[2]);
    const int64_t count = tile_channels(dispatch, x, y, 1);
    std::vector<Sample> samples;
    for (int axis = 1; axis <= 2; ++axis) {
      for (int64_t i = 0; i < y.shape[axis]; ++i) {
        samples.push_back(sample(i, x.shape[axis], y.shape[axis], scales_[axis - 1]));
      }
    }
    read_table_of(dispatch, kB, samples.data(), samples.size() * sizeof(Sample), sizeof(Sample));
    plan.launch_invocations(std::move(dispatch), count);
  }

 private:
  struct Sample {
    uint32_t near_pixel, far_pixel;
    float far_share;
    uint32_t unused;
  };

  // lite_resize_param says when a quotient is snapped to float32, and what counts as a tie.
  Sample sample(int64_t index, int64_t old_size, int64_t new_size, double scale) const {
    constexpr int64_t kLongestSnappedAxis = 1 << 23;
    const bool snaps = scale && coordinates_ != LITE_COORDINATES_ALIGN_CORNERS &&
                       std::max(old_size, new_size) <= kLongestSnappedAxis;
    double position = 0;
    if (coordinates_ == LITE_COORDINATES_ALIGN_CORNERS) {
      position = double(index) * double(old_size - 1) / double(std::max<int64_t>(new_size - 1, 1));
    } else if (coordinates_ != LITE_COORDINATES_PYTORCH_HALF_PIXEL || new_size > 1) {
      const double shift = coordinates_ == LITE_COORDINATES_ASYMMETRIC ? 0 : 0.5;
      const double centre = double(index) + shift;
      const double quotient = scale ? centre / scale : centre * double(old_size) / double(new_size);
      const double single = float(quotient);
      const bool picks = interpolation_ != LITE_INTERPOLATION_LINEAR;
      position = (snaps && (picks || std::fmod(single, 0.5) == 0) ? single : quotient) - shift;
    }
    position = std::fmin(std::fmax(position, 0), double(old_size - 1));
    const double tie = snaps ? 1e-6 : 0;
    double chosen = std::floor(position);
    if (interpolation_ == LITE_INTERPOLATION_CEIL) chosen = std::ceil(position);
    if (interpolation_ == LITE_INTERPOLATION_ROUND_HALF_DOWN)
      chosen = std::ceil(position - 0.5 - tie);
    if (interpolation_ == LITE_INTERPOLATION_ROUND_HALF_UP)
      chosen = std::floor(position + 0.5 + tie);
    return {uint32_t(chosen), uint32_t(std::ceil(position)), float(position - chosen), 0};
  }

  int interpolation_, coordinates_;
  double scales_[2];
};

}  // namespace

KernelPtr make_depthwise_conv(const lite_op& op) {
  const auto param = read_table(lite_read_depthwise_conv_param, lite_param_of(&op), 3);
  return std::make_unique<Depthwise>(op, param);
}

KernelPtr make_quantized_depthwise_conv(const lite_op& op) {
  const auto param = read_table(lite_read_quantized_depthwise_conv_param, lite_param_of(&op), 6);
  return std::make_unique<QuantizedDepthwise>(op, param);
}

KernelPtr make_pool(const lite_op& op) {
  return std::make_unique<Pool>(op, read_table(lite_read_pool_param, lite_param_of(&op), 3));
}

KernelPtr make_resize(const lite_op& op) {
  return std::make_unique<Resize>(op, read_table(lite_read_resize_param, lite_param_of(&op), 4));
}

}  // namespace lite_vulkan
