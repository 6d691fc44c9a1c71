// Lets a tile end in a partial vector where the instruction set has no cheap masks. The vector
// moves back over its neighbour, takes some of that one's sums, and is then read and stored whole.
#pragma once

#include "simd/simd.h"

namespace lite::LITE_ISA {

#ifdef LITE_ISA_avx2
constexpr bool kMovesBack = true;
LITE_INLINE Vec rotated(Vec x, int first_lane) {
  return _mm256_permutevar8x32_ps(x, __m256i(Bits{0, 1, 2, 3, 4, 5, 6, 7} + first_lane));
}
#else
constexpr bool kMovesBack = false;
Vec rotated(Vec x, int first_lane);
#endif

// Stands where a Part could.
struct MovedBack {
  int64_t lanes;
};
LITE_INLINE Vec load(const float* from, MovedBack by) { return load(from - by.lanes); }
LITE_INLINE void store(float* to, Vec x, MovedBack by) { store(to - by.lanes, x); }

template <int kRows, int kVectors>
LITE_INLINE void move_back(Vec (&sums)[kRows][kVectors], Part last) {
  if (last.count == kLanes) return;
  const Bits is_own = Bits(padded(splat(-0.f), 0, last)) < 0;
  LITE_UNROLL for (auto& row : sums) {
    Vec& sum = row[kVectors - 1];
    sum = rotated(is_own ? sum : row[kVectors - 2], last.count);
  }
}

template <int kRows, int kVectors>
LITE_INLINE void move_forward(Vec (&sums)[kRows][kVectors], Part last) {
  if (last.count == kLanes) return;
  LITE_UNROLL for (auto& row : sums) row[kVectors - 1] = rotated(row[kVectors - 1], -last.count);
}

}  // namespace lite::LITE_ISA
