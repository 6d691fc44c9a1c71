// One row of a depthwise convolution, by the quickest loop that suits its window.
#include "kernels/microkernels/conv/depthwise_full_blocks.h"
#include "kernels/microkernels/conv/ordered_rows.h"
#include "kernels/microkernels/functions.h"
#include "runtime/tailoring.h"

namespace lite::LITE_ISA {
namespace {

constexpr bool kHasWideRows = is_built(LITE_BUILT_KERNELS, "wide_depthwise");
// For the general window, which a build without wide rows seldom meets.
constexpr int kAnyPixels = kHasWideRows ? kPixels : 2;
// A small build for four lanes leaves a partial vector, which is rare, to the general window. With
// a stride, it treats every block as one at the edge.
constexpr bool kIsSparing = kIsRarelyUsed || (kIsSmallBuild && kLanes == 4);

template <int kTaps, int kStride, bool kAtEdge, class Last>
LITE_INLINE void block(const DepthwiseRow& d, int64_t x, int64_t channel, int pixels,
                       uint32_t inside, Last lanes) {
  [[maybe_unused]] constexpr int kColumns = (kPixels - 1) * kStride + kTaps;
  const int64_t step = d.pixel_stride;
  Region<1, Last> region{channel, x * step + channel, step, kAtEdge ? pixels : kPixels, lanes};
  Vec sums[kPixels][1];
  start_from_bias(sums, d.epilogue, region);
  const float* weights = weights_of(d, channel);
#ifdef LITE_LANE_PRODUCTS
  if constexpr (!kAtEdge && kPixels + kTaps + kColumns < kRegisters - 1) {
    add_rows_in_order<kTaps, kStride>(sums, d, (x * kStride - d.pad) * step + channel, weights);
    return store_with_epilogue(sums, d.epilogue, d.out, region);
  }
#endif
  for (int64_t row = 0; row < d.row_count; ++row, weights += kTaps * kPanel) {
    const float* in = d.rows[row] + (x * kStride - d.pad) * step + channel;
    add_kernel_row<kTaps, kStride, kAtEdge ? kAllColumns : 0>(sums, in, step, weights, inside,
                                                              lanes);
  }
  store_with_epilogue(sums, d.epilogue, d.out, region);
}

void any_row(const DepthwiseRow& d, int64_t first_channel);

template <int kTaps, int kStride>
void unrolled_row(const DepthwiseRow& d) {
  constexpr int kColumns = (kPixels - 1) * kStride + kTaps;
  // With wider vectors, few rows get past the full blocks, so one form serves all that do.
  constexpr bool kHasOneForm = kLanes > 4;
  if constexpr (kHasOneForm) {
    if (cover_with_full_blocks(d, full_block<kTaps, kStride, kPixels>,
                               full_block<kTaps, kStride, kPixels - 1>)) {
      return;
    }
  }
  const int64_t whole = kHasOneForm ? 0 : d.channels / kLanes * kLanes;
  for (int64_t x = 0; x < d.out_width; x += kPixels) {
    const int pixels = int(smaller(kPixels, d.out_width - x));
    const uint32_t inside = columns_inside(x * kStride - d.pad, kColumns, d.width);
    int64_t channel = 0;
    if ((!kIsSparing || kStride == 1) && inside == (1u << kColumns) - 1 && pixels == kPixels) {
      for (; channel < whole; channel += kLanes) {
        block<kTaps, kStride, false>(d, x, channel, pixels, inside, Whole{});
      }
    }
    for (; channel < whole; channel += kLanes) {
      block<kTaps, kStride, true>(d, x, channel, pixels, inside, Whole{});
    }
    for (; !kIsSparing && channel < d.channels; channel += kLanes) {
      const Part lanes(int(smaller(kLanes, d.channels - channel)));
      block<kTaps, kStride, true>(d, x, channel, pixels, inside, lanes);
    }
  }
  if (kIsSparing && whole < d.channels) any_row(d, whole);
}

// For a kernel row of any length, a few taps at a time. Bit i of `inside` is as in `add_taps`.
template <int kStride, bool kAtEdge>
LITE_INLINE void long_block(const DepthwiseRow& d, int64_t x, int64_t channel, uint64_t inside) {
  const int64_t step = d.pixel_stride;
  Region<1, Whole> region{channel,
                          x * step + channel,
                          step,
                          kAtEdge ? int(smaller(kPixels, d.out_width - x)) : kPixels,
                          {}};
  Vec sums[kPixels][1];
  start_from_bias(sums, d.epilogue, region);
  const float* weights = weights_of(d, channel);
  for (int64_t row = 0; row < d.row_count; ++row) {
    const float* in = d.rows[row] + (x * kStride - d.pad) * step + channel;
    int64_t tap = 0;
    for (; tap + kMostTaps <= d.taps; tap += kMostTaps, weights += kMostTaps * kPanel) {
      add_taps<kMostTaps, kStride, kAtEdge ? kAllColumns : 0>(sums, in + tap * step, step, weights,
                                                              uint32_t(inside >> tap), Whole{});
    }
    _Pragma("GCC unroll 1") for (; tap < d.taps; ++tap, weights += kPanel) {
      add_taps<1, kStride, kAtEdge ? kAllColumns : 0>(sums, in + tap * step, step, weights,
                                                      uint32_t(inside >> tap), Whole{});
    }
  }
  store_with_epilogue(sums, d.epilogue, d.out, region);
}

constexpr int kMostLongTaps = 48;  // So that each of a block's columns has a bit.

template <int kStride>
void long_row(const DepthwiseRow& d) {
  const int64_t whole = d.channels / kLanes * kLanes, columns = (kPixels - 1) * kStride + d.taps;
  for (int64_t x = 0; x < d.out_width; x += kPixels) {
    const int64_t first = x * kStride - d.pad, begin = smaller(larger(-first, 0), columns);
    const int64_t end = larger(smaller(d.width - first, columns), begin);
    const uint64_t inside = (uint64_t{1} << end) - (uint64_t{1} << begin);
    const bool is_at_edge = end - begin < columns || x + kPixels > d.out_width;
    for (int64_t channel = 0; channel < whole; channel += kLanes) {
      is_at_edge ? long_block<kStride, true>(d, x, channel, inside)
                 : long_block<kStride, false>(d, x, channel, inside);
    }
  }
  if (whole < d.channels) any_row(d, whole);
}

// For any window. Each multiply-add loads its own input.
template <bool kInBlocks = false, class Last>
LITE_INLINE void any_block(const DepthwiseRow& d, int64_t x, int64_t channel, Last lanes) {
  const int64_t step = d.stride * d.pixel_stride;
  Region<1, Last> region{channel, x * d.pixel_stride + channel, d.pixel_stride,
                         int(smaller(kAnyPixels, d.out_width - x)), lanes};
  Vec sums[kAnyPixels][1];
  start_from_bias(sums, d.epilogue, region);
  Vec totals[kAnyPixels] = {};
  const int64_t length = kInBlocks ? block_length(d.taps * d.row_count) : 0;
  int64_t terms = 0;
  for (int64_t tap = 0; tap < d.taps; ++tap) {
    const int64_t first = x * d.stride - d.pad + tap * d.dilation;
    auto add_rows = [&](const auto& is_inside) __attribute__((always_inline)) {
      const float* weights = weights_of(d, channel) + tap * kPanel;
      for (int64_t row = 0; row < d.row_count; ++row, weights += d.taps * kPanel) {
        const Vec weight = load(weights);
        const float* in = d.rows[row] + first * d.pixel_stride + channel;
        LITE_UNROLL for (int pixel = 0; pixel < kAnyPixels; ++pixel, advance(in, step)) {
          if (is_inside(pixel)) sums[pixel][0] = fma(load(in, lanes), weight, sums[pixel][0]);
        }
        if (kInBlocks && ++terms == length) {
          LITE_UNROLL for (int i = 0; i < kAnyPixels; ++i) totals[i] += sums[i][0],
              sums[i][0] = Vec{};
          terms = 0;
        }
      }
    };
    if (kHasWideRows && first >= 0 && first + (kAnyPixels - 1) * d.stride < d.width) {
      add_rows([](int) { return true; });
    } else {
      add_rows([&](int pixel) { return uint64_t(first + pixel * d.stride) < uint64_t(d.width); });
    }
  }
  if constexpr (kInBlocks) {
    LITE_UNROLL for (int pixel = 0; pixel < kAnyPixels; ++pixel) sums[pixel][0] += totals[pixel];
  }
  store_with_epilogue(sums, d.epilogue, d.out, region);
}

[[gnu::noinline]] void row_in_blocks(const DepthwiseRow& d) {
  for (int64_t x = 0; x < d.out_width; x += kAnyPixels) {
    for (int64_t channel = 0; channel < d.channels; channel += kLanes) {
      any_block<true>(d, x, channel, Part(int(smaller(kLanes, d.channels - channel))));
    }
  }
}

[[gnu::noinline]] void any_row(const DepthwiseRow& d, int64_t first_channel) {
  for (int64_t x = 0; x < d.out_width; x += kAnyPixels) {
    int64_t channel = first_channel;
    for (; kHasWideRows && channel + kLanes <= d.channels; channel += kLanes)
      any_block(d, x, channel, Whole{});
    for (; channel < d.channels; channel += kLanes) {
      any_block(d, x, channel, Part(int(smaller(kLanes, d.channels - channel))));
    }
  }
}

}  // namespace

void depthwise(const DepthwiseRow& d) {
  if (kHasWideRows && d.taps * d.row_count > kMaxChain) return row_in_blocks(d);
  if (d.dilation == 1) {
    if (d.taps == 3 && d.stride == 1) return unrolled_row<3, 1>(d);
    if (d.taps == 3 && d.stride == 2) return unrolled_row<3, 2>(d);
  }
  if (kHasWideRows && !kIsSpare && d.dilation == 1) {
    if (d.taps == 5 && d.stride == 1) return unrolled_row<5, 1>(d);
    if (d.taps == 5 && d.stride == 2) return unrolled_row<5, 2>(d);
    if (d.taps == 7 && d.stride == 1) return unrolled_row<7, 1>(d);
    if (!kIsSmallBuild && d.taps <= kMostLongTaps && d.stride <= 2)
      return d.stride == 1 ? long_row<1>(d) : long_row<2>(d);
  }
  any_row(d, 0);
}

}  // namespace lite::LITE_ISA
