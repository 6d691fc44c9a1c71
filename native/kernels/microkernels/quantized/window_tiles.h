// The tiles of an int8 convolution that reads its windows in the image.
#pragma once

#include "kernels/microkernels/quantized/tiles.h"

namespace lite::LITE_ISA {
namespace {

#ifdef LITE_WIDE_PAIRS
// A tile of fewer than `kRows` makes some of the next one's sums too.
template <class Method, int kRows>
[[gnu::noinline]] void window_tiles(const QuantizedGemm& p, Strip& strip, int64_t row,
                                    int64_t count, int height) {
  constexpr int kVectors = kMaxVectors, kStep = kPanel * Method::kRunBytes;
  const ImageWindows& image = *p.windows;
  const int64_t panel_bytes = p.runs * kStep, channels = image.channels;
  const uintptr_t ahead_step = strip.ahead_step;
  uintptr_t ahead = strip.ahead;
  for (const ImageWindow* own = image.windows + row; count; --count, own += height) {
    Words sums[kRows][kVectors];
    LITE_EACH_SUM sums[r][v] = Words{};
    uint32_t taps = image.kept_taps, common = ~0u;
    LITE_UNROLL for (int r = 0; r < kRows; ++r) taps |= own[r].inside, common &= own[r].inside;
    const uint32_t joined = image.joined_taps & common & common >> 1;
    while (taps) {
      const int tap = __builtin_ctz(taps), more = __builtin_ctz(~(joined >> tap));
      taps &= ~1u << (tap + more);
      const int64_t length = (1 + more) * channels;
      const char *ends[kRows], *b = strip.b + tap * channels * kPanel;
      // With no branch, which the loop below would leave the CPU no history to guess.
      const uintptr_t offset = image.tap_offsets[tap] - uintptr_t(image.padding);
      LITE_UNROLL for (int r = 0; r < kRows; ++r) {
        const uintptr_t is_inside = -uintptr_t(own[r].inside >> tap & 1);
        ends[r] = image.padding + length + ((own[r].origin + offset) & is_inside);
        asm("" : "+r"(ends[r]));  // So that one count serves all the rows.
      }
      for (int64_t at = -length; at; at += 4, b += kStep, ahead += ahead_step) {
        __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 2);
        add_part<Method>(sums, b, panel_bytes, 0, [&](int r) { return ends[r] + at; });
      }
    }
    LITE_EACH_SUM write(strip.c + own[r].row * p.c_stride + v * kLanes, sums[r][v]);
  }
  strip.ahead = ahead;
}

template <class Method>
[[maybe_unused]] void multiply_windows(const QuantizedGemm& p) {
  static_assert(kMaxRows == ImageWindows::kTileRows);
  auto any_tiles = [](const QuantizedGemm& p, Strip& strip, int64_t row, int64_t count, int height,
                      int) {
    height == kMaxRows ? window_tiles<Method, kMaxRows>(p, strip, row, count, height)
                       : window_tiles<Method, kMaxRows - 1>(p, strip, row, count, height);
  };
  run_strips(p, any_tiles, Method::kRunBytes);
}
#endif

}  // namespace
}  // namespace lite::LITE_ISA
