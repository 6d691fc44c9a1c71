#include "kernels/host_kernel.h"
#include "kernels/program.h"

namespace lite {
namespace {

class Elementwise : public HostKernel<Elementwise, ElementwiseParam> {
 public:
  static constexpr const char* kName = "program";
  static constexpr size_t kInputs = 1;

  size_t plan(const Operands& operands) {
    expect_fit(operands.inputs.size() <= kMaxOperands);
    program_.plan(param_.program, gather(operands), *operands.outputs[0], vector());
    return 0;
  }

  void run(const Operands& operands, char*) override {
    constexpr int64_t kPiece = 1024;
    program_.bind(gather(operands), *operands.outputs[0]);
    const int64_t rows = program_.rows(), columns = program_.columns();
    const int64_t pieces = ceil_div(columns, kPiece);
    // Threads share out whichever there is more of.
    pool().for_ranges(
        std::max(rows, pieces), program_.cycles(), [&](int64_t begin, int64_t end, int) {
          if (rows >= pieces) return program_.run({begin, end - begin, 0, columns});
          program_.run({0, rows, begin * kPiece, std::min(end * kPiece, columns) - begin * kPiece});
        });
    program_.check();
  }

 private:
  static Program::Operands gather(const Operands& operands) {
    Program::Operands all;
    for (const Tensor* input : operands.inputs) all.at[all.count++] = input;
    return all;
  }

  Program program_;
};

}  // namespace

KernelPtr make_elementwise(const Op& op, HostContext& context) {
  return Elementwise::make(op, context);
}

}  // namespace lite
