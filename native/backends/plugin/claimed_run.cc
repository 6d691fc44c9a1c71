#include "backends/plugin/claimed_run.h"

namespace lite::plugin {

bool can_be_claimed(const Model& model, const Op& op) {
  for (uint32_t id : op.inputs) {
    if (model.values[owner_of(model, id)].storage == Storage::kCache) return false;
  }
  return !op.opens && op.branches.empty() && op.type != "carry" && op.type != "read_dims";
}

Op boundary_of(const Model& model, const Block& block, const Op* first, size_t count) {
  std::vector<char> is_wanted(model.values.size()), is_known(model.values.size());
  const Op* const end = first + count;
  // An op with branches lists what they capture.
  for (const Op* op = end; op < block.ops.data() + block.ops.size(); ++op) {
    for (uint32_t id : op->inputs) is_wanted[id] = true;
  }
  for (uint32_t id : block.results) is_wanted[id] = true;
  for (const Op* op = end; op != first;) {
    --op;
    for (uint32_t id : op->outputs) {
      if (op->is_view && is_wanted[id]) is_wanted[op->inputs[0]] = true;
    }
  }
  Op whole;
  for (const Op* op = first; op < end; ++op) {
    for (uint32_t id : op->inputs) {
      if (!is_known[id] && model.values[id].storage != Storage::kConstant) {
        whole.inputs.push_back(id);
      }
      is_known[id] = true;
    }
    for (uint32_t id : op->outputs) {
      is_known[id] = true;
      if (is_wanted[id] && !op->is_view) whole.outputs.push_back(id);
    }
  }
  return whole;
}

void describe_values(Call& call, const Model& model, const std::vector<Tensor>& tensors) {
  Registers fixed = model.registers;
  for (const Stage& stage : model.stages) {
    for (uint32_t symbol : stage.symbols) fixed[symbol] = -1;
    for (const Instruction& step : stage.code) fixed[step.result] = -1;
  }
  for (size_t i = 0; i < call.value_count(); ++i) {
    const Value& value = model.values[call.id(i)];
    Shape shape;
    for (uint32_t size : value.shape) shape[shape.rank++] = fixed[size];
    set_shape(call.value(i), value.dtype, shape);
    call.value(i).constant = tensors[call.id(i)].data;
  }
}

}  // namespace lite::plugin
