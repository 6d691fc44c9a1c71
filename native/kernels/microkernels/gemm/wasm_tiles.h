// The usual float32 tile for WebAssembly. With only 16 registers a tile has few sums, so what it
// does before and after them counts. This one keeps to 32-bit addresses, which an engine need not
// narrow, and passes over all the rarer epilogues with one branch.
#pragma once

#ifdef __wasm__

#include "kernels/microkernels/register_epilogue.h"
#include "simd/wasm_products.h"

namespace lite::LITE_ISA {
namespace {

// Adds `depth` products, at least one, to each sum. The loop is not unrolled: V8 does that itself,
// and spills the sums of one that already is.
template <auto kAdd, int kRows, int kVectors>
LITE_INLINE void add_row_products(Vec (&sums)[kRows][kVectors], const float* (&a)[kRows],
                                  const float* b, int b_stride, int depth) {
  const float* end = a[0] + depth;
  _Pragma("nounroll") do {
    Vec weights[kVectors];
    LITE_UNROLL for (int v = 0; v < kVectors; ++v) weights[v] = load(b + v * kLanes);
    LITE_EACH_SUM sums[r][v] = kAdd(splat(*a[r]), weights[v], sums[r][v]);
    LITE_UNROLL for (const float*& row : a) advance(row, 1);
    advance(b, b_stride);
  }
  while (a[0] != end);
}

// Tiles of whole vectors, for as many rows from `row` on as fill them. It gives the next row. The
// sums start from `first`, whose rows are `first_stride` apart.
template <int kRows, int kVectors>
[[gnu::noinline]] int whole_tiles(const Gemm& p, const float* weights, int column,
                                  const float* first, int first_stride, int row) {
  const RegisterEpilogue& epilogue = p.epilogue;
  const bool only_clamps = !epilogue.residual_before && !epilogue.slope.data &&
                           epilogue.activation != Activation::kHardSwish && !epilogue.scale.data &&
                           !epilogue.shift.data && !epilogue.residual_after;
  const bool clamps = epilogue.activation == Activation::kClamp;
  const bool has_top = clamps && epilogue.high != __builtin_inff();
  const int a_stride = int(p.a_stride), b_stride = int(p.b_stride), c_stride = int(p.c_stride);
  const int depth = int(p.depth), segments = int(p.segments), table_offset = int(p.table_offset);
  const int segment_stride = int(p.segment_stride);
  const float *const *table = p.table, *inputs = p.a;
  float* const out = p.c;
  for (const int last = int(p.rows) - kRows; row <= last; row += kRows) {
    Vec sums[kRows][kVectors];
    LITE_EACH_SUM sums[r][v] = load(first + (row + r) * first_stride + v * kLanes);
    int segment = 0;
    _Pragma("nounroll") do {
      const float* a[kRows];
      LITE_UNROLL for (int r = 0; r < kRows; ++r) {
        a[r] = (table ? table[segment * a_stride + row + r] : inputs + (row + r) * a_stride) +
               table_offset;
      }
      add_row_products<fma>(sums, a, weights + segment * segment_stride, b_stride, depth);
    }
    while (++segment != segments);
    const int offset = row * c_stride + column;
    if (!only_clamps) {
      apply_epilogue(sums, epilogue, Region<kVectors, Whole>{column, offset, c_stride, kRows, {}});
    } else if (clamps) {
      LITE_EACH_SUM sums[r][v] = at_least(sums[r][v], splat(epilogue.low));
      if (has_top) LITE_EACH_SUM sums[r][v] = at_most(sums[r][v], splat(epilogue.high));
    }
    float* to = out + offset;
    LITE_UNROLL for (int r = 0; r < kRows; ++r, advance(to, c_stride)) {
      LITE_UNROLL for (int v = 0; v < kVectors; ++v) store(to + v * kLanes, sums[r][v]);
    }
  }
  return row;
}

// Does as many of a strip's rows as fill whole tiles, and says how many that is.
template <int kVectors, class Strip>
LITE_INLINE int64_t run_whole_tiles(const Gemm& p, const Strip& strip) {
  constexpr int kRows = kVectors > 2 ? 2 : 4;
  if (p.rows < kRows || !p.depth || !p.segments || !is_free(strip.last)) return 0;
  const int column = int(strip.column), first_stride = strip.resumes ? int(p.c_stride) : 0;
  const float* first = strip.resumes ? p.c + column : reinterpret_cast<const float*>(strip.bias);
  int row = 0;
#ifdef LITE_ISA_relaxed
  // Only a 64-bit ARM CPU has such dot products, and it has 32 registers.
  if (kVectors == 4 && relaxed_dots() == RelaxedDots::kSigned) {
    row = whole_tiles<4, kVectors>(p, strip.b, column, first, first_stride, row);
  }
#endif
  return whole_tiles<kRows, kVectors>(p, strip.b, column, first, first_stride, row);
}

}  // namespace
}  // namespace lite::LITE_ISA

#endif
