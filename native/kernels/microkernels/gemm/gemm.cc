// The GEMM behind dense layers, convolutions and attention. Neither side is repacked:
// the activations are broadcast from their rows, and the weights stream from their panels.
#include "kernels/microkernels/functions.h"
#include "kernels/microkernels/gemm/lane_rounds.h"
#include "kernels/microkernels/gemm/moving_back.h"
#include "kernels/microkernels/gemm/piece.h"
#include "kernels/microkernels/gemm/wasm_tiles.h"
#include "kernels/microkernels/register_epilogue.h"
#include "runtime/tailoring.h"

namespace lite::LITE_ISA {
namespace {

constexpr int kMaxVectors = 4;
// Steps in a round of a full tile's loop. Counting them singly takes a sixth of its instructions,
// which shows on a narrow core, or one that runs two threads.
constexpr int kRound = 4;
// A small build for four lanes has fewer kinds of tile, since the narrow and short ones do little.
constexpr bool kIsSparing = kIsSmallBuild && kLanes == 4;
// Whether three vectors go as strips of two and one.
constexpr bool kSplitsThree = kIsSparing || kIsRarelyUsed;

// As many rows as the registers hold sums for. More than 8 would run out of address registers.
constexpr int max_rows(int vectors) {
  // With four lanes only a matrix's last strip is narrow, and taller tiles would double the code.
  if (kLanes == 4 && vectors < kMaxVectors) return 4;
#ifdef LITE_LANE_PRODUCTS
  return kLaneRows;
#endif
  int fitting = (kRegisters - 1 - vectors) / vectors;
  return fitting > 8 ? 8 : vectors == 4 && fitting > 6 ? 6 : fitting;
}

// Fetches the next strip's weights while this one is worked on, a panel for every few tiles.
struct Lookahead {
  uintptr_t panel, at, step;
  uint32_t tiles_per_panel, tiles_done;
};

struct Strip {
  Vec bias[kMaxVectors];
  const float* b;
  int64_t column;
  Part last;
  bool resumes;  // The output holds the sums so far.
  Lookahead ahead;
};

// Where a partial vector costs a branch or a call, it stays out of the tiles. Their rows are then
// read and stored here, a vector at a time.
[[gnu::noinline, maybe_unused]] void read_ragged(const Gemm& p, const Strip& strip, int64_t row,
                                                 int rows, int vectors, Vec* sums) {
  for (const float* c = p.c + row * p.c_stride + strip.column; rows--; c += p.c_stride) {
    for (int v = 0; v + 1 < vectors; ++v) *sums++ = load(c + v * kLanes);
    *sums++ = load(c + (vectors - 1) * kLanes, strip.last);
  }
}

[[gnu::noinline, maybe_unused]] void store_ragged(const Gemm& p, const Strip& strip, int64_t row,
                                                  int rows, int vectors, const Vec* sums) {
  constexpr int kMostRows = max_rows(max_rows(1) > max_rows(kMaxVectors) ? 1 : kMaxVectors);
  for (int v = 0; v < vectors; ++v) {
    Vec column[kMostRows][1];
    LITE_UNROLL for (int r = 0; r < kMostRows; ++r) {
      column[r][0] = r < rows ? sums[r * vectors + v] : Vec{};
    }
    const int64_t at = strip.column + v * kLanes;
    Region<1, Part> region{at, row * p.c_stride + at, p.c_stride, rows,
                           v + 1 < vectors ? Part(kLanes) : strip.last};
    store_with_epilogue(column, p.epilogue, p.c, region);
  }
}

// Into the register that held the last one. Given a choice, GCC spills a sum of the fullest tile.
LITE_INLINE void load_in_place(Vec& x, const float* from) {
#ifdef LITE_ISA_avx2
  asm("vmovups %1, %0" : "+v"(x) : "m"(*reinterpret_cast<const UnalignedVec*>(from)));
#else
  x = load(from);
#endif
}
[[maybe_unused]] LITE_INLINE void splat_in_place(Vec& x, const float& from) {
#ifdef LITE_ISA_avx2
  asm("vbroadcastss %1, %0" : "+v"(x) : "m"(from));
#else
  x = splat(from);
#endif
}

// `kEndsInHalf` says that at most half of the last vector is stored.
template <bool kEndsInHalf, int kRows, int kVectors>
LITE_INLINE void add_step(Vec (&sums)[kRows][kVectors], const float* const (&a)[kRows], int64_t k,
                          const Vec (&weights)[kVectors]) {
  LITE_EACH_SUM {
    kEndsInHalf&& v + 1 == kVectors ? add_half_product(sums[r][v], splat(a[r][k]), weights[v])
                                    : add_product(sums[r][v], splat(a[r][k]), weights[v]);
  }
}

// Both loops return where the prefetching, which starts at `next`, has got to.
template <bool kEndsInHalf, int kRows, int kVectors>
LITE_INLINE uintptr_t add_steps(Vec (&sums)[kRows][kVectors], const float* const (&a)[kRows],
                                const float* b, const Gemm& p, uintptr_t next, uintptr_t step) {
  for (int64_t k = p.table_offset; k < p.table_offset + p.depth; ++k, b += p.b_stride) {
    Vec weights[kVectors];
    LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
      weights[v] = load(b + v * kLanes / kPanel * p.panel_stride + v * kLanes % kPanel);
    }
    if constexpr (kRows > 2 && kRows * kVectors > 8) {
      __builtin_prefetch(reinterpret_cast<const void*>(next), 0, 2);
      next += step;
    }
    if constexpr (kEndsInHalf) {
      add_step<true>(sums, a, k, weights);
    } else {
      LITE_EACH_SUM sums[r][v] = fma(splat(a[r][k]), weights[v], sums[r][v]);
    }
  }
  return next;
}

template <bool kEndsInHalf, int kRows, int kVectors>
LITE_INLINE uintptr_t add_rounds(Vec (&sums)[kRows][kVectors], const float* const (&a)[kRows],
                                 const float* b, const Gemm& p, uintptr_t next, uintptr_t step) {
  constexpr int kPanels = (kVectors * kLanes + kPanel - 1) / kPanel;
  const float* panels[kPanels];
  LITE_UNROLL for (int i = 0; i < kPanels; ++i) panels[i] = b + i * p.panel_stride;
  int64_t k = p.table_offset;
  const int64_t end = k + p.depth;
  constexpr bool kFillsRegisters = (kRows + 1) * kVectors + 1 == kRegisters;
  [[maybe_unused]] Vec weights[kVectors] = {}, factor{};
  do {
    __builtin_prefetch(reinterpret_cast<const void*>(next), 0, 2);
    next += kRound * step;
    LITE_UNROLL for (int i = 0; i < kRound; ++i) {
      LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
        const float* from = panels[v * kLanes / kPanel] + i * kPanel + v * kLanes % kPanel;
        kFillsRegisters ? load_in_place(weights[v], from) : void(weights[v] = load(from));
      }
      if constexpr (kFillsRegisters) {
        LITE_EACH_SUM {
          if (!v) splat_in_place(factor, a[r][k + i]);
          add_product(sums[r][v], factor, weights[v]);
        }
      } else {
        add_step<kEndsInHalf>(sums, a, k + i, weights);
      }
    }
    LITE_UNROLL for (const float*& panel : panels) advance(panel, kRound * kPanel);
  } while ((k += kRound) != end);
  return next;
}

