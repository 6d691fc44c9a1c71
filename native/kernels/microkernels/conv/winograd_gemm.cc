// Winograd's GEMMs for a 3x3 filter and a few tiles. The weights are transformed a chunk of
// input channels at a time, and never leave the L1 cache in that form.
#include "kernels/microkernels/conv/winograd.h"
#include "kernels/microkernels/functions.h"
#include "simd/integers.h"

namespace lite::LITE_ISA {
namespace {

constexpr int kChunk = kFilterChunk, kSide = 6, kPointStride = kTileGroup * kPanel;

// Some input channels of one panel of weights, and the sums that they add to.
struct Chunk {
  const char *taps, *next_taps;
  int item_size;
  const float* scales;
  int64_t tap_bytes, depth;
  const float* in;
  int64_t panel_stride, tiles;
  float* out;
  bool is_first;
  int64_t share;  // Of a row of taps, for each group of tiles.

  // Calls `body(k, lane, rows)` on each vector of filters, transformed down its columns.
  template <int kItemSize, class Body>
  LITE_INLINE void each_filter_of(const Body& body) const {
    for (int64_t k = 0; k < depth; ++k) {
      _Pragma("GCC unroll 1") for (int lane = 0; lane < kPanel; lane += kLanes) {
        const char* first = taps + (kItemSize == 1 ? k / 4 * kPanel + lane : k * kPanel + lane) *
                                       (kItemSize == 2 ? 2 : 4);
        auto tap = [&](int index) __attribute__((always_inline)) {
          const char* at = first + index * tap_bytes;
          if constexpr (kItemSize == 4) return read<Vec>(at);
          if constexpr (kItemSize == 2) return widen_float16(at) * load(scales + lane);
          return to_floats(Words(Bits(read<Words>(at) << uint32_t(24 - k % 4 * 8)) >> 24)) *
                 load(scales + lane);
        };
        Vec rows[kSide][3];
        transform_columns<Three, Three>(tap, rows);
        body(k, lane, rows);
      }
    }
  }
  template <class Body>
  LITE_INLINE void each_filter(const Body& body) const {
    if (item_size == 4) return each_filter_of<4>(body);
    item_size == 2 ? each_filter_of<2>(body) : each_filter_of<1>(body);
  }
  // The weights of one tap and channel in the next chunk.
  LITE_INLINE void prefetch(int64_t tap, int64_t k) const {
    __builtin_prefetch(next_taps + tap * tap_bytes + k * kPanel * item_size, 0, 2);
  }

