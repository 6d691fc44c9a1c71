// A row of a depthwise convolution in blocks that have no spare pixels or lanes to test for.
#pragma once

#include "kernels/microkernels/conv/depthwise_taps.h"

namespace lite::LITE_ISA {

// Whole vectors of channels, with their weights.
struct ChannelRange {
  int64_t begin, end;
  const float* weights;
};

// The next block's new pixels lie in one piece of each new row. Each vector fetches its share.
template <int kNewRows, int kNewColumns>
LITE_INLINE void prefetch_block(const float* const* rows_end, int64_t offset, int64_t channel) {
  LITE_UNROLL for (int row = 1; row <= kNewRows; ++row) {
    const float* ahead = rows_end[-row] + offset + channel * kNewColumns;
    LITE_UNROLL for (int at = 0; at < kLanes * kNewColumns; at += kPanel) {
      __builtin_prefetch(ahead + at, 0, 2);
    }
  }
}

// `kRows` pixels from `x` on, which meet padding only within half a kernel row of their ends, in
// each of `kHeight` rows that lie `row_stride` apart.
template <int kTaps, int kStride, int kRows, int kHeight = 1>
[[gnu::noinline]] void full_block(const DepthwiseRow& d, int64_t x, const ChannelRange& range,
                                  int64_t row_stride) {
  constexpr int kColumns = (kRows - 1) * kStride + kTaps, kNewRows = kStride * kHeight;
  constexpr uint32_t kEnd = (1u << kTaps / 2) - 1, kChecked = kEnd | kEnd << (kColumns - kTaps / 2);
  const int64_t step = d.pixel_stride, first = x * kStride - d.pad, end = range.end;
  const uint32_t inside = columns_inside(first, kColumns, d.width);
  const float *const *const rows = d.rows, *const *const rows_end = rows + d.row_count;
  const bool prefetches = d.prefetch && d.row_count >= kStride;
  const ClampOnly clamping(d.epilogue);
  const float* panel = range.weights;
  for (int64_t channel = range.begin, lane = 0; channel < end; channel += kLanes) {
    Region<1, Whole> region{channel, x * step + channel, step, kRows, {}};
    Vec sums[kHeight][kRows][1];
    LITE_UNROLL for (auto& own : sums) start_from_bias(own, d.epilogue, region);
    if (prefetches) {
      prefetch_block<kNewRows, kRows * kStride>(rows_end + kHeight - 1, (first + kColumns) * step,
                                                channel);
    }
    const float *const *row = rows, *weights = panel + lane;
    do {
      LITE_UNROLL for (int lower = 0; lower < kHeight; ++lower) {
        add_kernel_row<kTaps, kStride, kChecked>(sums[lower], row[lower] + first * step + channel,
                                                 step, weights, inside, Whole{});
      }
      weights += kTaps * kPanel;
    } while (++row != rows_end);
    LITE_UNROLL for (auto& own : sums) {
      clamping.suffices ? clamping.store_tile(own, d.out, region)
                        : store_with_epilogue(own, d.epilogue, d.out, region);
      region.offset += row_stride;
    }
    lane = (lane + kLanes) % kPanel;
    if (!lane) panel += d.panel_stride;
  }
}

using FullBlock = void (*)(const DepthwiseRow&, int64_t x, const ChannelRange&, int64_t row_stride);

// Covers the row with blocks of `kPixels` and of one fewer, or returns false. The last block and
// the last vector of channels move back until they are full, and so write some outputs twice.
[[gnu::noinline]] inline bool cover_with_full_blocks(const DepthwiseRow& d, FullBlock wide,
                                                     FullBlock narrow, int64_t row_stride = 0) {
  constexpr int kMostWeights = 7 * 7;
  const int64_t overhang = (d.out_width - 1) * d.stride + d.taps - d.pad - d.width;
  const int64_t weights = d.row_count * d.taps, spare = d.channels % kLanes;
  const int64_t whole = d.channels - spare;
  if (d.out_width < kPixels - 1 || !whole || larger(d.pad, overhang) > d.taps / 2 || !weights ||
      weights > kMostWeights) {
    return false;
  }
  alignas(64) float moved_back[kMostWeights * kPanel + kLanes];
  for (int64_t at = 0; spare && at < weights * kPanel; at += kPanel) {
    store(moved_back + at, load(weights_of(d, whole - kLanes) + at + spare));
    store(moved_back + at + kLanes - spare, load(weights_of(d, whole) + at));
  }
  int64_t narrow_ones = -d.out_width & (kPixels - 1);
  for (int64_t x = 0; x < d.out_width; --narrow_ones) {
    const int64_t pixels = kPixels - (narrow_ones > 0);
    const FullBlock block = narrow_ones > 0 ? narrow : wide;
    x = smaller(x, d.out_width - pixels);
    block(d, x, {0, whole, d.weights}, row_stride);
    if (spare) block(d, x, {d.channels - kLanes, d.channels, moved_back}, row_stride);
    x += pixels;
  }
  return true;
}

}  // namespace lite::LITE_ISA