#ifdef LITE_LANE_PRODUCTS
// Whole rounds, and then single steps. In a small build only the usual tiles have rounds.
template <int kRows, int kVectors>
LITE_INLINE void add_by_lanes(Vec (&sums)[kRows][kVectors], const float* const (&a)[kRows],
                              const float* panel, const Gemm& p) {
  const char *rows[kRows], *b = reinterpret_cast<const char*>(panel);
  LITE_UNROLL for (int r = 0; r < kRows; ++r) {
    rows[r] = reinterpret_cast<const char*>(a[r] + p.table_offset);
  }
  const int64_t stride = p.b_stride * sizeof(float);
  int64_t steps = p.depth;
  if constexpr (!kIsSparing || (kVectors == kMaxVectors && kRows + 1 >= kLaneRows)) {
    LaneRounds<FloatLanes, kRows, kVectors, Vec>::add(sums, rows, b, stride, uint64_t(steps) / 4);
    steps &= 3;
  }
  _Pragma("GCC unroll 1") for (; steps; --steps, b += stride) {
    Vec weights[kVectors];
    LITE_UNROLL for (int v = 0; v < kVectors; ++v) weights[v] = read<Vec>(b + v * sizeof(Vec));
    LITE_EACH_SUM sums[r][v] = fma(splat(read<float>(rows[r])), weights[v], sums[r][v]);
    LITE_UNROLL for (const char*& row : rows) advance(row, sizeof(float));
  }
}
#endif

