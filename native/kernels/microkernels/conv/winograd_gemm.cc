// Winograd's GEMMs for a 3x3 filter and a few tiles. The weights are transformed a chunk of
// input channels at a time, and never leave the L1 cache in that form.
#include "kernels/microkernels/conv/winograd.h"
#include "kernels/microkernels/functions.h"
#include "simd/integers.h"

namespace lite::LITE_ISA {
namespace {

constexpr int kChunk = 2 * kPanel, kSide = 6, kPointStride = kTileGroup * kPanel;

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

// Where a panel is one vector, the registers hold the sums of a whole row of points, and that row
// of the filter is transformed as it is used.
[[maybe_unused]] void add_by_rows(const Chunk chunk) {
  Vec taps[kSide][kChunk][3];
  chunk.each_filter([&](int64_t k, int, const auto& rows) __attribute__((always_inline)) {
    LITE_UNROLL for (int y = 0; y < kSide; ++y) LITE_UNROLL for (int x = 0; x < 3; ++x) {
      taps[y][k][x] = rows[y][x];
    }
  });
  for (int y = 0; y < kSide; ++y) {
    for (int64_t tile = 0; tile < chunk.tiles; tile += kTileGroup) {
      const int64_t offset = grouped_tile(tile) + y * kSide * kPointStride;
      Vec sums[kSide][kTileGroup] = {};
      chunk.each_channel(offset, [&](int64_t k, const float* in) __attribute__((always_inline)) {
        chunk.prefetch(y, k), chunk.prefetch(y + 3, k);
        Vec values[kSide];
        Three::transform_taps(taps[y][k], values);
        LITE_UNROLL for (int x = 0; x < kSide; ++x)
            LITE_UNROLL for (int t = 0; t < kTileGroup; ++t) {
          sums[x][t] = fma(splat(in[x * kPointStride + t * kPanel]), values[x], sums[x][t]);
        }
      });
      LITE_UNROLL for (int x = 0; x < kSide; ++x) LITE_UNROLL for (int t = 0; t < kTileGroup; ++t) {
        chunk.add(offset + x * kPointStride + t * kPanel, sums[x][t]);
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

void winograd_gemm(const FilterPanel& panel, int64_t depth, const Points& in, int64_t tiles,
                   float* out) {
  const auto taps = static_cast<const char*>(panel.data);
  const int64_t row_bytes = kPanel * panel.item_size, tap_bytes = depth * row_bytes;
  for (int64_t first = 0; first < depth; first += kChunk) {
    const int64_t count = smaller(kChunk, depth - first);
    const char* next = taps + (first + count < depth ? (first + count) * row_bytes : 9 * tap_bytes);
    const Chunk chunk{taps + first * row_bytes,
                      next,
                      panel.item_size,
                      panel.scales,
                      tap_bytes,
                      count,
                      at_channel(in, first),
                      in.panel_stride,
                      tiles,
                      out,
                      first == 0};
    if constexpr (kLanes == kPanel) {
      add_by_rows(chunk);
    } else {
      add_by_points(chunk);
    }
  }
}

}  // namespace lite::LITE_ISA
