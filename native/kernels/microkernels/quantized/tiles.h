// The tiles of a GEMM on low-precision weights, for any method of gemm.cc.
#pragma once

#include <type_traits>

#include "kernels/microkernels/gemm/lane_rounds.h"
#include "kernels/microkernels/quantized/api.h"
#include "kernels/microkernels/quantized/byte_scaling.h"
#include "kernels/microkernels/quantized/requantize.h"
#include "kernels/microkernels/quantized/row_scaling.h"
#include "kernels/microkernels/quantized/tile_size.h"

namespace lite::LITE_ISA {
namespace {

// For the methods that widen their weights.
struct FloatSums {
  static LITE_INLINE Words add(Words sums, Words a, Words b) {
    return Words(fma(Vec(a), Vec(b), Vec(sums)));
  }
};

// Narrower sets have no registers to spare for it.
constexpr bool kTilesScaleRows = kLanes == kPanel;

// Its two tallest tiles can do any job that `suits_rows`.
template <class Method>
struct ScalingRows : Method {
  static constexpr bool kScalesRows = kTilesScaleRows;
};

#ifdef LITE_BYTE_SCALING
// Its two tallest tiles, or with masks all, can requantize their own sums.
template <class Method>
struct ToBytes : Method {
  static constexpr bool kMakesBytes = true;
};
#else
template <class Method>
using ToBytes = Method;
#endif

template <class Lanes>
constexpr bool kTakesLanes = true;
template <>
constexpr bool kTakesLanes<void> = false;

// A strip of columns, and the weights to fetch for the next strip while this one is worked on.
struct Strip {
  const char* b;
  uint32_t* c;
  uintptr_t ahead, ahead_step;
  uint8_t* bytes = nullptr;  // If the tiles make them, in place of sums.
#ifdef LITE_BYTE_SCALING
  ByteScaling<kMaxVectors> scaling;
  int64_t columns;
  const uint8_t* addend = nullptr;
  RowScaling<kMaxVectors> rows;
#endif
  bool scales_rows = false;
};

// `word_of(r)` is where the word of row r lies that meets this part of the run at `b`.
template <class Method, int kRows, int kVectors, class WordOf>
LITE_INLINE void add_part(Words (&sums)[kRows][kVectors], const char* b, int64_t panel_bytes,
                          int part, const WordOf& word_of) {
  Words weights[kVectors];
  LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
    const char* panel = b + v * kLanes / kPanel * panel_bytes;
    const Words run = Method::load_run(panel + v * kLanes % kPanel * Method::kRunBytes);
    weights[v] = Method::part(run, part);
  }
  LITE_UNROLL for (int r = 0; r < kRows; ++r) {
    const Words x = splat_word(read<uint32_t>(word_of(r)));
    LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
      sums[r][v] = Method::add(sums[r][v], x, weights[v]);
      // Else the compiler sums the parts first, and runs out of registers.
      if constexpr (Method::kParts > 1) keep_in_register(reinterpret_cast<Vec&>(sums[r][v]));
    }
  }
}

