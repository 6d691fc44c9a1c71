// The `matmul` op: a batched GEMM whose right side is packed during the run.
#include "kernels/gemm/blocking.h"
#include "kernels/gemm/packing.h"
#include "runtime/schedule.h"

namespace lite {
namespace {

constexpr bool kHasTypedGemm = is_built(LITE_BUILT_KERNELS, "typed_matmul");

// Which of an operand's matrices meets the output's matrix number `matrix`.
int64_t broadcast_matrix(int64_t matrix, const Shape& out, const Shape& operand) {
  int64_t result = 0, below = 1;
  for (int back = 2; back < out.rank; ++back) {
    if (operand.from_end(back) > 1) result += matrix % out.from_end(back) * below;
    matrix /= out.from_end(back);
    below *= operand.from_end(back);
  }
  return result;
}

class MatMul : public HostKernel<MatMul, MatMulParam> {
 public:
  static constexpr const char* kName = "batched_gemm";
  static constexpr size_t kInputs = 2;

  void prepare(const Operands& operands) override {
    if (!kHasTypedGemm && operands.outputs[0]->dtype != DType::kFloat32)
      throw MissingKernels({"typed_matmul"});
  }

  uint64_t plan(const Operands& operands) {
    const Shape &a = operands.inputs[0]->shape, &b = operands.inputs[1]->shape;
    const Shape& out = operands.outputs[0]->shape;
    for (const Tensor* input : {operands.inputs[0], operands.inputs[1]}) {
      expect_fit(input->dtype == operands.outputs[0]->dtype);
      expect_fit(input->shape.rank >= 2 && input->shape.rank <= out.rank);
      for (int back = 2; back < out.rank; ++back) {
        int64_t size = input->shape.from_end(back);
        expect_fit(size == 1 || size == out.from_end(back));
      }
    }
    rows_ = a.from_end(1), depth_ = a.from_end(0), columns_ = b.from_end(param_.transpose_b);
    expect_fit(b.from_end(!param_.transpose_b) == depth_ && out.from_end(1) == rows_ &&
               out.from_end(0) == columns_);
    if (is_typed(operands)) return plan_typed(operands);
    epilogue_.plan(param_.epilogue, operands, kInputs, microkernels());
    blocking_.plan(out.count(0, out.rank - 2), rows_, columns_, depth_, epilogue_.cycles(), pool());
    // Short rows of whole panels can be read where they lie.
    packs_ = param_.transpose_b || columns_ % kPanel || (columns_ > 8 * kPanel && rows_ > 8);
    panels_ = ceil_div(columns_, kPanel);
    return packs_ ? b.count(0, b.rank - 2) * panels_ * depth_ * kPanel * sizeof(float) : 0;
  }

  void run(const Operands& operands, char* scratch) override {
    if (is_typed(operands)) return run_typed(operands);
    const Tensor &a = *operands.inputs[0], &b = *operands.inputs[1], &out = *operands.outputs[0];
    const float* right = packs_ ? pack(b, reinterpret_cast<float*>(scratch)) : b.floats();
    epilogue_.bind(operands);
    blocking_.run(pool(), [&](int64_t matrix, Area area, int) {
      const float* own =
          right + broadcast_matrix(matrix, out.shape, b.shape) * panels_ * depth_ * kPanel;
      Gemm p = panel_gemm(own, depth_, area);
      if (!packs_) p.b = own + area.column, p.b_stride = columns_, p.panel_stride = kPanel;
      p.a = a.floats() + (broadcast_matrix(matrix, out.shape, a.shape) * rows_ + area.row) * depth_;
      p.a_stride = depth_;
      area.row += matrix * rows_;
      p.c = out.floats() + area.row * columns_ + area.column;
      p.c_stride = columns_;
      p.prefetch_c = blocking_.writes_far(out.shape.count());
      p.epilogue = epilogue_.register_part_at(area.row, area.column);
      microkernels().gemm(p);
      epilogue_.run_rest(area);
    });
    epilogue_.check();
  }

