// Depthwise convolution, a vector of channels and several output pixels at a time. Each input
// pixel is loaded once a kernel row, and meets that row's weights in registers.
#include "kernels/microkernels/functions.h"
#include "kernels/microkernels/register_epilogue.h"
#include "runtime/tailoring.h"
#include "simd/lane_products.h"

namespace lite::LITE_ISA {
namespace {

constexpr int kPixels = 8;
// Of a long kernel row at a time. More would not stay in 16 registers beside the sums.
constexpr int kMostTaps = 4;
constexpr bool kHasWideRows = is_built(LITE_BUILT_KERNELS, "wide_depthwise");
// For the general window, which a build without wide rows seldom meets.
constexpr int kAnyPixels = kHasWideRows ? kPixels : 2;
// A small build for four lanes leaves a partial vector, which is rare, to the general window. With
// a stride, it treats every block as one at the edge.
constexpr bool kIsSparing = kIsSmallBuild && kLanes == 4;

LITE_INLINE const float* weights_of(const DepthwiseRow& d, int64_t channel) {
  return d.weights + uint64_t(channel) / kPanel * d.panel_stride + uint64_t(channel) % kPanel;
}

#ifdef LITE_LANE_PRODUCTS
// A block that meets no padding, in an order that an in-order core can keep up: a tap at a time, so
// that no sum waits for the last, and each column loaded a few products before its first.
template <int kTaps, int kStride>
LITE_INLINE void add_rows_in_order(Vec (&sums)[kPixels][1], const DepthwiseRow& d, int64_t first,
                                   const float* weights) {
  constexpr int kColumns = (kPixels - 1) * kStride + kTaps, kAhead = 4;
  int64_t offsets[kColumns], offset = first * int64_t(sizeof(float));
  LITE_UNROLL for (int64_t& own : offsets) own = offset, offset += d.pixel_stride * sizeof(float);
  asm volatile("" ::: "memory");
  for (const float *const *row = d.rows, *const *end = row + d.row_count; row != end;) {
    Words taps[kTaps], columns[kColumns];
    const float* in = *row;
    LITE_UNROLL for (int tap = 0; tap < kTaps; ++tap) {
      taps[tap] = Words(load(weights + tap * kPanel));
      keep_in_register(reinterpret_cast<Vec&>(taps[tap]));
    }
    // In the order of their first products.
    auto load_column = [&](int i) __attribute__((always_inline)) {
      const int column = i < kPixels * kStride ? i % kPixels * kStride + i / kPixels : i;
      if (i < kColumns) columns[column] = load_in_order(in, offsets[column]);
    };
    LITE_UNROLL for (int i = 0; i < kAhead; ++i) load_column(i);
    LITE_UNROLL for (int tap = 0; tap < kTaps; ++tap) {
      LITE_UNROLL for (int pixel = 0; pixel < kPixels; ++pixel) {
        add_product_in_order(sums[pixel][0], columns[pixel * kStride + tap], taps[tap]);
        load_column(tap * kPixels + pixel + kAhead);
      }
      if (tap + 2 != kTaps) continue;
      advance_in_order<sizeof *row>(row);
      advance_in_order<kTaps * kPanel * sizeof(float)>(weights);
    }
  }
}
#endif

// Bit i of `inside` says that input column i is not padding.
template <int kTaps, int kStride, bool kAtEdge, class Last>
LITE_INLINE void add_taps(Vec (&sums)[kPixels][1], const float* in, int64_t step,
                          const float* weights, uint32_t inside, Last lanes) {
  Vec taps[kTaps];
  LITE_UNROLL for (int tap = 0; tap < kTaps; ++tap) taps[tap] = load(weights + tap * kPanel);
  LITE_UNROLL for (int column = 0; column < (kPixels - 1) * kStride + kTaps; ++column) {
    if (column % kStride < kTaps && (!kAtEdge || __builtin_expect(inside >> column & 1, 1))) {
      Vec value = load(in, lanes);
      keep_in_register(value);
      LITE_UNROLL for (int pixel = 0; pixel < kPixels; ++pixel) {
        int tap = column - pixel * kStride;
        if (tap >= 0 && tap < kTaps) sums[pixel][0] = fma(value, taps[tap], sums[pixel][0]);
      }
    }
    advance(in, step);
  }
}

template <int kTaps, int kStride, bool kAtEdge, class Last>
LITE_INLINE void block(const DepthwiseRow& d, int64_t x, int64_t channel, int pixels,
                       uint32_t inside, Last lanes) {
  constexpr int kColumns = (kPixels - 1) * kStride + kTaps;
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
    if (kLanes > 4 && d.prefetch) {
      // The next block's new pixels lie in one piece, of which each vector fetches its share.
      const float* ahead = in - channel + kColumns * step + channel * kPixels * kStride;
      LITE_UNROLL for (int at = 0; at < kLanes * kPixels * kStride; at += kPanel)
          __builtin_prefetch(ahead + at, 0, 2);
    }
    constexpr int kFirst = kTaps > kMostTaps + 1 && kRegisters < 32 ? kMostTaps : kTaps;
    add_taps<kFirst, kStride, kAtEdge>(sums, in, step, weights, inside, lanes);
    if constexpr (kFirst < kTaps) {
      add_taps<kTaps - kFirst, kStride, kAtEdge>(
          sums, in + kFirst * step, step, weights + kFirst * kPanel, inside >> kFirst, lanes);
    }
  }
  store_with_epilogue(sums, d.epilogue, d.out, region);
}

void any_row(const DepthwiseRow& d, int64_t first_channel);

template <int kTaps, int kStride>
void unrolled_row(const DepthwiseRow& d) {
  constexpr int kColumns = (kPixels - 1) * kStride + kTaps;
  const int64_t whole = d.channels / kLanes * kLanes;
  for (int64_t x = 0; x < d.out_width; x += kPixels) {
    int64_t first = x * kStride - d.pad;
    int begin = int(smaller(larger(-first, 0), kColumns));
    int end = int(larger(smaller(d.width - first, kColumns), begin));
    int pixels = int(smaller(kPixels, d.out_width - x));
    uint32_t inside = (1u << end) - (1u << begin);
    int64_t channel = 0;
    if ((!kIsSparing || kStride == 1) && end - begin == kColumns && pixels == kPixels) {
      for (; channel < whole; channel += kLanes) {
        block<kTaps, kStride, false>(d, x, channel, pixels, inside, Whole{});
      }
    }
    for (; channel < whole; channel += kLanes) {
      block<kTaps, kStride, true>(d, x, channel, pixels, inside, Whole{});
    }
    if (!kIsSparing && channel < d.channels) {
      block<kTaps, kStride, true>(d, x, channel, pixels, inside, Part(int(d.channels - channel)));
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
      add_taps<kMostTaps, kStride, kAtEdge>(sums, in + tap * step, step, weights,
                                            uint32_t(inside >> tap), Whole{});
    }
    _Pragma("GCC unroll 1") for (; tap < d.taps; ++tap, weights += kPanel) {
      add_taps<1, kStride, kAtEdge>(sums, in + tap * step, step, weights, uint32_t(inside >> tap),
                                    Whole{});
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
  if (kHasWideRows && d.dilation == 1) {
    if (d.taps == 5 && d.stride == 1) return unrolled_row<5, 1>(d);
    if (d.taps == 5 && d.stride == 2) return unrolled_row<5, 2>(d);
    if (d.taps == 7 && d.stride == 1) return unrolled_row<7, 1>(d);
    if (!kIsSmallBuild && d.taps <= kMostLongTaps && d.stride <= 2)
      return d.stride == 1 ? long_row<1>(d) : long_row<2>(d);
  }
  any_row(d, 0);
}

}  // namespace lite::LITE_ISA
