// Declares every microkernel in the namespace of the instruction set that is being compiled.
#pragma once

#include "kernels/microkernels/api.h"
#include "simd/simd.h"

namespace lite::LITE_ISA {

#ifdef LITE_ISA_IS_SPARE
constexpr bool kIsSpare = true;
#else
constexpr bool kIsSpare = false;
#endif

#define LITE_MICROKERNEL(name, ...) Function<__VA_ARGS__> name;
#include "kernels/microkernels/list.h"
#undef LITE_MICROKERNEL

}  // namespace lite::LITE_ISA
