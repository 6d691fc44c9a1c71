// The operands and the epilogue of a layer on uint8 inputs, for shaders/requantize.glsl.
#pragma once

#include "kernels/program.h"

namespace lite_vulkan {

class Requantize {
 public:
  template <class Param>
  Requantize(const lite_op& op, const Param& param)
      : Requantize(op, param.epilogue, param.has_addend, param.has_weight_zero_points) {
    require(param.dtype == op.outputs[0]->dtype);
  }

  bool is_long() const { return epilogue_.is_long(); }
  // Binds all but the input and the output. The weights are read as vectors of words.
  void bind(Dispatch& dispatch, const Operands& operands, bool in_fours) const;

 private:
  Requantize(const lite_op& op, lite_list epilogue, bool has_addend, bool has_zero_points);

  bool has_addend_, has_zero_points_;
  Program epilogue_;
  std::vector<size_t> roles_;  // The shader's operand for each input from the third.
};

}  // namespace lite_vulkan
