// For WebAssembly, whose tiles are two rows high: widening the weights in each would take longer
// than the products. So a piece of a panel is widened once, into the L1 cache, for all the rows.
#pragma once

#ifdef __wasm__

#include "kernels/microkernels/gemm/wasm_tiles.h"
#include "kernels/microkernels/quantized/api.h"
#include "simd/wasm_products.h"

namespace lite::LITE_ISA {
namespace {

constexpr int kWidenedSteps = 256, kWidenedVectors = kPanel / kLanes;

template <auto kAdd>
LITE_INLINE Vec add_as_words(Vec a, Vec b, Vec sums) {
  return Vec(kAdd(Words(sums), Words(a), Words(b)));
}

// An odd last row is taken twice, which costs no more than waiting on its own sums would.
template <auto kAdd>
[[gnu::noinline]] void widened_tiles(const float* inputs, int a_stride, const float* weights,
                                     int steps, float* c, int c_stride, int rows, bool resumes) {
  constexpr int kRows = 2, kVectors = kWidenedVectors;
  for (int row = 0; row < rows; row += kRows) {
    const int next = row + 1 < rows ? row + 1 : row;
    const float* a[] = {inputs + row * a_stride, inputs + next * a_stride};
    float* to[] = {c + row * c_stride, c + next * c_stride};
    Vec sums[kRows][kVectors] = {};
    if (resumes) LITE_EACH_SUM sums[r][v] = load(to[r] + v * kLanes);
    add_row_products<add_as_words<kAdd>>(sums, a, weights, kPanel, steps);
    LITE_EACH_SUM store(to[r] + v * kLanes, sums[r][v]);
  }
}

// It sums in the same order as the tiles that widen in registers. There must be a run to read.
template <class Method>
void multiply_widened(const QuantizedGemm& p) {
  constexpr int kParts = Method::kParts, kRuns = kWidenedSteps / kParts;
  const int runs = int(p.runs - p.unread_runs);
  Words widened[kRuns][kParts][kWidenedVectors];
  for (int column = 0; column < p.columns; column += kPanel) {
    const char* b = p.b + column * p.runs * Method::kRunBytes;
    for (int first = 0; first < runs; first += kRuns) {
      const int count = int(smaller(kRuns, runs - first));
      _Pragma("nounroll") for (int run = 0; run < count; ++run) {
        LITE_UNROLL for (int v = 0; v < kWidenedVectors; ++v, b += kLanes * Method::kRunBytes) {
          const Words packed = Method::load_run(b);
          LITE_UNROLL for (int i = 0; i < kParts; ++i) widened[run][i][v] = Method::part(packed, i);
        }
      }
      widened_tiles<Method::add>(reinterpret_cast<const float*>(p.a) + first * kParts,
                                 int(p.runs) * kParts, reinterpret_cast<const float*>(widened),
                                 count * kParts, reinterpret_cast<float*>(p.c) + column,
                                 int(p.c_stride), int(p.rows), first > 0);
    }
  }
}

}  // namespace
}  // namespace lite::LITE_ISA

#endif