template <bool kInRounds, bool kEndsInHalf, int kRows, int kVectors>
LITE_INLINE void add_products(Vec (&sums)[kRows][kVectors], const Gemm& p, Strip& strip,
                              int64_t row) {
  Lookahead& ahead = strip.ahead;
  for (int64_t segment = 0; segment < p.segments; ++segment) {
    // Most GEMMs have one segment, and would pay for all that is hoisted out of this loop.
    asm("" ::: "memory");
    const float* a[kRows];
    if (p.table) {
      const float* const* entries = p.table + segment * p.a_stride + row;
      LITE_UNROLL for (int r = 0; r < kRows; ++r) a[r] = entries[r];
    } else {
      const float* at = p.a + row * p.a_stride;
      LITE_UNROLL for (int r = 0; r < kRows; ++r, advance(at, p.a_stride)) a[r] = at;
    }
    const float* b = strip.b + segment * p.segment_stride;
#ifdef LITE_LANE_PRODUCTS
    if (ahead.step) ahead.at = prefetch_share(ahead.at, ahead.step * p.depth);
    add_by_lanes(sums, a, b, p);
#else
    ahead.at = kInRounds ? add_rounds<kEndsInHalf>(sums, a, b, p, ahead.at, ahead.step)
                         : add_steps<kEndsInHalf>(sums, a, b, p, ahead.at, ahead.step);
#endif
  }
  if (ahead.step && ++ahead.tiles_done == ahead.tiles_per_panel) {
    ahead.tiles_done = 0;
    ahead.at = ahead.panel += p.panel_stride * sizeof(float);
  }
}

// Fetches what a tile reads and writes as it ends, while it makes its sums.
template <int kRows, int kVectors>
LITE_INLINE void prefetch_ends(const Gemm& p, const Strip& strip, int64_t row) {
  auto fetch = [&](const float* at, bool is_written = false) __attribute__((always_inline)) {
    at += row * p.c_stride + strip.column;
    LITE_UNROLL for (int r = 0; r < kRows; ++r, advance(at, p.c_stride)) {
      LITE_UNROLL for (int i = 0; i < kVectors * kLanes; i += kPanel) {
        is_written ? prefetch_for_writing(at + i) : __builtin_prefetch(at + i);
      }
    }
  };
  fetch(p.c, true);
  if (p.epilogue.residual_before) fetch(p.epilogue.residual_before);
  if (p.epilogue.residual_after) fetch(p.epilogue.residual_after);
}

// Wide vectors have a loop in rounds for their two tallest tiles.
template <int kRows, int kVectors>
constexpr bool kHasRounds = kLanes > 4 && kVectors > 1 && kRows + 1 >= max_rows(kVectors);

[[maybe_unused]] LITE_INLINE bool suits_rounds(const Gemm& p, const Strip& strip) {
  return p.depth && p.depth % kRound == 0 && p.b_stride == kPanel &&
         kRound * strip.ahead.step <= 64;
}

