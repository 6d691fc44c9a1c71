// Chooses the instruction set when the program runs.
#pragma once

#include <string>
#include <vector>

#include "kernels/vector/api.h"

namespace lite {

// The sets that are built in and that this CPU has, narrowest first.
std::vector<const VectorKernels*> available_isas();

// The widest available set up to `cap`. An empty `cap` stands for LITE_ISA, if that is set.
const VectorKernels& choose_isa(std::string cap);

}  // namespace lite
