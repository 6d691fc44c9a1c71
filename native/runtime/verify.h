#pragma once

#include <cstddef>

#include "runtime/schema_generated.h"

namespace lite {

// Checks every index in the graph, and that each value has memory by the time an op touches it.
// What depends on the input's size is checked as a stage is entered, and by the kernels.
void verify_structure(const Model& model, size_t weights_size);

}  // namespace lite
