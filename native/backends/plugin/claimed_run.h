// What a run of a block's ops looks like from outside.
#pragma once

#include "backends/plugin/call.h"

namespace lite::plugin {

// Control flow is the executor's, and a cache must stay where it lies.
bool can_be_claimed(const Model& model, const Op& op);

// An op whose inputs are what the run reads from others, but for constants, and whose outputs are
// what others read from it. A view is never an output: the value that it looks into is.
Op boundary_of(const Model& model, const Block& block, const Op* first, size_t count);

// Gives each value its type, its fixed sizes and, from the host's `tensors`, a constant's elements.
void describe_values(Call& call, const Model& model, const std::vector<Tensor>& tensors);

}  // namespace lite::plugin
