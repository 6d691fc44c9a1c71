// WebAssembly's int8 GEMM where there are no dot products of bytes. Its tiles are two rows high, so
// widening the weights in each would take as long as the products. A piece of a panel is widened
// once instead, into the L1 cache, for all the rows.
#pragma once

#ifdef __wasm__

#include "kernels/microkernels/gemm/wasm_tiles.h"
#include "kernels/microkernels/quantized/api.h"
#include "simd/integers.h"

namespace lite::LITE_ISA {
namespace {

// Pairs of shorts and their sums go through the float32 tile's loop as if they were floats.
LITE_INLINE Vec add_pair_bits(Vec a, Vec b, Vec sums) {
  return Vec(add_pairs(Words(sums), Words(a), Words(b)));
}

// An odd last row is taken twice.
[[gnu::noinline]] void pair_tiles(const float* inputs, int a_stride, const float* weights,
                                  int steps, float* c, int c_stride, int rows, bool resumes) {
  constexpr int kRows = 2, kVectors = kPanel / kLanes;
  for (int row = 0; row < rows; row += kRows) {
    const int next = row + 1 < rows ? row + 1 : row;
    const float* a[] = {inputs + row * a_stride, inputs + next * a_stride};
    float* to[] = {c + row * c_stride, c + next * c_stride};
    Vec sums[kRows][kVectors] = {};
    if (resumes) LITE_EACH_SUM sums[r][v] = load(to[r] + v * kLanes);
    add_row_products<add_pair_bits>(sums, a, weights, kPanel, steps);
    LITE_EACH_SUM store(to[r] + v * kLanes, sums[r][v]);
  }
}

// There must be a run to read. `widen` makes each run of four bytes two steps of pairs.
void multiply_widened_pairs(const QuantizedGemm& p,
                            void (*widen)(const char*, int64_t, const float*, float*)) {
  constexpr int kRuns = 128;
  const int runs = int(p.runs - p.unread_runs);
  alignas(64) float widened[2 * kRuns * kPanel];
  for (int column = 0; column < p.columns; column += kPanel) {
    for (int first = 0; first < runs; first += kRuns) {
      const int count = int(smaller(kRuns, runs - first));
      widen(p.b + 4 * (column * p.runs + first * kPanel), count, nullptr, widened);
      pair_tiles(reinterpret_cast<const float*>(p.a) + 2 * first, 2 * int(p.runs), widened,
                 2 * count, reinterpret_cast<float*>(p.c) + column, int(p.c_stride), int(p.rows),
                 first > 0);
    }
  }
}

}  // namespace
}  // namespace lite::LITE_ISA

#endif
