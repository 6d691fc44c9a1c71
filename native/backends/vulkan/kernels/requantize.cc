#include "kernels/requantize.h"

namespace lite_vulkan {

Requantize::Requantize(const lite_op& op, lite_list epilogue, bool has_addend, bool has_zero_points)
    : has_addend_(has_addend),
      has_zero_points_(has_zero_points),
      epilogue_(Program::before_rounding(epilogue, op, 5 + has_zero_points + 2 * has_addend)) {
  const lite_dtype result = op.outputs[0]->dtype;
  require(result == LITE_FLOAT32 || result == LITE_UINT8);
  require(op.inputs[0]->dtype == LITE_UINT8 && op.inputs[1]->dtype == LITE_INT8);
  const auto take = [&](size_t role, lite_dtype dtype) {
    require(op.inputs[2 + roles_.size()]->dtype == dtype);
    roles_.push_back(role);
  };
  take(kC, LITE_FLOAT32), take(kWeightSums, LITE_INT32), take(kZeroPoint, LITE_FLOAT32);
  if (has_zero_points) take(kWeightZeroPoints, LITE_INT8);
  if (has_addend) take(kAddend, LITE_UINT8), take(kAddendScales, LITE_FLOAT32);
}

void Requantize::bind(Dispatch& dispatch, const Operands& operands, bool in_fours) const {
  const Sizes shape = shape_of(operands.output);
  expect_fit(is_vector_aligned(operands[1]) && count_of(operands[4]) == 1);
  read_units(dispatch, kB, operands[1], kVectorBytes);
  for (size_t i = 0; i < roles_.size(); ++i) {
    read_broadcast(dispatch, roles_[i], operands[2 + i], shape, in_fours);
  }
  epilogue_.bind(dispatch, operands, shape, in_fours);
  dispatch.constants[14] = has_addend_, dispatch.constants[15] = has_zero_points_;
  dispatch.fault = Fault{};
}

}  // namespace lite_vulkan
