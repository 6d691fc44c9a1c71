// Two rows of a depthwise convolution at once, where there are 32 registers. They share their
// inputs. On an in-order ARM core each load takes the place of a product, and with AVX-512 a lone
// row waits for the L2 cache.
#include "kernels/microkernels/conv/depthwise_full_blocks.h"
#include "kernels/microkernels/functions.h"
#include "simd/lane_products.h"

namespace lite::LITE_ISA {

#ifdef LITE_LANE_PRODUCTS
namespace {

// Where the columns of a block lie. At an edge, those within half a kernel row of its ends may be
// padding. A mask then clears the row's address, and the offset is the address of some zeros.
template <int kTaps, int kWidth, bool kAtEdge>
struct Columns {
  static constexpr int kCount = kWidth + kTaps - 1, kMasks = kAtEdge ? kTaps / 2 * 2 : 0;
  // Or -1 if it has none.
  static constexpr int mask_of(int column) {
    return column < kMasks / 2            ? column
           : column < kCount - kMasks / 2 ? -1
                                          : column - kCount + kMasks;
  }

  LITE_INLINE Columns(const DepthwiseRow& d, int64_t x) {
    static constexpr Vec kZeros{};
    LITE_UNROLL for (int i = 0; i < kCount; ++i) {
      offsets[i] = (x - d.pad + i) * d.pixel_stride * int64_t(sizeof(float));
      if (mask_of(i) < 0) continue;
      masks[mask_of(i)] = -uintptr_t(uint64_t(x - d.pad + i) < uint64_t(d.width));
      if (!masks[mask_of(i)]) offsets[i] = int64_t(&kZeros);
    }
  }
  LITE_INLINE void next_vector() {
    LITE_UNROLL for (int i = 0; i < kCount; ++i) {
      offsets[i] += mask_of(i) < 0 ? sizeof(Vec) : sizeof(Vec) & masks[mask_of(i)];
    }
  }

