// GEMM in ARM's float16 arithmetic, which has twice the lanes, for the layers that allow it.
//
// Each row is scaled by a power of two to lie within 256, so that no input overflows or is lost.
// A float16 sum takes 64 products, which with weights below 2 it can hold, and is then added to a
// float32 one.
#pragma once

#include "kernels/microkernels/gemm/lane_rounds.h"
#include "kernels/microkernels/quantized/api.h"

#ifdef LITE_LANE_PRODUCTS

namespace lite::LITE_ISA {
namespace {

constexpr int kHalfLanes = 8, kHalfChain = 64, kHalfStep = 2 * kPanel;
// A packed row starts with the factor that undoes its scale, and has room to end in whole vectors.
constexpr int64_t kHalfRowStart = 4, kHalfRowExtra = 16;

void pack_float16(const void* floats, int64_t rows, int64_t depth, char* out) {
  for (auto in = static_cast<const float*>(floats); rows > 0; --rows, in += depth) {
    Vec peak = {};
    for_vectors(depth,
                [&](int64_t at, auto lanes) { peak = at_least(peak, abs(load(in + at, lanes))); });
    const uint32_t exponent = vmaxvq_u32(uint32x4_t(peak)) >> 23 & 0xff;
    const uint32_t unscale = uint32_t(larger(int64_t(exponent) - 7, 1)) << 23;
    const Vec scale = Vec(splat_word((254u << 23) - unscale));
    write(out, unscale);
    for_vectors(depth, [&](int64_t at, auto lanes) {
      write(out + kHalfRowStart + 2 * at, vcvt_f16_f32(load(in + at, lanes) * scale));
    });
    out += 2 * depth + kHalfRowExtra;
  }
}

template <int kLane, int kRows>
LITE_INLINE void add_half_step(Words (&sums)[kRows][2], const Words (&inputs)[kRows],
                               const Words* weights) {
  LITE_UNROLL for (int v = 0; v < 2; ++v) LITE_UNROLL for (int r = 0; r < kRows; ++r) {
    add_float16_products<kLane>(sums[r][v], weights[v], inputs[r]);
  }
}

template <int kRows, int kLane = 0>
LITE_INLINE void add_half_round(Words (&sums)[kRows][2], const Words (&inputs)[kRows],
                                const char*& b) {
  Words weights[4];
  load_and_advance(b, 2 * kHalfStep, weights);
  add_half_step<kLane>(sums, inputs, weights), add_half_step<kLane + 1>(sums, inputs, weights + 2);
  if constexpr (kLane + 2 < kHalfLanes) add_half_round<kRows, kLane + 2>(sums, inputs, b);
}

template <int kRows>
[[gnu::noinline]] void float16_tile(const QuantizedGemm& p, int64_t row, int64_t column) {
  const int64_t row_bytes = 2 * p.runs + kHalfRowExtra, end = 2 * p.runs;
  const char *a[kRows], *b = p.b + 2 * column * p.runs;
  LITE_UNROLL for (int r = 0; r < kRows; ++r) a[r] = p.a + (row + r) * row_bytes + kHalfRowStart;
  float32x4_t totals[kRows][4] = {};
  asm volatile("" ::: "memory");
  for (int64_t at = 0; at < end;) {
    const int64_t stop = smaller(at + 2 * kHalfChain, end);
    Words sums[kRows][2] = {}, inputs[kRows];
    for (; at + 2 * kHalfLanes <= stop; at += 2 * kHalfLanes) {
      LITE_UNROLL for (int r = 0; r < kRows; ++r) inputs[r] = load_in_order(a[r], at);
      add_half_round(sums, inputs, b);
    }
    _Pragma("GCC unroll 1") for (; at < stop; at += 2, b += kHalfStep) {
      const Words weights[] = {read<Words>(b), read<Words>(b + sizeof(Words))};
      LITE_UNROLL for (int r = 0; r < kRows; ++r) inputs[r] = splat_word(read<uint16_t>(a[r] + at));
      add_half_step<0>(sums, inputs, weights);
    }
    LITE_UNROLL for (int r = 0; r < kRows; ++r) LITE_UNROLL for (int v = 0; v < 2; ++v) {
      totals[r][2 * v] += vcvt_f32_f16(vget_low_f16(float16x8_t(sums[r][v])));
      totals[r][2 * v + 1] += vcvt_high_f32_f16(float16x8_t(sums[r][v]));
    }
  }
  LITE_UNROLL for (int r = 0; r < kRows; ++r) LITE_UNROLL for (int v = 0; v < 4; ++v) {
    write(p.c + (row + r) * p.c_stride + column + v * kLanes,
          totals[r][v] * read<float>(a[r] - kHalfRowStart));
  }
}

void multiply_float16(const QuantizedGemm& p) {
  constexpr int kRows = 4;
  const int64_t panel_bytes = p.runs * kHalfStep,
                share = p.prefetch_b * panel_bytes * kRows / p.rows;
  uintptr_t ahead = uintptr_t(p.b) + panel_bytes;
  for (int64_t column = 0; column < p.columns; column += kPanel) {
    int64_t row = 0;
    for (; row + kRows <= p.rows; row += kRows) {
      ahead = prefetch_share(ahead, share);
      float16_tile<kRows>(p, row, column);
    }
    for (; row + 2 <= p.rows; row += 2) float16_tile<2>(p, row, column);
    if (row < p.rows) float16_tile<1>(p, row, column);
  }
}

}  // namespace
}  // namespace lite::LITE_ISA

#endif
