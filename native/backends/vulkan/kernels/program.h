// An element-wise program, as the specialization constants of shaders/program.glsl.
#pragma once

#include "kernels/kernel.h"

namespace lite_vulkan {

class Program {
 public:
  // An element-wise op's, whose operands are all its inputs.
  static Program of_op(lite_list steps, const lite_op& op);
  // Its operand 0 is a float32 result, and the others are the op's inputs from `first_extra` on.
  static Program epilogue(lite_list steps, const lite_op& op, size_t first_extra);
  // The same for a quantized layer, whose output may then be rounded to bytes.
  static Program before_rounding(lite_list steps, const lite_op& op, size_t first_extra);

  // If so, its shader must be able to report a NaN.
  bool quantizes() const { return quantizes_; }
  // A short program does with a shader that a driver compiles sooner.
  bool is_long() const { return operand_count_ > 6 || steps_.size() > 6; }
  // For a result of that shape. `in_fours` is as for `read`.
  void bind(Dispatch& dispatch, const Operands& operands, const Sizes& shape, bool in_fours) const;

 private:
  Program(lite_list steps, const lite_op& op, size_t first_input, bool has_result);

  size_t first_input_, first_operand_, operand_count_;
  std::vector<uint32_t> steps_;
  lite_dtype result_ = LITE_FLOAT32;
  bool quantizes_ = false;
};

// Has the shader's `read_operand` give `x`, broadcast to `shape`.
void read_broadcast(Dispatch& dispatch, size_t operand, const lite_value& x, const Sizes& shape,
                    bool in_fours);

}  // namespace lite_vulkan