 private:
  static bool is_typed(const Operands& operands) {
    return kHasTypedGemm && operands.outputs[0]->dtype != DType::kFloat32;
  }

  // The epilogue's operands: the result, and the inputs after the two matrices.
  static Program::Operands extras_of(const Operands& operands) {
    Program::Operands all;
    all.at[all.count++] = operands.outputs[0];
    for (size_t i = kInputs; i < operands.inputs.size(); ++i)
      all.at[all.count++] = operands.inputs[i];
    return all;
  }

  uint64_t plan_typed(const Operands& operands) {
    const Tensor& out = *operands.outputs[0];
    expect_fit(item_size(out.dtype) >= 4 && !is_storage_only(out.dtype) &&
               operands.inputs.size() - kInputs < kMaxOperands);
    if (!param_.epilogue.empty()) {
      typed_epilogue_.plan(param_.epilogue, extras_of(operands), out, microkernels(), true);
    }
    return 0;
  }

  // Not on `blocking_`, whose threads flush denormals.
  void run_typed(const Operands& operands) {
    constexpr int64_t kHeight = 64, kWidth = 128;
    const Tensor &a = *operands.inputs[0], &b = *operands.inputs[1], &out = *operands.outputs[0];
    const int64_t size = item_size(out.dtype), b_step = param_.transpose_b ? depth_ : 1;
    const int64_t across = ceil_div(columns_, kWidth), blocks = ceil_div(rows_, kHeight) * across;
    const int64_t tasks = out.shape.count(0, out.shape.rank - 2) * blocks;
    const double cycles = double(out.shape.count()) * double(depth_ + 4) / 4;
    const bool has_epilogue = !param_.epilogue.empty();
    if (has_epilogue) typed_epilogue_.bind(extras_of(operands), out);
    pool().for_ranges(tasks, cycles, [&](int64_t begin, int64_t end, int) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t matrix = task / blocks;
        const int64_t row = task % blocks / across * kHeight, column = task % across * kWidth;
        const Area area{matrix * rows_ + row, std::min(kHeight, rows_ - row), column,
                        std::min(kWidth, columns_ - column)};
        const int64_t left = broadcast_matrix(matrix, out.shape, a.shape) * rows_ + row;
        const int64_t right = broadcast_matrix(matrix, out.shape, b.shape) * depth_ * columns_;
        microkernels().typed_gemm(
            {area.rows, area.columns, depth_, a.raw() + left * depth_ * size,
             b.raw() + (right + column * b_step) * size, param_.transpose_b ? 1 : columns_, b_step,
             out.raw() + (area.row * columns_ + column) * size, columns_},
            int(out.dtype));
        if (has_epilogue) typed_epilogue_.run(area);
      }
    });
    typed_epilogue_.check();
  }

  const float* pack(const Tensor& b, float* packed) const {
    const bool transposed = param_.transpose_b;
    int64_t count = b.shape.count(0, b.shape.rank - 2) * panels_;
    pool().for_ranges(count, double(b.shape.count()) / 2, [&](int64_t begin, int64_t end, int) {
      for (int64_t panel = begin; panel < end; ++panel) {
        int64_t column = panel % panels_ * kPanel;
        const float* matrix = b.floats() + panel / panels_ * depth_ * columns_;
        pack_panel(microkernels(), matrix + column * (transposed ? depth_ : 1), b.shape.from_end(0),
                   transposed, depth_, std::min<int64_t>(kPanel, columns_ - column),
                   packed + panel * depth_ * kPanel);
      }
    });
    return packed;
  }

  int64_t rows_ = 0, depth_ = 0, columns_ = 0, panels_ = 0;
  bool packs_ = false;
  Epilogue epilogue_;
  Program typed_epilogue_;
  Blocking blocking_;
};

}  // namespace

KernelPtr make_matmul(const Op& op, HostContext& context) { return MatMul::make(op, context); }

}  // namespace lite
