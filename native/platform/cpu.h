// What the processor offers.
#pragma once

#include <cstddef>

namespace lite {

enum class CpuFeature {
  kAvx2,  // With FMA and F16C.
  kAvxVnni,
  kAvx512,  // The parts F, VL, DQ and BW, with all that kAvx2 stands for.
  kAvx512Vnni,
  kAvx512Bf16,
  kAmx,   // For int8 and bfloat16. Asking gets the system's leave to use it.
  kNeon,  // On ARMv7, with the fused multiply-add and float16 conversions of VFPv4.
  kNeonDotProduct,
  kNeonBf16,
  kNeonI8mm,
  kNeonFp16,  // Arithmetic in float16.
};

// False for the features of another architecture.
bool cpu_has(CpuFeature feature);

// Only on aarch64: whether the library was loaded on an in-order core, such as a Cortex-A55.
extern const bool has_in_order_cores;

// The size of one core's L2 cache, or zero if the system does not say.
size_t reported_level2_bytes();

}  // namespace lite
