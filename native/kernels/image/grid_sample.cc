// The `grid_sample` op, which reads images between their pixels.
#include "kernels/host_kernel.h"

namespace lite {
namespace {

class GridSample : public HostKernel<GridSample, GridSampleParam> {
 public:
  static constexpr const char* kName = "bilinear_points";
  static constexpr size_t kInputs = 3;

  uint64_t plan(const Operands& operands) {
    for (const Tensor* input : operands.inputs) expect_float32(*input);
    expect_float32(*operands.outputs[0]);
    const Shape &in = operands.inputs[0]->shape, &rows = operands.inputs[1]->shape;
    expect_fit(in.rank == 4 && rows == Shape{2, {in[0], rows[1]}} &&
               operands.inputs[2]->shape == rows &&
               operands.outputs[0]->shape == Shape{3, {in[0], rows[1], in[3]}});
    return in[3] * sizeof(float);
  }

  void run(const Operands& operands, char* scratch) override {
    const Tensor &in = *operands.inputs[0], &out = *operands.outputs[0];
    const int64_t points = out.shape[1], channels = out.shape[2], all = out.shape[0] * points;
    float* zeros = reinterpret_cast<float*>(scratch);
    std::fill_n(zeros, channels, 0.f);
    pool().for_ranges(all, double(all * (20 + channels / 2)), [&](int64_t at, int64_t end, int) {
      for (int64_t count; at < end; at += count) {
        count = std::min(end - at, points - at % points);
        microkernels().sample_points(
            {in.floats() + at / points * in.shape.count(1, 4), zeros, in.shape[1], in.shape[2],
             channels, operands.inputs[1]->floats() + at, operands.inputs[2]->floats() + at, count,
             out.floats() + at * channels});
      }
    });
  }
};

}  // namespace

KernelPtr make_grid_sample(const Op& op, HostContext& context) {
  return GridSample::make(op, context);
}

}  // namespace lite
