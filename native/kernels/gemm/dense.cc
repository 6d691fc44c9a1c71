// The `dense` op: a fully connected layer on weights that the converter has packed.
#include "kernels/gemm/blocking.h"

namespace lite {
namespace {

class Dense : public HostKernel<Dense, DenseParam, RowKernel> {
 public:
  static constexpr const char* kName = "gemm";
  static constexpr size_t kInputs = 2;

  uint64_t plan(const Operands& operands) {
    const Shape &x = operands.inputs[0]->shape, &out = operands.outputs[0]->shape;
    int64_t rows = x.count(0, x.rank - 1);
    expect_float32(*operands.inputs[0]);
    expect_fit(out.from_end(0) == param_.channels && out.count(0, out.rank - 1) == rows);
    expect_panels(*operands.inputs[1], 1, x.from_end(0), param_.channels);
    dispatch_.plan(param_.channels, 1, x.from_end(0));
    epilogue_.plan(param_.epilogue, operands, kInputs, microkernels(), !dispatch_.is_gemv());
    blocking_.plan(1, rows, param_.channels, x.from_end(0), epilogue_.cycles(), pool());
    return 0;
  }

  Reading reading(size_t input) const override {
    return input == 1 ? Reading::kWhole : Reading::kAligned;
  }

  void run_rows(const Operands& operands, char*, Span rows, bool) override {
    const Tensor &x = *operands.inputs[0], &weights = *operands.inputs[1];
    const int64_t depth = x.shape.from_end(0), channels = param_.channels;
    epilogue_.bind(operands);
    const int64_t width = operands.outputs[0]->shape.from_end(1);
    const bool is_cold = blocking_.writes_far(rows.size() * width * channels);
    blocking_.run(pool(), {rows.begin * width, rows.end * width},
                  [&](int64_t, const Area& area, int) {
                    Gemm p = panel_gemm(weights.floats(), depth, area);
                    p.a = x.floats() + area.row * depth;
                    p.a_stride = depth;
                    p.prefetch_b = blocking_.streams() || area.row == 0;
                    p.prefetch_c = is_cold;
                    p.c = operands.outputs[0]->floats() + area.row * channels + area.column;
                    p.c_stride = channels;
                    p.epilogue = epilogue_.register_part_at(area.row, area.column);
                    dispatch_.run(microkernels(), p);
                    epilogue_.run_rest(area);
                  });
    epilogue_.check();
  }

 private:
  Epilogue epilogue_;
  Blocking blocking_;
  GemmDispatch dispatch_;
};

}  // namespace

KernelPtr make_dense(const Op& op, HostContext& context) { return Dense::make(op, context); }

}  // namespace lite