  // Calls `body(k, inputs)` on each channel, with its inputs from `offset` on.
  template <class Body>
  LITE_INLINE void each_channel(int64_t offset, const Body& body) const {
    const float* inputs = in + offset;
    for (int64_t k = 0; k < depth; inputs += panel_stride - kPanel) {
      for (int64_t end = smaller(k + kPanel, depth); k < end; ++k) body(k, inputs++);
    }
  }
  LITE_INLINE void add(int64_t offset, Vec sum) const {
    store(out + offset, is_first ? sum : sum + load(out + offset));
  }
};

// Two rows of points, with the three taps that each has yet to be transformed from.
using RowsOfTaps = Vec[2][kChunk][kMostFilterPanels][3];

// Where a panel is one vector, the registers hold the sums of a row of points, or of half a row for
// two panels. That row of the filter is transformed as it is used. Some CPUs cannot load a vector
// for every product, so two panels share each input.
template <int kPanels, int kTiles, int kFirst>
[[gnu::noinline]] void add_row(const Chunk* chunks, const Vec (*taps)[kMostFilterPanels][3], int y,
                               int64_t tile) {
  constexpr int kPoints = kSide / kPanels;
  const int64_t offset = grouped_tile(tile) + (y * kSide + kFirst) * kPointStride;
  // Each group of tiles fetches its share of one tap.
  const Chunk& own = chunks[kFirst / kPoints];
  const char* ahead = own.next_taps + y * own.tap_bytes + tile / kTileGroup * kChunk * own.share;
  const int64_t step = own.share;
  Vec sums[kPoints][kTiles][kPanels] = {}, places[Three::kPairs], squares[Three::kPairs];
  LITE_UNROLL for (int pair = kFirst / kPoints; pair < (kFirst + kPoints) / 3; ++pair) {
    places[pair] = splat(Three::k.powers[pair][1]), squares[pair] = splat(Three::k.powers[pair][2]);
    keep_in_register(places[pair]), keep_in_register(squares[pair]);
  }
  own.each_channel(offset, [&](int64_t k, const float* in) __attribute__((always_inline)) {
    __builtin_prefetch(ahead, 0, 2);
    ahead += step;
    // In this order the constants stay in registers. The values are those of `transform_taps`.
    Vec even[kPanels], odd[kPanels], values[kPanels];
    LITE_UNROLL for (int x = 0; x < kPoints; ++x) {
      const int point = kFirst + x, pair = (point - 1) / 2;
      LITE_UNROLL for (int p = 0; p < kPanels; ++p) {
        const Vec* row = taps[k][p];
        if (point == 0 || point == kSide - 1) {
          values[p] = row[point ? 2 : 0];
        } else if (point % 2) {
          even[p] = fma(row[2], squares[pair], row[0]), odd[p] = row[1];
          keep_in_register(odd[p]);
          values[p] = fma(odd[p], places[pair], even[p]);
        } else {
          values[p] = fma(-odd[p], places[pair], even[p]);
        }
        set_in_order(values[p], values[p]);
      }
      LITE_UNROLL for (int t = 0; t < kTiles; ++t) {
        Vec input;
        set_in_order(input, splat(in[x * kPointStride + t * kPanel]));
        LITE_UNROLL for (int p = 0; p < kPanels; ++p) {
          set_in_order(sums[x][t][p], fma(input, values[p], sums[x][t][p]));
        }
      }
    }
  });
  LITE_UNROLL for (int p = 0; p < kPanels; ++p) {
    const Chunk chunk = chunks[p];
    LITE_UNROLL for (int x = 0; x < kPoints; ++x) LITE_UNROLL for (int t = 0; t < kTiles; ++t) {
      chunk.add(offset + x * kPointStride + t * kPanel, sums[x][t][p]);
    }
  }
}

template <int kFirst>
[[gnu::noinline]] void transform_down(const Chunk chunk, int panel, RowsOfTaps& taps) {
  chunk.each_filter([&](int64_t k, int, const auto& rows) __attribute__((always_inline)) {
    chunk.prefetch(kSide + kFirst / 2, k);
    LITE_UNROLL for (int y = 0; y < 2; ++y) LITE_UNROLL for (int x = 0; x < 3; ++x) {
      taps[y][k][panel][x] = rows[(kFirst + y) % kSide][x];
    }
  });
}

[[maybe_unused]] void add_by_rows(const Chunk* chunks, int panels) {
  constexpr decltype(&transform_down<1>) kTransforms[] = {transform_down<1>, transform_down<3>,
                                                          transform_down<5>};
  RowsOfTaps taps;
  for (int index = 0; index < kSide; ++index) {
    for (int p = 0; p < panels && index % 2 == 0; ++p) kTransforms[index / 2](chunks[p], p, taps);
    const int y = (index + 1) % kSide;
    const auto* row = taps[index % 2];
    for (int64_t tile = 0; tile < chunks->tiles; tile += kTileGroup) {
      if (panels == 1) {
        add_row<1, kTileGroup, 0>(chunks, row, y, tile);
      } else if (chunks->tiles - tile <= kTileGroup / 2) {
        add_row<2, kTileGroup / 2, 0>(chunks, row, y, tile);
        add_row<2, kTileGroup / 2, kSide / 2>(chunks, row, y, tile);
      } else {
        add_row<2, kTileGroup, 0>(chunks, row, y, tile);
        add_row<2, kTileGroup, kSide / 2>(chunks, row, y, tile);
      }
    }
  }
}

using RowsOfPoints = float[2 * kSide][kChunk * kPanel + kPanel];

// Rows 5 and 0, 1 and 2, or 3 and 4: those that share their reading of the taps.
LITE_INLINE void transform_rows(int first, const Chunk& chunk, RowsOfPoints& points) {
  chunk.each_filter([&](int64_t k, int lane, const auto& rows) __attribute__((always_inline)) {
    LITE_UNROLL for (int y = 0; y < 2; ++y) {
      Vec values[kSide];
      Three::transform_taps(rows[(first + y) % kSide], values);
      LITE_UNROLL for (int x = 0; x < kSide; ++x)
          store(points[y * kSide + x] + k * kPanel + lane, values[x]);
    }
  });
}

// With narrower vectors a row of points is stored, and each point is a small GEMM.
[[maybe_unused]] void add_by_points(const Chunk chunk) {
  constexpr int kVectors = kRegisters / 8, kLinesPerPoint = 9 * kChunk / (kSide * kSide);
  alignas(64) RowsOfPoints points;
  for (int index = 0; index < kSide * kSide; ++index) {
#ifdef LITE_ISA_scalar  // It widens float16 at length, so one copy serves.
    if (index % (2 * kSide) == 0) transform_rows(index / kSide + 1, chunk, points);
#else
    if (index == 0) transform_rows(1, chunk, points);
    if (index == 2 * kSide) transform_rows(3, chunk, points);
    if (index == 4 * kSide) transform_rows(5, chunk, points);
#endif
    const int point = (index + kSide) % (kSide * kSide), line = index * kLinesPerPoint;
    LITE_UNROLL for (int i = 0; i < kLinesPerPoint; ++i)
        chunk.prefetch(line / kChunk, line % kChunk + i);
    for (int64_t tile = 0; tile < chunk.tiles; tile += kTileGroup) {
      const int64_t offset = grouped_tile(tile) + point * kPointStride;
      for (int lane = 0; lane < kPanel; lane += kVectors * kLanes) {
        const float* weights = points[index % (2 * kSide)] + lane;
        Vec sums[kTileGroup][kVectors] = {};
        chunk.each_channel(offset, [&](int64_t k, const float* in) __attribute__((always_inline)) {
          Vec values[kVectors];
          LITE_UNROLL for (int v = 0; v < kVectors; ++v) values[v] =
              load(weights + k * kPanel + v * kLanes);
          LITE_UNROLL for (int t = 0; t < kTileGroup; ++t)
              LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
            sums[t][v] = fma(splat(in[t * kPanel]), values[v], sums[t][v]);
          }
        });
        LITE_UNROLL for (int t = 0; t < kTileGroup; ++t)
            LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
          chunk.add(offset + t * kPanel + lane + v * kLanes, sums[t][v]);
        }
      }
    }
  }
}

}  // namespace

void winograd_gemm(const FilterPanel* panels, int count, int64_t depth, const Points& in,
                   int64_t tiles, const Points& out) {
  const int64_t row_bytes = kPanel * panels->item_size, tap_bytes = depth * row_bytes;
  const int64_t groups = (tiles + kTileGroup - 1) / kTileGroup;
  const int64_t share = (row_bytes + groups - 1) / groups;
  for (int64_t first = 0; first < depth; first += kChunk) {
    const int64_t end = smaller(first + kChunk, depth);
    Chunk chunks[kMostFilterPanels];
    for (int p = 0; p < count; ++p) {
      const auto taps = static_cast<const char*>(panels[p].data);
      chunks[p] = {taps + first * row_bytes,
                   taps + (end < depth ? end * row_bytes : count * 9 * tap_bytes),
                   panels[p].item_size,
                   panels[p].scales,
                   tap_bytes,
                   end - first,
                   at_channel(in, first),
                   in.panel_stride,
                   tiles,
                   at_channel(out, p * kPanel),
                   first == 0,
                   share};
      if constexpr (kLanes < kPanel) add_by_points(chunks[p]);
    }
    if constexpr (kLanes == kPanel) add_by_rows(chunks, count);
  }
}

}  // namespace lite::LITE_ISA
