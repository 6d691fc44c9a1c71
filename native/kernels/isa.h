// Chooses the instruction set when the program runs.
#pragma once

#include <string>
#include <vector>

#include "kernels/microkernels/api.h"

namespace lite {

// The sets that are built in and that this CPU has, narrowest first.
std::vector<const Microkernels*> available_isas();

// The widest available set up to `cap`. An empty `cap` stands for LITE_ISA, if that is set.
const Microkernels& choose_isa(std::string cap);

// Of one core. Where the system does not say, a common size.
size_t level2_cache_bytes();
// Whether a GEMM's tiles should be four panels wide, even where their operands then take more room.
bool favours_wide_tiles(const Microkernels& set);

enum class DotProducts { kInt8, kBfloat16 };

// Whether the CPU extends this set with such instructions, and LITE_DOT_PRODUCTS is not 0.
bool has_dot_products(const Microkernels& set, DotProducts kind);
// The same for products of matrices. AMX counts only if LITE_AMX is 1.
bool has_matrix_products(const Microkernels& set, DotProducts kind);
bool has_float16_arithmetic(const Microkernels& set);

}  // namespace lite
