// GEMM by ARM's products of small matrices, i8mm and bfmmla.
//
// A step is two runs. The inputs are packed so that a vector holds a step of two rows, and zipping
// two runs of the file's weights gives a step of two columns.
#pragma once

#include "kernels/microkernels/gemm/lane_rounds.h"
#include "kernels/microkernels/quantized/api.h"
#include "kernels/microkernels/quantized/packing.h"

#ifdef LITE_LANE_PRODUCTS

namespace lite::LITE_ISA {
namespace {

// Twelve rows by eight columns: the taller a tile, the less its zips cost.
constexpr int kMaxRowPairs = 6, kColumnPairs = 4;

// `runs(from, lanes)` gives up to four runs of a row. An odd row is paired with itself.
template <int kRunBytes, class Runs>
LITE_INLINE void pack_row_pairs(const void* in, int64_t rows, int64_t runs, char* out,
                                const Runs& runs_at) {
  for (int64_t row = 0; row < rows; row += 2, out += (runs + runs % 2) * 8) {
    const char* first = static_cast<const char*>(in) + row * runs * kRunBytes;
    const char* second = first + (row + 1 < rows) * runs * kRunBytes;
    for_vectors(runs, [&](int64_t at, auto lanes) __attribute__((always_inline)) {
      const Vec x = runs_at(first + at * kRunBytes, lanes);
      const Vec y = runs_at(second + at * kRunBytes, lanes);
      write(out + 8 * at, shuffle<Zipped<0, 2>>(x, y));
      write(out + 8 * at + sizeof(Vec), shuffle<Zipped<1, 2>>(x, y));
    });
  }
}

void pack_byte_matrices(const void* quantized, int64_t rows, int64_t depth, char* out) {
  pack_row_pairs<4>(quantized, rows, depth / 4, out, [](const char* from, auto lanes) {
    return load(reinterpret_cast<const float*>(from), lanes);
  });
}

LITE_INLINE int count_of(Whole) { return kLanes; }
LITE_INLINE int count_of(Part part) { return part.count; }

void pack_bfloat_matrices(const void* floats, int64_t rows, int64_t depth, char* out) {
  pack_row_pairs<8>(floats, rows, depth / 2, out, [](const char* from, auto lanes) {
    const auto x = reinterpret_cast<const float*>(from);
    const int count = 2 * count_of(lanes);
    const Vec low = load(x, Part(int(smaller(count, kLanes))));
    const Vec high = load(x + kLanes, Part(count - kLanes));
    return Vec(vuzp2q_u16(uint16x8_t(rounded(Words(low))), uint16x8_t(rounded(Words(high)))));
  });
}

template <auto kAdd, int kRowPairs>
[[gnu::noinline]] void matrix_tile(const QuantizedGemm& p, int64_t row, int64_t column) {
  const int64_t pair_bytes = (p.runs + p.runs % 2) * 8, runs = p.runs - p.unread_runs;
  const char* b = p.b + column / kPanel * p.runs * kStepBytes + column % kPanel * 4;
  const char *a[kRowPairs], *at = p.a + row / 2 * pair_bytes;
  LITE_UNROLL for (int r = 0; r < kRowPairs; ++r, advance(at, pair_bytes)) a[r] = at;
  int64_t done = 0;
  Words sums[kRowPairs][kColumnPairs] = {};
  auto add_step = [&](bool is_whole) __attribute__((always_inline)) {
    Words weights[kColumnPairs];
    LITE_UNROLL for (int v = 0; v < kColumnPairs / 2; ++v) {
      const Vec first = read<Vec>(b + v * sizeof(Vec));
      const Vec second = is_whole ? read<Vec>(b + kStepBytes + v * sizeof(Vec)) : Vec{};
      weights[2 * v] = Words(shuffle<Zipped<0>>(first, second));
      weights[2 * v + 1] = Words(shuffle<Zipped<1>>(first, second));
    }
    LITE_UNROLL for (int r = 0; r < kRowPairs; ++r) {
      const Words inputs = load_in_order(a[r], done);
      LITE_UNROLL for (int v = 0; v < kColumnPairs; ++v) kAdd(sums[r][v], inputs, weights[v]);
    }
  };
  asm volatile("" ::: "memory");
  for (; done != runs / 2 * 16; done += 16, b += 2 * kStepBytes) add_step(true);
  if (runs % 2) add_step(false);
  uint32_t* c = p.c + row * p.c_stride + column;
  LITE_UNROLL for (int r = 0; r < kRowPairs; ++r, advance(c, 2 * p.c_stride)) {
    LITE_UNROLL for (int v = 0; v < kColumnPairs; v += 2) {
      const Vec left = Vec(sums[r][v]), right = Vec(sums[r][v + 1]);
      write(c + 2 * v, shuffle<Zipped<0, 2>>(left, right));
      write(c + p.c_stride + 2 * v, shuffle<Zipped<1, 2>>(left, right));
    }
  }
}

// It writes an even number of rows.
template <auto kAdd>
void multiply_matrices(const QuantizedGemm& p) {
  const int64_t pairs = (p.rows + 1) / 2, panel_bytes = p.runs * kStepBytes;
  const int64_t share = p.prefetch_b * panel_bytes * kMaxRowPairs / (2 * pairs);
  uintptr_t ahead = uintptr_t(p.b) + panel_bytes;
  for (int64_t column = 0; column < p.columns; column += 2 * kColumnPairs) {
    int64_t pair = 0;
    for (; pair + kMaxRowPairs <= pairs; pair += kMaxRowPairs) {
      ahead = prefetch_share(ahead, share);
      matrix_tile<kAdd, kMaxRowPairs>(p, 2 * pair, column);
    }
    for (; pair + 3 <= pairs; pair += 3) matrix_tile<kAdd, 3>(p, 2 * pair, column);
    for (; pair < pairs; ++pair) matrix_tile<kAdd, 1>(p, 2 * pair, column);
  }
}

}  // namespace
}  // namespace lite::LITE_ISA

#endif
