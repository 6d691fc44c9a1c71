#include "kernels/program.h"
#include "kernels/table.h"

namespace lite_vulkan {
namespace {

class Elementwise final : public Kernel {
 public:
  explicit Elementwise(Program program) : program_(std::move(program)) {}

  const char* name() const override { return "fused_program"; }

  void plan(const Operands& operands, Plan& plan) const override {
    const lite_value& y = operands.output;
    const Shader* const variants[2][2] = {
        {&shaders::elementwise, &shaders::elementwise_long},
        {&shaders::elementwise_checked, &shaders::elementwise_checked_long}};
    Dispatch dispatch(*variants[program_.quantizes()][program_.is_long()]);
    if (program_.quantizes()) dispatch.fault = Fault{};
    dispatch.arguments.sizes[0] = four(from_end(y, 0));
    program_.bind(dispatch, operands, shape_of(y), true);
    write(dispatch, y, count_of(y) % 4 == 0);
    plan.launch_invocations(std::move(dispatch), ceil_div(count_of(y), 4));
  }

 private:
  Program program_;
};

}  // namespace

KernelPtr make_elementwise(const lite_op& op) {
  const auto param = read_table(lite_read_elementwise_param, lite_param_of(&op), 1);
  return std::make_unique<Elementwise>(Program::of_op(param.program, op));
}

}  // namespace lite_vulkan
