// The inner loop of a float32 depthwise block on aarch64, if the block meets no padding.
#pragma once

#include "kernels/microkernels/api.h"
#include "runtime/tailoring.h"
#include "simd/lane_products.h"

#ifdef LITE_LANE_PRODUCTS

namespace lite::LITE_ISA {

// In an order that an in-order core can keep up. It goes a tap at a time, so that no sum waits for
// the last. Each column is loaded a few products before its first, and a row's first loads come
// among the last products of the row before. A small build saves the code of that overlap.
template <int kTaps, int kStride, int kPixels>
LITE_INLINE void add_rows_in_order(Vec (&sums)[kPixels][1], const DepthwiseRow& d, int64_t first,
                                   const float* weights) {
  constexpr int kColumns = (kPixels - 1) * kStride + kTaps, kAhead = 4;
  constexpr int kProducts = kTaps * kPixels, kLate = kIsSmallBuild ? 0 : kAhead + 1;
  int64_t offsets[kColumns], offset = first * int64_t(sizeof(float));
  LITE_UNROLL for (int64_t& own : offsets) own = offset, offset += d.pixel_stride * sizeof(float);
  asm volatile("" ::: "memory");
  const float *const *const end = d.rows + d.row_count, *in;
  int64_t row = -d.row_count * int64_t(sizeof in);
  Words taps[kTaps], columns[kColumns];
  // In the order of their first products.
  auto load_column = [&](int i) __attribute__((always_inline)) {
    const int column = i < kPixels * kStride ? i % kPixels * kStride + i / kPixels : i;
    if (i < kColumns) columns[column] = load_in_order(in, offsets[column]);
  };
  auto load_tap = [&](int tap) __attribute__((always_inline)) {
    taps[tap] = load_in_order(*reinterpret_cast<const Vec*>(weights + tap * kPanel));
  };
  auto multiply = [&](int i) __attribute__((always_inline)) {
    const int tap = i / kPixels, pixel = i % kPixels;
    add_product_in_order(sums[pixel][0], columns[pixel * kStride + tap], taps[tap]);
  };
  auto begin_row = [&](bool ends_another) __attribute__((always_inline)) {
    asm volatile("ldr %0, [%1, %2]" : "=r"(in) : "r"(end), "r"(row));
    LITE_UNROLL for (int i = 0; i <= kAhead; ++i) {
      if (ends_another && i < kLate) multiply(kProducts - kLate + i);
      i ? load_column(i - 1) : load_tap(0);
    }
  };
  if (!row) return;
  if (kLate) begin_row(false);
  for (;;) {
    if (!kLate) begin_row(false);
    LITE_UNROLL for (int tap = 0; tap < kTaps; ++tap) {
      LITE_UNROLL for (int pixel = 0; pixel < kPixels; ++pixel) {
        const int i = tap * kPixels + pixel;
        if (i < kProducts - kLate) multiply(i), load_column(i + kAhead);
        if (pixel == 1 && tap + 1 < kTaps) load_tap(tap + 1);
        if (i + kPixels + 2 == kProducts) advance_in_order<sizeof in>(row);
        if (i + kPixels == kProducts) advance_in_order<kTaps * kPanel * sizeof(float)>(weights);
      }
    }
    if (!row) break;
    if (kLate) begin_row(true);
  }
  LITE_UNROLL for (int i = kProducts - kLate; i < kProducts; ++i) multiply(i);
}

}  // namespace lite::LITE_ISA

#endif