  int64_t offsets[kCount];
  uintptr_t masks[kMasks + 1];
};

// A kernel row meets the inputs in hand for the upper row. The next inputs then take their places,
// and it meets those for the lower row. Each sum has the order of a lone row's.
template <int kTaps, int kWidth, bool kAtEdge>
LITE_INLINE void add_rows(Vec (&sums)[2][kWidth][1], const DepthwiseRow& d,
                          const Columns<kTaps, kWidth, kAtEdge>& places, int64_t channel) {
  using Places = Columns<kTaps, kWidth, kAtEdge>;
  const float *const *const end = d.rows + kTaps + 1, *weights = weights_of(d, channel),
                            *in = *d.rows, *masked[Places::kMasks + 1];
  int64_t row = -kTaps * int64_t(sizeof in);
  Words taps[kTaps], columns[Places::kCount];
  auto mask = [&](int i) __attribute__((always_inline)) {
    asm volatile("and %0, %1, %2" : "=r"(masked[i]) : "r"(in), "r"(places.masks[i]));
  };
  auto load_column = [&](int i) __attribute__((always_inline)) {
    const int own = Places::mask_of(i);
    columns[i] = load_in_order(own < 0 ? in : masked[own], places.offsets[i]);
  };
  auto load_tap = [&](int tap) __attribute__((always_inline)) {
    taps[tap] = load_in_order(*reinterpret_cast<const Vec*>(weights + tap * kPanel));
  };
  auto multiply = [&](int lower, int tap, int pixel) __attribute__((always_inline)) {
    add_product_in_order(sums[lower][pixel][0], columns[pixel + tap], taps[tap]);
  };
  auto end_row = [&]() __attribute__((always_inline)) {
    LITE_UNROLL for (int pixel = 0; pixel < kWidth; ++pixel) multiply(1, kTaps - 1, pixel);
  };
  asm volatile("" ::: "memory");
  load_tap(0);
  LITE_UNROLL for (int i = 0; i < Places::kMasks; ++i) mask(i);
  LITE_UNROLL for (int i = 0; i < Places::kCount; ++i) load_column(i);
  for (;;) {
    LITE_UNROLL for (int tap = 0; tap < kTaps; ++tap) {
      LITE_UNROLL for (int pixel = 0; pixel < kWidth; ++pixel) {
        if (pixel == 0 && tap + 1 < kTaps) load_tap(tap + 1);
        if (tap == 0 && pixel == 1)
          asm volatile("ldr %0, [%1, %2]" : "=r"(in) : "r"(end), "r"(row));
        multiply(0, tap, pixel);
        if (tap == 1 && pixel < Places::kMasks) mask(pixel);
        // A column is replaced after its last product, but not before its address is here.
        if (tap + 1 == kTaps) load_column(pixel + tap);
        if (tap + 2 == kTaps && pixel + kTaps > kWidth) load_column(pixel + kTaps - kWidth - 1);
      }
    }
    LITE_UNROLL for (int i = 0; i < (kTaps - 1) * kWidth; ++i) {
      multiply(1, i / kWidth, i % kWidth);
      if (i == 1) advance_in_order<sizeof in>(row);
      if (i == kWidth) advance_in_order<kTaps * kPanel * sizeof(float)>(weights);
    }
    if (!row) return end_row();
    load_tap(0);
    end_row();
  }
}

template <int kTaps, int kWidth, bool kAtEdge>
[[gnu::noinline]] void paired_block(const DepthwiseRow& d, int64_t row_stride, int64_t x) {
  const int64_t step = d.pixel_stride;
  Columns<kTaps, kWidth, kAtEdge> places(d, x);
  for (int64_t channel = 0; channel < d.channels; channel += kLanes, places.next_vector()) {
    Region<1, Whole> region{channel, x * step + channel, step, kWidth, {}};
    Vec sums[2][kWidth][1];
    LITE_UNROLL for (auto& row : sums) start_from_bias(row, d.epilogue, region);
    add_rows(sums, d, places, channel);
    LITE_UNROLL for (auto& row : sums) {
      store_with_epilogue(row, d.epilogue, d.out, region);
      region.offset += row_stride;
    }
  }
}

}  // namespace

// Blocks of seven pixels, which suit the usual widths, cover the edges and all of a 5x5 row. The
// last moves back until it is full.
bool depthwise_pair(const DepthwiseRow& d, int64_t row_stride) {
  constexpr int kNarrow = kPixels - 1;
  const int64_t overhang = d.out_width - 1 + d.taps - d.pad - d.width;
  if ((d.taps != 3 && d.taps != 5) || d.out_width < kNarrow || d.channels % kLanes ||
      larger(d.pad, overhang) > d.taps / 2)
    return false;
  const auto narrow = d.taps == 3 ? paired_block<3, kNarrow, true> : paired_block<5, kNarrow, true>;
  for (int64_t x = 0; x < d.out_width;) {
    const int64_t left = d.out_width - x;
    // A wide block must save some of the work that the last would repeat, or meet many others.
    if (d.taps == 3 && x && left > kPixels &&
        (left % kNarrow || left >= kPixels * kNarrow + kNarrow)) {
      paired_block<3, kPixels, false>(d, row_stride, x);
      x += kPixels;
    } else {
      narrow(d, row_stride, smaller(x, d.out_width - kNarrow));
      x += kNarrow;
    }
  }
  return true;
}
#elif defined(LITE_ISA_avx512)
template <int kTaps>
LITE_INLINE bool cover_both(const DepthwiseRow& d, int64_t row_stride) {
  return cover_with_full_blocks(d, full_block<kTaps, 1, kPixels, 2>,
                                full_block<kTaps, 1, kPixels - 1, 2>, row_stride);
}

bool depthwise_pair(const DepthwiseRow& d, int64_t row_stride) {
  return d.taps == 3 ? cover_both<3>(d, row_stride) : d.taps == 5 && cover_both<5>(d, row_stride);
}
#else
bool depthwise_pair(const DepthwiseRow&, int64_t) { return false; }
#endif

}  // namespace lite::LITE_ISA
