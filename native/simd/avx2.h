#pragma once

#include <immintrin.h>

namespace lite::LITE_ISA {

using Vec = float __attribute__((vector_size(32)));
constexpr int kLanes = 8, kRegisters = 16;

struct Part {
  LITE_INLINE explicit Part(int lanes) : count(lanes) {}
  int count;
};

LITE_INLINE Vec load(const float* from, Part part) {
  static constexpr int32_t kMasks[] = {-1, -1, -1, -1, -1, -1, -1, -1, 0, 0, 0, 0, 0, 0, 0, 0};
  auto mask = reinterpret_cast<const __m256i*>(kMasks + kLanes - part.count);
  return _mm256_maskload_ps(from, _mm256_loadu_si256(mask));
}

// The masked store is microcoded on AMD's cores.
[[gnu::noinline]] inline void store_few(float* to, Vec x, int count) {
  __m128 rest = _mm256_castps256_ps128(x);
  if (count & 4) _mm_storeu_ps(to, rest), rest = _mm256_extractf128_ps(x, 1), to += 4;
  if (count & 2) to[0] = rest[0], to[1] = rest[1], rest = _mm_movehl_ps(rest, rest), to += 2;
  if (count & 1) *to = rest[0];
}

LITE_INLINE void store(float* to, Vec x, Part part) {
  part.count == kLanes ? _mm256_storeu_ps(to, x) : store_few(to, x, part.count);
}
LITE_INLINE Vec at_least(Vec x, Vec low) { return _mm256_max_ps(low, x); }
LITE_INLINE Vec at_most(Vec x, Vec high) { return _mm256_min_ps(high, x); }
LITE_INLINE Vec fma(Vec a, Vec b, Vec c) { return _mm256_fmadd_ps(a, b, c); }
LITE_INLINE Vec sqrt(Vec x) { return _mm256_sqrt_ps(x); }

}  // namespace lite::LITE_ISA
