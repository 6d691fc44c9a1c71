// The forms in which the low-precision GEMMs take their inputs.
#pragma once

#include "simd/integers.h"

namespace lite::LITE_ISA {
namespace {

// Of `a` and `b` in turn, from their lower or their upper halves, `kGroup` lanes at a time.
template <int kHalf, int kGroup = 1>
struct Zipped {
  static constexpr int of(int lane) {
    return lane / (2 * kGroup) * kGroup + lane % kGroup + kHalf * kLanes / 2 +
           lane / kGroup % 2 * kLanes;
  }
};

// Calls `body(offset, words)` on each vector of `count` words.
template <class Body>
LITE_INLINE void for_words(const void* in, int64_t count, const Body& body) {
  const float* words = static_cast<const float*>(in);
  int64_t done = 0;
  for (; kLanes == 4 && done + 4 * kLanes <= count; done += 4 * kLanes) {
    Words x[4];
    LITE_UNROLL for (int v = 0; v < 4; ++v) x[v] = Words(load(words + done + v * kLanes));
    LITE_UNROLL for (int v = 0; v < 4; ++v) body(done + v * kLanes, x[v]);
  }
  for_vectors(count - done, [&](int64_t at, auto lanes) __attribute__((always_inline)) {
    body(done + at, Words(load(words + done + at, lanes)));
  });
}

void pack_pairs(const void* quantized, int64_t rows, int64_t depth, char* out) {
  for_words(quantized, rows * depth / 4, [&](int64_t at, Words quads) {
    const Vec even = Vec(quads & 0x00ff00ff), odd = Vec(quads >> 8 & 0x00ff00ff);
    write(out + 8 * at, shuffle<Zipped<0>>(even, odd));
    write(out + 8 * at + sizeof(Vec), shuffle<Zipped<1>>(even, odd));
  });
}

[[maybe_unused]] void pack_signed(const void* quantized, int64_t rows, int64_t depth, char* out) {
  for_words(quantized, rows * depth / 4,
            [&](int64_t at, Words quads) { write(out + 4 * at, quads ^ 0x80808080); });
}

// The nearest bfloat16 is in the upper half.
LITE_INLINE Words rounded(Words x) {
  return Vec(x) == Vec(x) ? x + 0x7fff + (x >> 16 & 1) : x | 0x400000;
}

using Bfloat16s = uint16_t __attribute__((vector_size(sizeof(Vec) / 2)));
LITE_INLINE Bfloat16s narrowed(Words x) {
  return __builtin_convertvector(rounded(x) >> 16, Bfloat16s);
}

void pack_rounded(const void* floats, int64_t rows, int64_t depth, char* out) {
  for_words(floats, rows * depth,
            [&](int64_t at, Words x) { write(out + 4 * at, rounded(x) & 0xffff0000); });
}

[[maybe_unused]] void pack_bfloat16(const void* floats, int64_t rows, int64_t depth, char* out) {
  for_words(floats, rows * depth, [&](int64_t at, Words x) { write(out + 2 * at, narrowed(x)); });
}

}  // namespace
}  // namespace lite::LITE_ISA
