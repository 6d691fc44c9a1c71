#include <cmath>
#include <cstring>

#include "kernels/line_kernel.h"

namespace lite {
namespace {

// The input positions on either side of an output's, and the share of the second.
struct Sample {
  int64_t near, far;
  float share;
};

class Resize : public HostKernel<Resize, ResizeParam, LineKernel> {
 public:
  static constexpr const char* kName = "resize_rows";
  static constexpr size_t kInputs = 1;

  size_t plan(const Operands& operands) {
    const Shape &in = operands.inputs[0]->shape, &out = operands.outputs[0]->shape;
    expect_float32(*operands.inputs[0]);
    expect_float32(*operands.outputs[0]);
    expect_fit(in.rank == 4 && out.rank == 4 && in[0] == out[0] && in[3] == out[3] &&
               in.count() > 0 && param_.scales.size() == 2 && param_.scales[0] >= 0);
    for (int axis = 0; axis < 2; ++axis) {
      samples_[axis].resize(out[axis + 1]);
      for (int64_t i = 0; i < out[axis + 1]; ++i) {
        samples_[axis][i] = sample(i, in[axis + 1], out[axis + 1], param_.scales[axis]);
      }
    }
    picks_.clear();
    for (const Sample& x : samples_[1]) picks_.push_back(x.near);
    in_height_ = in[1];
    return 0;
  }

  Reading reading(size_t) const override { return Reading::kWindowed; }
  Span source_lines(Span lines) const override {
    return source_span(lines, in_height_, int64_t(samples_[0].size()), [&](int64_t line) {
      const Sample& y = samples_[0][line];
      return Span{y.near, (param_.interpolation == Interpolation::kLinear ? y.far : y.near) + 1};
    });
  }

  void run_lines(const Operands& operands, char*, Span lines, bool) override {
    const Tensor &in = *operands.inputs[0], &out = *operands.outputs[0];
    const int64_t height = out.shape[1], channels = out.shape[3];
    const int64_t in_row = in.shape.count(2, 4), out_row = out.shape.count(2, 4);
    double cycles = double(lines.size()) * double(out_row / 4 + out.shape[2] * 4);
    pool().for_ranges(lines.size(), cycles, [&](int64_t begin, int64_t end, int) {
      begin += lines.begin, end += lines.begin;
      for (int64_t line = begin; line < end; ++line) {
        const Sample& y = samples_[0][line % height];
        const float* image = in.floats() + line / height * in.shape[1] * in_row;
        float* to = out.floats() + line * out_row;
        if (param_.interpolation == Interpolation::kLinear) {
          blend_row(image + y.near * in_row, image + y.far * in_row, y.share, channels, to);
        } else if (line > begin && line % height && y.near == (&y)[-1].near) {
          std::memcpy(to, to - out_row, out_row * sizeof(float));
        } else {
          pick_row(image + y.near * in_row, channels, to);
        }
      }
    });
  }

 private:
  Sample sample(int64_t index, int64_t old_size, int64_t new_size, double scale) const {
    double numerator = scale ? 1 : double(old_size), denominator = scale ? scale : double(new_size);
    double position = (double(index) + 0.5) * numerator / denominator - 0.5;
    if (param_.coordinates == Coordinates::kAlignCorners) {
      position = double(index) * double(old_size - 1) / double(std::max<int64_t>(new_size - 1, 1));
    } else if (param_.coordinates == Coordinates::kAsymmetric) {
      position = double(index) * numerator / denominator;
    } else if (param_.coordinates == Coordinates::kPytorchHalfPixel && new_size == 1) {
      position = 0;
    }
    position = position > 0 ? std::min(position, double(old_size - 1)) : 0;
    double near = std::floor(position), far = std::ceil(position);
    if (param_.interpolation == Interpolation::kCeil) near = far;
    if (param_.interpolation == Interpolation::kRoundHalfDown) near = std::ceil(position - 0.5);
    if (param_.interpolation == Interpolation::kRoundHalfUp) near = std::floor(position + 0.5);
    return {int64_t(near), int64_t(far), float(position - near)};
  }

  void pick_row(const float* row, int64_t channels, float* to) const {
    if (channels == 1) {
      for (int64_t x : picks_) *to++ = row[x];
    } else {
      vector().copy_rows(
          {row, channels, picks_.data(), to, channels, int64_t(picks_.size()), channels});
    }
  }

  void blend_row(const float* top, const float* bottom, float share, int64_t channels,
                 float* to) const {
    for (const Sample& x : samples_[1]) {
      const float* corners[] = {top + x.near * channels, top + x.far * channels,
                                bottom + x.near * channels, bottom + x.far * channels};
      const float weights[] = {(1 - share) * (1 - x.share), (1 - share) * x.share,
                               share * (1 - x.share), share * x.share};
      vector().blend(corners, weights, channels, to);
      to += channels;
    }
  }

  std::vector<Sample> samples_[2];
  std::vector<int64_t> picks_;  // The nearest input column of each output column.
  int64_t in_height_ = 0;
};

}  // namespace

KernelPtr make_resize(const Op& op, HostContext& context) { return Resize::make(op, context); }

}  // namespace lite