template <class Method, int kRows, int kVectors>
[[gnu::noinline]] void tiles(const QuantizedGemm& p, Strip& strip, int64_t row, int64_t count) {
  constexpr int kStep = kPanel * Method::kRunBytes, kParts = Method::kParts;
  const uintptr_t ahead_step = strip.ahead_step;
  uintptr_t ahead = strip.ahead;
  for (; count; --count, row += kRows) {
    // What is hoisted out of this loop crowds the inner one's addresses out of their registers.
    asm("" : "+r"(row)::"memory");
    const int64_t runs = p.runs, panel_bytes = runs * kStep, row_bytes = runs * kParts * 4;
    const int64_t read_bytes = (runs - p.unread_runs) * kStep;
    Words sums[kRows][kVectors];
    LITE_UNROLL for (int r = 0; r < kRows; ++r) {
      LITE_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = Words{};
    }
#ifdef LITE_BYTE_SCALING
    constexpr bool kMakesBytes =
        Method::kMakesBytes && (kMasksBytes || (kRows + 1 >= kMaxRows && kVectors == kMaxVectors));
    if constexpr (kMakesBytes) LITE_EACH_SUM sums[r][v] = strip.scaling.starts[v];
#endif
    const char *a = p.a + row * row_bytes, *b = strip.b;
    const char* end = b + read_bytes;
    constexpr bool kInRounds = kTakesLanes<typename Method::Lanes>;
#ifdef LITE_LANE_PRODUCTS
    if constexpr (kInRounds) {
      const char* rows[kRows];
      LITE_UNROLL for (int r = 0; r < kRows; ++r, advance(a, row_bytes)) rows[r] = a;
      if (ahead_step) ahead = prefetch_share(ahead, ahead_step * runs);
      LaneRounds<typename Method::Lanes, kRows, kVectors, Words>::add(
          sums, rows, b, kStep, uint64_t(read_bytes) / (4 * kStep));
      a = rows[0];
    }
#endif
    const int64_t left = uint64_t(end - b) / kStep * kParts * 4;
    constexpr int kUpper = kRows < kMaxRows ? kRows : kMaxRows;
    const char* ends[kUpper];
    a += left;
    LITE_UNROLL for (int r = 0; r < kUpper; ++r, advance(a, row_bytes)) ends[r] = a;
    // A double tile's lower rows share the addresses of the upper, and have a count of their own.
    int64_t lower = kMaxRows * row_bytes - left;
    for (int64_t at = -left; at; at += kParts * 4, lower += kParts * 4, b += kStep) {
      if constexpr (kRows > kMaxRows) asm("" : "+r"(lower));
      if constexpr (kRows > 2 && !kInRounds) {
        __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 2);
        ahead += ahead_step;
      }
      LITE_UNROLL for (int part = 0; part < kParts; ++part) {
        add_part<Method>(sums, b, panel_bytes, part, [&](int r) {
          return ends[r % kUpper] + (r < kUpper ? at : lower) + part * 4;
        });
        // For want of registers, each part loads its run again.
        if constexpr (kParts > 1) asm volatile("" : "+r"(b));
      }
    }
#ifdef LITE_BYTE_SCALING
    if constexpr (kMakesBytes) {
      if (strip.bytes) {
        const int64_t stride = p.output->stride;
        store_bytes(sums, strip.scaling, strip.bytes + row * stride, stride,
                    kMasksBytes ? strip.columns : kPanel,
                    strip.addend ? strip.addend + row * stride : nullptr);
        continue;
      }
    }
    if constexpr (Method::kScalesRows && kRows + 1 >= kMaxRows && kVectors == kMaxVectors) {
      if (strip.scales_rows) {
        NanWatch watch;
        strip.rows.store<true>(sums, *p.output, row, watch);
        if (watch.has_seen()) report(p.output->fault, Fault::kNanQuantized);
        continue;
      }
    }
#endif
    const int64_t c_stride = p.c_stride;
    uint32_t* c = strip.c + row * c_stride;
    LITE_UNROLL for (int r = 0; r < kRows; ++r, advance(c, c_stride)) {
      LITE_UNROLL for (int v = 0; v < kVectors; ++v) write(c + v * kLanes, sums[r][v]);
    }
  }
  strip.ahead = ahead;
}

using AnyTiles = void(const QuantizedGemm&, Strip&, int64_t row, int64_t count, int height,
                      int vectors);

// With four lanes a panel is only one strip, and narrower ones would not be worth their code.
constexpr int kMinVectors = kLanes == 4 ? kMaxVectors : 1;

// With AVX-512, tiles of one or two vectors wait for their loads.
constexpr bool kDoublesTiles = kLanes == kPanel;

LITE_INLINE int strip_vectors(int64_t left, int64_t rows) {
  if (kLanes == kPanel && rows >= 16 * kMaxRows && (left == 5 || left == 6 || left == 9)) return 3;
  return int(smaller(left, kMaxVectors));
}