// With registers to spare, all of a tile's loops share one epilogue, which is most of its code.
constexpr bool kSharesEpilogue = kLanes == kPanel;

template <int kRows, int kVectors>
LITE_INLINE void add_by_best_loop(Vec (&sums)[kRows][kVectors], const Gemm& p, Strip& strip,
                                  int64_t row) {
  if constexpr (!kIsSmallBuild && kRows == max_rows(kVectors)) {
    if (strip.last.count <= kLanes / 2) {
      return suits_rounds(p, strip) ? add_products<true, true>(sums, p, strip, row)
                                    : add_products<false, true>(sums, p, strip, row);
    }
  }
  suits_rounds(p, strip) ? add_products<true, false>(sums, p, strip, row)
                         : add_products<false, false>(sums, p, strip, row);
}

template <int kRows, int kVectors, bool kInRounds>
[[gnu::noinline]] void tiles(const Gemm& p, Strip& strip, int64_t row, int64_t count) {
  // On AVX-512 only the last strip of a few rows has such a tile.
  constexpr bool kIsRare = kLanes == kPanel && kVectors < kMaxVectors && kRows > 1 && kRows < 6;
  constexpr bool kOwnsEpilogue =
      !kIsRare && (!kIsSparing || (kVectors == kMaxVectors && kRows > 4));
  constexpr bool kOverlaps = kMovesBack && kVectors > 1;
  for (; count; --count, row += kRows) {
    auto region = [&]() __attribute__((always_inline)) {
      const int64_t offset = row * p.c_stride + strip.column;
      if constexpr (kOverlaps) {
        return Region<kVectors, MovedBack>{
            strip.column, offset, p.c_stride, kRows, {kLanes - strip.last.count}};
      } else {
        return Region<kVectors, FreePart>{strip.column, offset, p.c_stride, kRows,
                                          free_part(strip.last)};
      }
    };
    Vec sums[kRows][kVectors], ragged[kRows * kVectors];
    if (!strip.resumes) {
      LITE_EACH_SUM sums[r][v] = strip.bias[v];
    } else if (kOverlaps || (kOwnsEpilogue && is_free(strip.last))) {
      region().each_vector(p.c, sums,
                           [&](Vec& sum, const float* at, auto lanes)
                               __attribute__((always_inline)) { sum = load(at, lanes); });
      if constexpr (kOverlaps) move_forward(sums, strip.last);
    } else {
      read_ragged(p, strip, row, kRows, kVectors, ragged);
      LITE_EACH_SUM sums[r][v] = ragged[r * kVectors + v];
    }
    if (kLanes > 4 && kRows > 2 && p.prefetch_c) prefetch_ends<kRows, kVectors>(p, strip, row);
    if constexpr (kSharesEpilogue && kHasRounds<kRows, kVectors>) {
      add_by_best_loop(sums, p, strip, row);
    } else {
      add_products<kInRounds, false>(sums, p, strip, row);
    }
    if (kOverlaps || (kOwnsEpilogue && is_free(strip.last))) {
      if constexpr (kOverlaps) move_back(sums, strip.last);
      store_with_epilogue(sums, p.epilogue, p.c, region());
    } else {
      LITE_EACH_SUM ragged[r * kVectors + v] = sums[r][v];
      store_ragged(p, strip, row, kRows, kVectors, ragged);
    }
  }
}

template <int kVectors, int kRows = max_rows(kVectors)>
LITE_INLINE void tiles_of(int64_t height, const Gemm& p, Strip& strip, int64_t row, int64_t count) {
  if constexpr (!kSharesEpilogue && kHasRounds<kRows, kVectors>) {
    if (height == kRows && suits_rounds(p, strip))
      return tiles<kRows, kVectors, true>(p, strip, row, count);
  }
  if (height == kRows) return tiles<kRows, kVectors, false>(p, strip, row, count);
  if constexpr (kRows > 1) tiles_of<kVectors, kRows - 1>(height, p, strip, row, count);
}

