// Two rows of a depthwise convolution at once, where there are 32 registers. They share their
// inputs. On an in-order ARM core each load takes the place of a product, and with AVX-512 a lone
// row waits for the L2 cache.
#include "kernels/microkernels/conv/depthwise_full_blocks.h"
#include "kernels/microkernels/functions.h"
#include "simd/lane_products.h"

namespace lite::LITE_ISA {

#ifdef LITE_LANE_PRODUCTS
namespace {

constexpr int kTaps = 3, kColumns = kPixels + kTaps - 1;

// A kernel row meets the inputs in hand for the upper row. The next inputs then take their places,
// and it meets those for the lower row. Each sum has the order of a lone row's.
LITE_INLINE void add_rows(Vec (&sums)[2][kPixels][1], const DepthwiseRow& d,
                          const int64_t (&offsets)[kColumns], int64_t channel) {
  const float *const *const end = d.rows + kTaps + 1, *weights = weights_of(d, channel), *in;
  int64_t row = -kTaps * int64_t(sizeof in);
  Words taps[kTaps], columns[kColumns];
  auto load_tap = [&](int tap) __attribute__((always_inline)) {
    taps[tap] = load_in_order(*reinterpret_cast<const Vec*>(weights + tap * kPanel));
  };
  auto multiply = [&](int lower, int tap, int pixel) __attribute__((always_inline)) {
    add_product_in_order(sums[lower][pixel][0], columns[pixel + tap], taps[tap]);
  };
  auto end_row = [&]() __attribute__((always_inline)) {
    LITE_UNROLL for (int pixel = 0; pixel < kPixels; ++pixel) multiply(1, kTaps - 1, pixel);
  };
  asm volatile("" ::: "memory");
  load_tap(0);
  LITE_UNROLL for (int i = 0; i < kColumns; ++i) columns[i] = load_in_order(*d.rows, offsets[i]);
  for (;;) {
    LITE_UNROLL for (int i = 0; i < kTaps * kPixels; ++i) {
      const int tap = i / kPixels, pixel = i % kPixels;
      if (pixel == 0 && tap + 1 < kTaps) load_tap(tap + 1);
      if (i == 1) asm volatile("ldr %0, [%1, %2]" : "=r"(in) : "r"(end), "r"(row));
      multiply(0, tap, pixel);
      // A column is replaced after its last product, the first not before its address is here.
      const int done = tap + 1 == kTaps   ? pixel + tap
                       : i == kPixels - 1 ? 0
                       : i == kPixels + 1 ? 1
                                          : -1;
      if (done >= 0) columns[done] = load_in_order(in, offsets[done]);
    }
    LITE_UNROLL for (int i = 0; i < (kTaps - 1) * kPixels; ++i) {
      multiply(1, i / kPixels, i % kPixels);
      if (i == 1) advance_in_order<sizeof in>(row);
      if (i == kPixels) advance_in_order<kTaps * kPanel * sizeof(float)>(weights);
    }
    if (!row) return end_row();
    load_tap(0);
    end_row();
  }
}

[[gnu::noinline]] void lone_pixel(const DepthwiseRow& d, int lower, int64_t row_stride, int64_t x) {
  const uint32_t inside = columns_inside(x - d.pad, kTaps, d.width);
  for (int64_t channel = 0; channel < d.channels; channel += kLanes) {
    const Region<1, Whole> region{
        channel, lower * row_stride + x * d.pixel_stride + channel, 0, 1, {}};
    Vec sums[1][1];
    start_from_bias(sums, d.epilogue, region);
    LITE_UNROLL for (int row = 0; row < kTaps; ++row) {
      add_taps<kTaps, 1, kAllColumns>(
          sums, d.rows[lower + row] + (x - d.pad) * d.pixel_stride + channel, d.pixel_stride,
          weights_of(d, channel) + row * kTaps * kPanel, inside, Whole{});
    }
    store_with_epilogue(sums, d.epilogue, d.out, region);
  }
}

[[gnu::noinline]] void paired_block(const DepthwiseRow& d, int64_t row_stride, int64_t x) {
  const int64_t step = d.pixel_stride;
  int64_t offsets[kColumns];
  LITE_UNROLL for (int i = 0; i < kColumns; ++i) offsets[i] =
      (x - d.pad + i) * step * int64_t(sizeof(float));
  for (int64_t channel = 0; channel < d.channels; channel += kLanes) {
    Region<1, Whole> region{channel, x * step + channel, step, kPixels, {}};
    Vec sums[2][kPixels][1];
    LITE_UNROLL for (auto& row : sums) start_from_bias(row, d.epilogue, region);
    add_rows(sums, d, offsets, channel);
    LITE_UNROLL for (auto& row : sums) {
      store_with_epilogue(row, d.epilogue, d.out, region);
      region.offset += row_stride;
    }
    LITE_UNROLL for (int64_t& offset : offsets) offset += sizeof(Vec);
  }
}

}  // namespace

// Blocks cover the pixels that meet no padding. The last moves back until it is full.
bool depthwise_pair(const DepthwiseRow& d, int64_t row_stride) {
  const int64_t begin = larger(d.pad, 0), end = smaller(d.out_width, d.width + d.pad - kTaps + 1);
  if (d.taps != kTaps || end - begin < kPixels || d.channels % kLanes) return false;
  for (int64_t x = 0; x < d.out_width;) {
    if (x < begin || x >= end) {
      for (int lower = 0; lower < 2; ++lower) lone_pixel(d, lower, row_stride, x);
      ++x;
    } else {
      paired_block(d, row_stride, smaller(x, end - kPixels));
      x = smaller(x + kPixels, end);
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
