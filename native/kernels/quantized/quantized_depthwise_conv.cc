// Depthwise convolution of uint8 inputs and int8 weights, a few output rows at a time.
#include <cstring>

#include "kernels/isa.h"
#include "kernels/quantized/quantized_output.h"
#include "kernels/row_kernel.h"
#include "simd/denormals.h"

namespace lite {
namespace {

// Each group of channels is set up once for about this many pixels.
constexpr int64_t kPixelsAtOnce = 200;

class QuantizedDepthwiseConv
    : public HostKernel<QuantizedDepthwiseConv, QuantizedDepthwiseConvParam, RingBufferKernel> {
 public:
  static constexpr const char* kName = "int8_depthwise";
  static constexpr size_t kInputs = 5;

  uint64_t plan(const Operands& operands) {
    const Tensor &x = *operands.inputs[0], &weights = *operands.inputs[1];
    g_ = Geometry(param_.window, x.shape, operands.outputs[0]->shape);
    expect_fit(g_.inputs == g_.outputs && x.dtype == DType::kUint8 &&
               weights.dtype == DType::kInt8);
    expect_runs(weights, 1, checked_product(round_up(g_.y.taps, 4), g_.x.taps), g_.outputs);
    uses_dot_products_ = has_dot_products(microkernels(), DotProducts::kInt8);
    const uint64_t output_bytes = output_.plan({Arithmetic::kInt8, param_.has_weight_zero_points,
                                                param_.has_addend, param_.epilogue, g_.x.out},
                                               operands, context());
    // The rest of an epilogue would find several rows gone from the L1 cache.
    const bool makes_bytes = operands.outputs[0]->dtype == DType::kUint8 && !output_bytes;
    rows_at_once_ = makes_bytes ? 2 * ceil_div(kPixelsAtOnce, 2 * g_.x.out) : 1;
    if (param_.has_weight_zero_points) fill_with_ones(ones_, g_.y.taps, g_.x.taps);
    const int64_t reach =
        checked_product(kDepthwisePixels, g_.x.stride) + g_.x.taps * g_.x.dilation;
    padding_bytes_ = round_up(g_.x.in * g_.inputs, kAlignment);
    table_bytes_ = round_up(rows_at_once_ * g_.y.taps * sizeof(uint8_t*), kAlignment);
    word_bytes_ = checked_product(reach, 128);
    thread_bytes_ = table_bytes_ + word_bytes_ + output_bytes;
    return padding_bytes_ + pool().threads() * thread_bytes_;
  }

  void run_rows(const Operands& operands, char* scratch, Span rows, bool resumes) override {
    const auto x = static_cast<const uint8_t*>(operands.inputs[0]->data);
    const int64_t channels = g_.outputs, row_bytes = g_.x.in * channels;
    const double outputs = double(operands.outputs[0]->shape.count());
    const double cycles = outputs * double(g_.y.taps * g_.x.taps + 4) / kPanel + output_.cycles();
    output_.bind(operands);
    const auto padding = reinterpret_cast<uint8_t*>(scratch);
    if (!resumes) std::memset(padding, output_.zero_point(), row_bytes);
    const int64_t unit = std::min<int64_t>(rows_at_once_, 2);  // Rows may be made in pairs.
    pool().for_ranges(
        ceil_div(rows.size(), unit), cycles * share(rows),
        [&](int64_t begin, int64_t end, int thread) {
          FlushDenormals flush;
          char* own = scratch + padding_bytes_ + thread * thread_bytes_;
          char* output_scratch = own + table_bytes_ + word_bytes_;
          auto sources = reinterpret_cast<const uint8_t**>(own);
          const int64_t last = std::min(rows.begin + end * unit, rows.end);
          for (int64_t row = rows.begin + begin * unit; row < last;) {
            const int64_t count = std::min(rows_at_once_, last - row);
            const Area area{row * g_.x.out, count * g_.x.out, 0, channels};
            for (auto source = sources; source < sources + count * g_.y.taps; ++row) {
              const int64_t image = row / g_.y.out, out = row % g_.y.out;
              for (int64_t tap = 0; tap < g_.y.taps; ++tap) {
                const int64_t y = g_.y.source(out, tap);
                *source++ = y >= 0 && y < g_.y.in ? x + source_row(image, y) * row_bytes : padding;
              }
            }
            microkernels().quantized_depthwise(
                {sources, g_.y.taps, g_.x.in, channels, g_.x.taps, g_.x.stride, g_.x.dilation,
                 g_.x.pad, operands.inputs[1]->raw(), count, g_.x.out, own + table_bytes_,
                 output_.open(area, thread, output_scratch), output_.weight_zero_points(),
                 ones_.data()},
                uses_dot_products_);
            output_.close(area, thread, output_scratch);
          }
        });
    output_.check();
  }

 private:
  bool uses_dot_products_ = false;
  int64_t rows_at_once_ = 1;
  uint64_t padding_bytes_ = 0, table_bytes_ = 0, word_bytes_ = 0, thread_bytes_ = 0;
  std::vector<char> ones_;
  QuantizedOutput output_;
};

}  // namespace

KernelPtr make_quantized_depthwise_conv(const Op& op, HostContext& context) {
  return QuantizedDepthwiseConv::make(op, context);
}

}  // namespace lite