// The rows are spread evenly over the tiles, since a last tile of one or two rows runs slowly.
template <int kVectors>
void run_strip(const Gemm& p, int64_t column, int64_t columns, bool resumes, const float* next) {
  uint32_t count = uint32_t(p.rows + max_rows(kVectors) - 1) / max_rows(kVectors);
  int64_t height = uint32_t(p.rows) / count, taller = uint32_t(p.rows) % count;
  Region<kVectors, Part> region{column, 0, 0, 0, Part(int(columns - (kVectors - 1) * kLanes))};
  const float* b = p.b + column / kPanel * p.panel_stride + (kSplitsThree ? column % kPanel : 0);
  Strip strip{{}, b, column, region.last, resumes, {}};
  LITE_UNROLL for (int v = 0; v < kVectors; ++v) strip.bias[v] = region.read(p.epilogue.bias, v, 0);
  strip.ahead.at = uintptr_t(p.b);
#ifdef __wasm__
  if (const int64_t done = run_whole_tiles<kVectors>(p, strip)) {
    return tiles_of<kVectors>(p.rows - done, p, strip, done, 1);
  }
#endif
  if (p.prefetch_b) {
    constexpr uint32_t kPanels = (kVectors * kLanes + kPanel - 1) / kPanel;
    uint32_t tiles = uint32_t(larger(count / kPanels, 1)), step = (64 + tiles - 1) / tiles;
    strip.ahead = {uintptr_t(next), uintptr_t(next), step, tiles, 0};
    const uintptr_t bias = uintptr_t(p.epilogue.bias.data) + (column + columns) * sizeof(float);
    LITE_UNROLL for (uint32_t i = 0; kLanes > 4 && i < kPanels; ++i) {
      __builtin_prefetch(reinterpret_cast<const void*>(bias + i * kPanel * sizeof(float)));
    }
  }
  if (taller) tiles_of<kVectors>(height + 1, p, strip, 0, taller);
  tiles_of<kVectors>(height, p, strip, taller * (height + 1), count - taller);
}

// Every strip but those in the last panel is a whole number of panels.
int strip_vectors(int64_t left, int64_t rows) {
  if (kSplitsThree && left == 3) return 2;
  if (kLanes == 8 && rows > max_rows(kMaxVectors)) return left <= 3 ? int(left) : 2;
  // Tiles of one or two vectors wait for their loads.
  if (kLanes == kPanel && (left == 5 || left == 6 || left == 9)) return 3;
  return int(smaller(left, kMaxVectors));
}

// `next` is where the weights go on after the last strip.
void run_strips(const Gemm& p, bool resumes, const float* next, int64_t column = 0) {
  constexpr decltype(&run_strip<1>) kStrips[] = {run_strip<1>, run_strip<2>,
                                                 run_strip < kSplitsThree ? 2 : 3 >, run_strip<4>};
  while (column < p.columns && p.rows) {
    int vectors = strip_vectors((p.columns - column + kLanes - 1) / kLanes, p.rows);
    int64_t columns = smaller(vectors * kLanes, p.columns - column);
    const float* following = p.b + (column + columns) / kPanel * p.panel_stride;
    kStrips[vectors - 1](p, column, columns, resumes,
                         column + columns < p.columns ? following : next);
    column += columns;
  }
}

