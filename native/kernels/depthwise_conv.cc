#include "kernels/blocking.h"
#include "kernels/window.h"

namespace lite {
namespace {

class DepthwiseConv : public HostKernel<DepthwiseConv, DepthwiseConvParam, WindowKernel> {
 public:
  static constexpr const char* kName = "depthwise_rows";
  static constexpr size_t kInputs = 2;

  size_t plan(const Operands& operands) {
    g_ = Geometry(param_.window, *operands.inputs[0], *operands.outputs[0]);
    expect_fit(g_.inputs == g_.outputs);
    expect_panels(*operands.inputs[1], 1, checked_product(g_.y.taps, g_.x.taps), g_.outputs);
    epilogue_.plan(param_.epilogue, operands, kInputs, vector());
    table_bytes_ = round_up(g_.y.taps * sizeof(float*), kAlignment);
    return pool().threads() * table_bytes_;
  }

  void run_lines(const Operands& operands, char* scratch, Span lines, bool) override {
    const Tensor &x = *operands.inputs[0], &out = *operands.outputs[0];
    const int64_t channels = g_.outputs, taps = g_.y.taps * g_.x.taps;
    double cycles = double(out.shape.count()) * double(taps + 4) / kPanel + epilogue_.cycles();
    epilogue_.bind(operands);
    pool().for_ranges(
        lines.size(), cycles * share(lines), [&](int64_t begin, int64_t end, int thread) {
          FlushDenormals flush;
          auto rows = reinterpret_cast<const float**>(scratch + thread * table_bytes_);
          DepthwiseRow d{
              rows,     0,       g_.x.in,       channels, g_.x.taps, g_.x.stride, g_.x.dilation,
              g_.x.pad, nullptr, taps * kPanel, nullptr,  g_.x.out,  {}};
          for (int64_t line = lines.begin + begin; line < lines.begin + end; ++line) {
            int64_t image = line / g_.y.out, y = line % g_.y.out;
            Span inside = g_.y.taps_inside(y);
            for (int64_t i = 0; i < inside.size(); ++i) {
              int64_t source = image * g_.y.in + g_.y.source(y, inside.begin + i);
              rows[i] = x.floats() + source * g_.x.in * channels;
            }
            d.row_count = inside.size();
            d.weights = operands.inputs[1]->floats() + inside.begin * g_.x.taps * kPanel;
            d.out = out.floats() + line * g_.x.out * channels;
            d.finish = epilogue_.finish_at(line * g_.x.out, 0);
            vector().depthwise(d);
            epilogue_.run_rest({line * g_.x.out, g_.x.out, 0, channels});
          }
        });
    epilogue_.check();
  }

 private:
  size_t table_bytes_ = 0;
  Epilogue epilogue_;
};

}  // namespace

KernelPtr make_depthwise_conv(const Op& op, HostContext& context) {
  return DepthwiseConv::make(op, context);
}

}  // namespace lite
