// Softmax and layer norm, which share their rows among the threads.
#include "kernels/elementwise/epilogue.h"
#include "kernels/row_kernel.h"

namespace lite {
namespace {

void expect_same_floats(const Operands& operands) {
  expect_float32(*operands.inputs[0]);
  expect_float32(*operands.outputs[0]);
  expect_fit(operands.inputs[0]->shape == operands.outputs[0]->shape);
}

class Softmax : public HostKernel<Softmax, SoftmaxParam> {
 public:
  static constexpr const char* kName = "softmax";
  static constexpr size_t kInputs = 1;

  uint64_t plan(const Operands& operands) {
    expect_same_floats(operands);
    expect_fit(param_.axis >= 0 && param_.axis < operands.inputs[0]->shape.rank);
    return 0;
  }

  void run(const Operands& operands, char*) override {
    constexpr int64_t kWidth = 256;
    const Shape& shape = operands.inputs[0]->shape;
    const float* in = operands.inputs[0]->floats();
    float* out = operands.outputs[0]->floats();
    const int axis = int(param_.axis);
    const int64_t length = shape[axis], inner = shape.count(axis + 1, shape.rank);
    const int64_t strips = ceil_div(inner, kWidth), tasks = shape.count(0, axis) * strips;
    pool().for_ranges(tasks, double(shape.count()), [&](int64_t begin, int64_t end, int) {
      if (inner == 1 && length <= kFewClasses) {
        return run_turned(in + begin * length, out + begin * length, end - begin, length);
      }
      if (inner == 1) {
        return microkernels().softmax_rows(in + begin * length, out + begin * length, end - begin,
                                           length);
      }
      for (int64_t task = begin; task < end; ++task) {
        int64_t column = task % strips * kWidth, at = task / strips * length * inner + column;
        microkernels().softmax_columns(in + at, out + at, length, std::min(kWidth, inner - column),
                                       inner);
      }
    });
  }

 private:
  static constexpr int64_t kFewClasses = 8;

  // A few classes fill no vector, but many pixels do.
  void run_turned(const float* in, float* out, int64_t rows, int64_t length) const {
    constexpr int64_t kRows = 128;
    float turned[kFewClasses * kRows];
    for (int64_t row = 0; row < rows; row += kRows) {
      const int64_t count = std::min(kRows, rows - row);
      microkernels().transpose(in + row * length, length, turned, kRows, count, length);
      microkernels().softmax_columns(turned, turned, length, count, kRows);
      microkernels().transpose(turned, kRows, out + row * length, length, length, count);
    }
  }
};

class LayerNorm : public HostKernel<LayerNorm, LayerNormParam, RowKernel> {
 public:
  static constexpr const char* kName = "layer_norm";
  static constexpr size_t kInputs = 1;

  uint64_t plan(const Operands& operands) {
    expect_same_floats(operands);
    epilogue_.plan(param_.epilogue, operands, kInputs, microkernels());
    return 0;
  }

  void run_rows(const Operands& operands, char*, Span lines, bool) override {
    const Tensor &in = *operands.inputs[0], &out = *operands.outputs[0];
    const int64_t width = in.shape.from_end(1), length = in.shape.from_end(0);
    const int64_t count = lines.size() * width,
                  block = round_up(ceil_div(int64_t{4096}, length), 4);
    epilogue_.bind(operands);
    const double cycles =
        double(count * length) * (0.5 + epilogue_.cycles() / double(in.shape.count()));
    pool().for_ranges(count, cycles, [&](int64_t begin, int64_t end, int) {
      begin += lines.begin * width, end += lines.begin * width;
      for (int64_t row = begin; row < end; row += block) {
        int64_t rows = std::min(block, end - row);
        microkernels().layer_norm(in.floats() + row * length, out.floats() + row * length, rows,
                                  length, float(param_.epsilon), param_.centres,
                                  epilogue_.register_part_at(row, 0));
        epilogue_.run_rest({row, rows, 0, length});
      }
    });
    epilogue_.check();
  }

 private:
  Epilogue epilogue_;
};

}  // namespace

KernelPtr make_softmax(const Op& op, HostContext& context) { return Softmax::make(op, context); }
KernelPtr make_layer_norm(const Op& op, HostContext& context) {
  return LayerNorm::make(op, context);
}

}  // namespace lite
