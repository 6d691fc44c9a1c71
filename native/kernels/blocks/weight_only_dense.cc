// The `weight_only_dense` op: dequantizes a strip of weights into the cache, and multiplies floats.
#include "kernels/gemm/blocking.h"
#include "kernels/isa.h"

namespace lite {
namespace {

class WeightOnlyDense : public HostKernel<WeightOnlyDense, WeightOnlyDenseParam> {
 public:
  static constexpr const char* kName = "weight_only_gemm";
  static constexpr size_t kInputs = 2;

  uint64_t plan(const Operands& operands) {
    const Tensor& weights = *operands.inputs[1];
    const Shape &x = operands.inputs[0]->shape, &out = operands.outputs[0]->shape;
    const int64_t bits = param_.bits, block = param_.block;
    rows_ = x.count(0, x.rank - 1);
    expect_float32(*operands.inputs[0]);
    expect_fit((bits == 2 || bits == 4 || bits == 8) && block > 0 && block < INT32_MAX &&
               block % 16 == 0 && x.from_end(0) == param_.depth &&
               out.from_end(0) == param_.channels && out.count(0, out.rank - 1) == rows_);
    blocks_ = ceil_div(param_.depth, block), lines_ = block * bits / 32;
    const int64_t block_lines = 1 + param_.has_zero_points + lines_;
    expect_fit(weights.dtype == DType::kInt32 &&
               (weights.shape ==
                Shape{4, {ceil_div(param_.channels, kPanel), blocks_, block_lines, kPanel}}));
    panel_words_ = blocks_ * block_lines * kPanel, panel_floats_ = blocks_ * block * kPanel;
    epilogue_.plan(param_.epilogue, operands, kInputs, microkernels());
    const bool is_wide = rows_ > kFewRows && favours_wide_tiles(microkernels()) &&
                         shares_fairly(param_.channels, 4 * kPanel, pool().threads());
    strip_panels_ = is_wide ? 4 : 2;
    return uint64_t(pool().threads()) * strip_panels_ * panel_floats_ * sizeof(float);
  }

  void run(const Operands& operands, char* scratch) override {
    const int64_t depth = param_.depth, channels = param_.channels;
    const int64_t width = strip_panels_ * kPanel;
    const int64_t across = ceil_div(channels, width), down = ceil_div(rows_, kMostRows);
    const auto* words = static_cast<const uint32_t*>(operands.inputs[1]->data);
    const double cycles = double(depth) * double(channels) * double(rows_ + 4) / kPanel;
    epilogue_.bind(operands);
    pool().for_ranges(down * across, cycles, [&](int64_t task, int64_t end, int thread) {
      FlushDenormals flush;
      float* strip = reinterpret_cast<float*>(scratch) + thread * strip_panels_ * panel_floats_;
      for (; task < end; ++task) {
        const int64_t band = task / across, column = task % across * width;
        const int64_t row = rows_ * band / down;
        const Area area{row, rows_ * (band + 1) / down - row, column,
                        std::min(width, channels - column)};
        for (int64_t panel = 0; panel * kPanel < area.columns; ++panel) {
          microkernels().dequantize_panel(words + (column / kPanel + panel) * panel_words_, blocks_,
                                          lines_, int(param_.bits), param_.has_zero_points,
                                          strip + panel * panel_floats_);
        }
        Gemm p = panel_gemm(strip, depth, {row, area.rows, 0, area.columns});
        p.panel_stride = panel_floats_;
        p.a = operands.inputs[0]->floats() + row * depth, p.a_stride = depth;
        p.c = operands.outputs[0]->floats() + row * channels + column, p.c_stride = channels;
        p.epilogue = epilogue_.register_part_at(row, column);
        microkernels().gemm(p);
        epilogue_.run_rest(area);
      }
    });
    epilogue_.check();
  }

 private:
  // Each band of rows dequantizes the weights again, so bands are tall.
  static constexpr int64_t kMostRows = 256, kFewRows = 12;

  Epilogue epilogue_;
  int64_t rows_ = 0, blocks_ = 0, lines_ = 0, panel_words_ = 0, panel_floats_ = 0;
  int64_t strip_panels_ = 0;
};

}  // namespace

KernelPtr make_weight_only_dense(const Op& op, HostContext& context) {
  return WeightOnlyDense::make(op, context);
}

}  // namespace lite
