#include "backends/plugin/call.h"

namespace lite::plugin {
namespace {

size_t operand_count(const Op* ops, size_t count) {
  size_t total = 0;
  for (size_t i = 0; i < count; ++i) total += ops[i].inputs.size() + ops[i].outputs.size();
  return total;
}

}  // namespace

Call::Call(const Op* ops, size_t count, const Op& whole)
    : values_(operand_count(ops, count) + operand_count(&whole, 1)),
      pointers_(values_.size()),
      ops_(count) {
  const lite_op outer = describe(whole);
  for (size_t i = 0; i < count; ++i) ops_[i] = describe(ops[i]);
  described.ops = ops_.data(), described.op_count = count;
  described.inputs = outer.inputs, described.input_count = outer.input_count;
  described.outputs = outer.outputs, described.output_count = outer.output_count;
}

lite_op Call::describe(const Op& op) {
  lite_value** const first = pointers_.data() + pointers_used_;
  for (const auto* ids : {&op.inputs, &op.outputs}) {
    for (uint32_t id : *ids) {
      size_t index = 0;
      while (index < ids_.size() && ids_[index] != id) ++index;
      if (index == ids_.size()) ids_.push_back(id);
      pointers_[pointers_used_++] = &values_[index];
    }
  }
  const size_t inputs = op.inputs.size();
  return {op.type.c_str(), op.param.data(), op.param.size(),  first,
          inputs,          first + inputs,  op.outputs.size()};
}

void set_shape(lite_value& value, DType dtype, const Shape& shape) {
  value.dtype = lite_dtype(dtype), value.rank = shape.rank;
  bool is_known = true;
  for (int axis = 0; axis < shape.rank; ++axis) is_known &= (value.shape[axis] = shape[axis]) >= 0;
  if (is_known) shape.check();
  value.bytes = is_known ? Tensor{nullptr, dtype, shape}.bytes() : 0;
}

}  // namespace lite::plugin
