// The products of a depthwise convolution, for a vector of channels and several output pixels. Each
// input pixel is loaded once a kernel row, and meets that row's weights in registers.
#pragma once

#include "kernels/microkernels/register_epilogue.h"

namespace lite::LITE_ISA {

constexpr int kPixels = 8;
// Of a long kernel row at a time. More would not stay in 16 registers beside the sums.
constexpr int kMostTaps = 4;

LITE_INLINE const float* weights_of(const DepthwiseRow& d, int64_t channel) {
  return d.weights + uint64_t(channel) / kPanel * d.panel_stride + uint64_t(channel) % kPanel;
}

constexpr uint32_t kAllColumns = ~0u;

// Bit i of `inside` says that input column i is not padding. Only those in `kChecked` can be.
template <int kTaps, int kStride, uint32_t kChecked, int kRows, class Last>
LITE_INLINE void add_taps(Vec (&sums)[kRows][1], const float* in, int64_t step,
                          const float* weights, uint32_t inside, Last lanes) {
  Vec taps[kTaps];
  LITE_UNROLL for (int tap = 0; tap < kTaps; ++tap) taps[tap] = load(weights + tap * kPanel);
  LITE_UNROLL for (int column = 0; column < (kRows - 1) * kStride + kTaps; ++column) {
    if (column % kStride < kTaps &&
        (!(kChecked >> column & 1) || __builtin_expect(inside >> column & 1, 1))) {
      Vec value = load(in, lanes);
      keep_in_register(value);
      LITE_UNROLL for (int pixel = 0; pixel < kRows; ++pixel) {
        int tap = column - pixel * kStride;
        if (tap >= 0 && tap < kTaps) sums[pixel][0] = fma(value, taps[tap], sums[pixel][0]);
      }
    }
    advance(in, step);
  }
}

template <int kTaps, int kStride, uint32_t kChecked, int kRows, class Last>
LITE_INLINE void add_kernel_row(Vec (&sums)[kRows][1], const float* in, int64_t step,
                                const float* weights, uint32_t inside, Last lanes) {
  constexpr int kFirst = kTaps > kMostTaps + 1 && kRegisters < 32 ? kMostTaps : kTaps;
  add_taps<kFirst, kStride, kChecked>(sums, in, step, weights, inside, lanes);
  if constexpr (kFirst < kTaps) {
    add_taps<kTaps - kFirst, kStride, (kChecked >> kFirst)>(
        sums, in + kFirst * step, step, weights + kFirst * kPanel, inside >> kFirst, lanes);
  }
}

// The bits of the columns from `first` on that lie in the image.
LITE_INLINE uint32_t columns_inside(int64_t first, int columns, int64_t width) {
  const int64_t begin = smaller(larger(-first, 0), columns);
  return (1u << larger(smaller(width - first, columns), begin)) - (1u << begin);
}

}  // namespace lite::LITE_ISA
