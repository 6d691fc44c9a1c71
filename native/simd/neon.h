#pragma once

#include <arm_neon.h>

#include "simd/four_lanes.h"

namespace lite::LITE_ISA {

constexpr int kRegisters = 32;

LITE_INLINE Vec at_least(Vec x, Vec low) { return vmaxq_f32(x, low); }
LITE_INLINE Vec at_most(Vec x, Vec high) { return vminq_f32(x, high); }
LITE_INLINE Vec fma(Vec a, Vec b, Vec c) { return vfmaq_f32(c, a, b); }
LITE_INLINE Vec sqrt(Vec x) { return vsqrtq_f32(x); }

}  // namespace lite::LITE_ISA
