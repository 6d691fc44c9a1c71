// Some ops and their values, as lite_backend.h describes them.
#pragma once

#include <vector>

#include "include/lite_backend.h"
#include "runtime/shape_program.h"

namespace lite::plugin {

// It points into itself and into the ops, so it is neither copied nor changed in size.
class Call {
 public:
  // `whole` has the ids of the call's own inputs and outputs.
  Call(const Op* ops, size_t count, const Op& whole);
  Call(const Call&) = delete;

  // Each value once, with its id.
  size_t value_count() const { return ids_.size(); }
  uint32_t id(size_t index) const { return ids_[index]; }
  lite_value& value(size_t index) { return values_[index]; }
  // The call's inputs, and then its outputs.
  lite_value& operand(size_t index) { return *pointers_[index]; }

  lite_call described{};

 private:
  lite_op describe(const Op& op);

  std::vector<uint32_t> ids_;
  std::vector<lite_value> values_;
  std::vector<lite_value*> pointers_;
  std::vector<lite_op> ops_;
  size_t pointers_used_ = 0;
};

// A negative size is one that is not known yet.
void set_shape(lite_value& value, DType dtype, const Shape& shape);

}  // namespace lite::plugin