// Each block is summed from zero, and then added to `c`. A block is some whole segments or part of
// one, and lies where it would if none were skipped, so that skipping never changes a result.
void add_blocks(const Gemm& p, int64_t length, int64_t column, int64_t end, const float* beyond) {
  const int64_t together = larger(length / p.depth, 1);
  Gemm block = p;
  block.columns = end;
  block.epilogue = {};
  block.epilogue.residual_after = p.c;
  for (int64_t first = 0; first < p.segments; first += block.segments) {
    block.segments = smaller(together - (p.skipped_before + first) % together, p.segments - first);
    if (p.table) block.table = p.table + first * p.a_stride;
    for (int64_t k = 0; k < p.depth; k += block.depth) {
      block.depth = p.depth - k < length + length / 2 ? p.depth - k : length;
      block.table_offset = p.table_offset + k;
      block.b = p.b + first * p.segment_stride + k * p.b_stride;
      const bool is_last = first + block.segments == p.segments && k + block.depth == p.depth;
      const float* next = block.b + block.segments * block.depth * p.b_stride;
      run_strips(block, false, is_last ? beyond : next, column);
    }
  }
}

// The first pass writes only the bias, and the last only applies the epilogue.
[[gnu::noinline]] void sum_in_blocks(const Gemm& p, int64_t length, const float* beyond) {
  Gemm ends = p;
  ends.segments = 0;
  ends.epilogue = {};
  ends.epilogue.bias = p.epilogue.bias;
  run_strips(ends, false, beyond);
  // With few rows the time goes on reading the weights, so each strip is read from end to end.
  const int64_t width = p.rows <= max_rows(kMaxVectors) ? kMaxVectors * kLanes : p.columns;
  for (int64_t column = 0; column < p.columns; column += width) {
    add_blocks(p, length, column, smaller(column + width, p.columns), beyond);
  }
  ends.epilogue = p.epilogue;
  run_strips(ends, true, beyond);
}

}  // namespace

void gemm_piece(const Gemm& p, bool resumes, const void* next) {
  run_strips(p, resumes, static_cast<const float*>(next));
}

// A deep GEMM goes a piece at a time, so that the pieces of both sides stay in the cache. Each
// piece goes on from the sums of the last, so the cuts do not change the result.
void gemm(const Gemm& p) {
  constexpr int64_t kPieceDepth = kLanes == 8 ? 768 : 512;  // AVX2's strips are the narrowest.
  const float* beyond = p.b + (p.columns + kPanel - 1) / kPanel * p.panel_stride;
  const int64_t terms = (p.skipped_before + p.segments + p.skipped_after) * p.depth;
  if (terms > kMaxChain) return sum_in_blocks(p, block_length(terms), beyond);
  const int64_t whole = p.table ? p.segments : p.depth;
  const int64_t pieces = smaller((p.depth * p.segments + kPieceDepth / 2) / kPieceDepth, whole);
  if (pieces <= 1 || p.rows <= max_rows(kMaxVectors)) return run_strips(p, false, beyond);
  Gemm piece = p;
  piece.epilogue = {};
  piece.epilogue.bias = p.epilogue.bias;
  for (int64_t i = 0; i < pieces; ++i) {
    const int64_t size = whole * (i + 1) / pieces - whole * i / pieces;
    const float* next = piece.b + size * (p.table ? p.segment_stride : p.b_stride);
    (p.table ? piece.segments : piece.depth) = size;
    if (i + 1 == pieces) piece.epilogue = p.epilogue, next = beyond;
    run_strips(piece, i > 0, next);
    piece.b = next;
    p.table ? void(piece.table += size * p.a_stride) : void(piece.a += size);
  }
}

double peak(int64_t rounds) {
  constexpr int kChains = kRegisters * 3 / 4;
  volatile float seed = 0.5f;
  Vec sums[kChains], factor = splat(seed), term = splat(seed);
  LITE_UNROLL for (int i = 0; i < kChains; ++i) sums[i] = splat(seed);
  for (int64_t round = 0; round < rounds; ++round) {
    LITE_UNROLL for (int i = 0; i < kChains; ++i) sums[i] = sums[i] * factor + term;
  }
  LITE_UNROLL for (int i = 0; i < kChains; ++i) seed = sum_across(sums[i])[0];
  return 2.0 * kLanes * kChains * double(rounds);
}

}  // namespace lite::LITE_ISA
