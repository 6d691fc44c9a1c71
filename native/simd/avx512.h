#pragma once

#include <immintrin.h>

namespace lite::LITE_ISA {

using Vec = float __attribute__((vector_size(64)));
constexpr int kLanes = 16, kRegisters = 32;

struct Part {
  LITE_INLINE explicit Part(int lanes) : count(lanes), mask(__mmask16((1u << lanes) - 1)) {}
  int count;
  __mmask16 mask;
};

LITE_INLINE Vec load(const float* from, Part part) {
  return _mm512_maskz_loadu_ps(part.mask, from);
}
LITE_INLINE void store(float* to, Vec x, Part part) { _mm512_mask_storeu_ps(to, part.mask, x); }
// The unmasked forms make GCC 12 warn about its own header.
LITE_INLINE Vec at_least(Vec x, Vec low) { return _mm512_maskz_max_ps(0xffff, low, x); }
LITE_INLINE Vec at_most(Vec x, Vec high) { return _mm512_maskz_min_ps(0xffff, high, x); }
LITE_INLINE Vec fma(Vec a, Vec b, Vec c) { return _mm512_fmadd_ps(a, b, c); }
LITE_INLINE Vec sqrt(Vec x) { return _mm512_maskz_sqrt_ps(0xffff, x); }

}  // namespace lite::LITE_ISA