template <class Method, int kRows = kMaxRows, int kVectors = kMaxVectors>
LITE_INLINE void pick_tiles(const QuantizedGemm& p, Strip& strip, int64_t row, int64_t count,
                            int height, int vectors) {
  if constexpr (kVectors > kMinVectors && kRows == kMaxRows) {
    if (vectors < kVectors) {
      return pick_tiles<Method, kRows, kVectors - 1>(p, strip, row, count, height, vectors);
    }
  }
  if constexpr (kDoublesTiles && Method::kMakesBytes && kRows == kMaxRows && kVectors == 2) {
    if (height == kRows && count > 1) {
      tiles<Method, 2 * kRows, kVectors>(p, strip, row, count / 2);
      row += count / 2 * 2 * kRows, count %= 2;
    }
  }
  if constexpr (kRows > 1) {
    constexpr int kLower = kVectors == kMaxVectors ? kRows - 1 : kRows / 2;
    if (height < kRows) {
      return pick_tiles<Method, kLower, kVectors>(p, strip, row, count, height, vectors);
    }
  }
  // Widened weights meet so many rows here only if those are all, so two half tiles will do.
  if constexpr (std::is_base_of_v<FloatSums, Method> && kRows == kMaxRows &&
                kVectors < kMaxVectors) {
    tiles<Method, kRows / 2, kVectors>(p, strip, row, 2 * count);
  } else {
    tiles<Method, kRows, kVectors>(p, strip, row, count);
  }
}

// The rows are spread evenly over the tiles, since a last tile of one or two rows runs slowly. Only
// a matrix's last strips are narrow, and so have few heights: each is half the one before.
[[gnu::noinline]] void run_strips(const QuantizedGemm& p, AnyTiles* any_tiles, int run_bytes) {
  const uint32_t count = uint32_t(p.rows + kMaxRows - 1) / kMaxRows;
  const int height = int(uint32_t(p.rows) / count), taller = int(uint32_t(p.rows) % count);
  for (int64_t column = 0, columns; column < p.columns; column += columns) {
    const int vectors = strip_vectors((p.columns - column + kLanes - 1) / kLanes, p.rows);
    columns = smaller(p.columns - column, vectors * kLanes);
    const char* b = p.b + column * p.runs * run_bytes;
    Strip strip;
    strip.b = b, strip.c = p.output ? p.c : p.c + column;
    strip.ahead = uintptr_t(b), strip.ahead_step = 0;
#ifdef LITE_BYTE_SCALING
    strip.bytes = plan_bytes(p, column, strip.scaling, height + 1 >= kMaxRows);
    if (kMasksBytes) strip.columns = columns;
    if (kMasksBytes && strip.bytes && p.output->addend) strip.addend = p.output->addend + column;
    strip.scales_rows = kTilesScaleRows && p.output && !p.output->is_plain() &&
                        columns == kMaxVectors * kLanes && height + 1 >= kMaxRows;
    if (strip.scales_rows) {
      strip.rows.read(*p.output, column);
      LITE_UNROLL for (int v = 0; v < kMaxVectors; ++v) strip.scaling.starts[v] =
          strip.rows.start(*p.output, v);
    }
#endif
    if (p.next_a) {
      strip.ahead = uintptr_t(p.next_a), strip.ahead_step = 4 * kMaxRows;
    } else if (p.prefetch_b) {
      const uint32_t strip_bytes = (vectors * kLanes + kPanel - 1) / kPanel * kPanel * run_bytes;
      strip.ahead += p.runs * strip_bytes;
      // Windows may leave some of their runs out.
      const uint32_t bytes = p.windows ? strip_bytes * 5 / 4 : strip_bytes;
      strip.ahead_step = smaller((bytes + count - 1) / count, 64);
    }
    if (vectors == kMaxVectors || kMinVectors == kMaxVectors) {
      if (taller) any_tiles(p, strip, 0, taller, height + 1, vectors);
      any_tiles(p, strip, taller * (height + 1), count - taller, height, vectors);
    } else {
      for (uint32_t own = kMaxRows, row = 0, rows = uint32_t(p.rows); row < rows; own /= 2) {
        const uint32_t fitting = (rows - row) / own;
        if (fitting) any_tiles(p, strip, row, fitting, int(own), vectors);
        row += fitting * own;
      }
    }
    if (p.output && !strip.bytes && !strip.scales_rows) {
      requantize_columns(*p.output, {p.c, p.c_stride, 0, p.rows, column}, columns);
    }
  }
}

template <class Method>
void multiply(const QuantizedGemm& p) {
  run_strips(p, pick_tiles<Method>, Method::kRunBytes);
}

}  // namespace
}  // namespace lite::LITE_ISA
