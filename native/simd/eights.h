// A vector as runs of eight lanes, which each have an address of their own. For wide vectors only.
#pragma once

#include "simd/simd.h"

namespace lite::LITE_ISA {

constexpr int kEights = kLanes / 8;

// The first few lanes of each run, and zeros in the others.
LITE_INLINE Vec load_eights(const float* const (&from)[kEights], Part part) {
#ifdef LITE_ISA_avx512
  const __m256 low = _mm256_maskz_loadu_ps(__mmask8(part.mask), from[0]);
  const __m256 high = _mm256_maskz_loadu_ps(__mmask8(part.mask), from[1]);
  return _mm512_maskz_insertf32x8(0xffff, _mm512_castps256_ps512(low), high, 1);
#else
  return load(from[0], part);
#endif
}

LITE_INLINE void store_eight(float* to, Vec x, [[maybe_unused]] int run, Part part) {
#ifdef LITE_ISA_avx512
  __m256 own =
      run ? _mm512_maskz_extractf32x8_ps(0xff, x, 1) : _mm512_maskz_extractf32x8_ps(0xff, x, 0);
  // Or GCC extracts straight to memory, which faults even on the lanes that are masked off.
  asm("" : "+v"(own));
  _mm256_mask_storeu_ps(to, __mmask8(part.mask), own);
#else
  store(to, x, part);
#endif
}

template <int kHalf>
struct Unpacked {
  static constexpr int of(int lane) {
    return lane % 2 * kLanes + lane / 4 * 4 + kHalf * 2 + lane % 4 / 2;
  }
};

// Transposes the square that each run makes. Each shuffle is one instruction.
LITE_INLINE void transpose_eights(Vec (&rows)[8]) {
  Vec fours[8];
  LITE_UNROLL for (int i = 0; i < 8; i += 4) {
    const Vec a = shuffle<Unpacked<0>>(rows[i], rows[i + 1]);
    const Vec b = shuffle<Unpacked<1>>(rows[i], rows[i + 1]);
    const Vec c = shuffle<Unpacked<0>>(rows[i + 2], rows[i + 3]);
    const Vec d = shuffle<Unpacked<1>>(rows[i + 2], rows[i + 3]);
    fours[i] = shuffle<Blocks<2, false>>(a, c), fours[i + 1] = shuffle<Blocks<2, true>>(a, c);
    fours[i + 2] = shuffle<Blocks<2, false>>(b, d), fours[i + 3] = shuffle<Blocks<2, true>>(b, d);
  }
  LITE_UNROLL for (int i = 0; i < 4; ++i) {
    rows[i] = shuffle<Blocks<4, false>>(fours[i], fours[i + 4]);
    rows[i + 4] = shuffle<Blocks<4, true>>(fours[i], fours[i + 4]);
  }
}

}  // namespace lite::LITE_ISA
