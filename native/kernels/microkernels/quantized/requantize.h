// Requantizes some channels, for microkernels that make their own sums.
#pragma once

#include "kernels/microkernels/quantized/api.h"
#include "simd/integers.h"

namespace lite::LITE_ISA {

// Sums from one channel on, and the place of the first in the output.
struct SumColumn {
  const uint32_t* data;
  int64_t stride, row, rows, column;
};

// The most that are requantized at once, and so the quickest.
constexpr int kGroupVectors = 4, kGroupLanes = kGroupVectors * kLanes;

// By reference, since a copy would wait for the sums' stores to reach the cache.
void requantize_columns(const Requantization& job, SumColumn&& sums, int64_t count);

LITE_INLINE Words widen_signed(const int8_t* from, Part lanes) {
  return Words(Bits(widen(reinterpret_cast<const uint8_t*>(from), lanes) << 24) >> 24);
}

// Most channels' weights fit int8 as they are.
LITE_INLINE bool has_any(const int8_t* zero_points, int64_t count) {
  int8_t bits = 0;
  for (int64_t i = 0; i < count; ++i) bits |= zero_points[i];
  return bits;
}

}  // namespace lite::LITE_ISA
