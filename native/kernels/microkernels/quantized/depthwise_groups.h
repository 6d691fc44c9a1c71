// 3x3 depthwise convolution of quantized values, a group of channels at a time.
#pragma once

#include "kernels/microkernels/quantized/depthwise_in_order.h"
#include "kernels/microkernels/quantized/depthwise_windows.h"

#ifdef LITE_BYTE_SCALING

namespace lite::LITE_ISA {
namespace {

// With AVX-512, half a group's channels fill a vector by taking two rows at once.
constexpr bool kHasHalfGroups = kLanes == kPanel;
constexpr int kHalfGroup = kGroupLanes / 2;

// Calls `finish` with the sums of each pixel of a row. `read_row(r, at)` gives a kernel row's
// bytes.
template <int kStride, class ReadRow, class Finish>
LITE_INLINE void slide(const QuantizedDepthwiseRows& d, const Group& group, GroupWindow& window,
                       const Sums& starts, const ReadRow& read_row, const Finish& finish) {
  const uint8_t padding = uint8_t(d.requantization.zero_point);
  const int64_t channels = d.channels, row_bytes = d.width * channels;
  const int64_t pixels = group.pixels;
  int64_t left = pixels + 3 - kStride;
  int64_t at = (group.x * kStride - d.pad + 1 - kStride) * channels + group.channel;
  auto next_column = [&]() __attribute__((always_inline)) {
    Column column;
    if (__builtin_expect(uint64_t(at) < uint64_t(row_bytes), true)) {
      LITE_UNROLL for (int r = 0; r < 3; ++r) column.rows[r] = read_row(r, at);
    } else {
      LITE_UNROLL for (Bytes& row : column.rows) row = Bytes{} + padding;
    }
    at += channels;
    return column;
  };
  // The first steps only open sums.
  auto step = [&](Sums& ending, Sums& middle, Sums& starting) __attribute__((always_inline)) {
    if (kStride == 2) window.pass(next_column(), ending);
    window.take<kStride == 1>(next_column(), ending, middle, starting, starts);
    if (__builtin_expect(left <= pixels, true)) finish(ending);
    return --left != 0;
  };
  Sums a{}, b{}, c{};
  if constexpr (GroupWindow::kMovesSums) {
    while (step(a, b, c)) {
      LITE_EACH_VECTOR a[v] = kStride == 1 ? b[v] : c[v], b[v] = c[v];
      asm("");  // Or GCC takes the two loops for one, and unrolls that.
    }
  } else if constexpr (kStride == 1) {
    while (step(a, b, c) && step(b, c, a) && step(c, a, b)) continue;
  } else {
    while (step(a, b, c) && step(c, b, a)) continue;
  }
}

LITE_INLINE bool suits_groups(const QuantizedDepthwiseRows& d) {
  return d.taps == 3 && d.row_count == 3 && d.dilation == 1 && d.stride <= 2 && !d.zero_points &&
         d.channels >= (kHasHalfGroups ? kHalfGroup : kGroupLanes);
}

LITE_INLINE const char* weights_of(const QuantizedDepthwiseRows& d, uint64_t channel) {
  return d.weights + channel / kPanel * kPanelBytes + channel % kPanel * 4;
}

#ifdef LITE_WIDE_PAIRS
template <int kStride, bool kIsPaired>
[[gnu::noinline]] void slide_to_bytes(const QuantizedDepthwiseRows& d, const Group& group,
                                      const char* panels, const GroupScaling& scaling) {
  GroupWindow window(panels);
  const int64_t stride = d.requantization.stride;
  for (int64_t y = 0; y < d.out_rows; y += 1 + kIsPaired) {
    // A last row that has no other is made twice.
    const bool has_lower = kIsPaired && y + 1 < d.out_rows;
    const uint8_t *const *upper = d.rows + 3 * y, *const *lower = upper + 3 * has_lower;
    const uint8_t* const rows[] = {upper[0], upper[1], upper[2], lower[0], lower[1], lower[2]};
    [[maybe_unused]] const int64_t down = has_lower * d.out_width * stride;
    uint8_t* out = static_cast<uint8_t*>(d.requantization.out) +
                   (y * d.out_width + group.x) * stride + group.channel;
    auto read_row = [&](int r, int64_t at) __attribute__((always_inline)) {
#ifdef LITE_ISA_avx512
      if constexpr (kIsPaired) {
        return Bytes(_mm512_inserti32x8(_mm512_castsi256_si512(read<__m256i>(rows[r] + at)),
                                        read<__m256i>(rows[3 + r] + at), 1));
      }
#endif
      return read<Bytes>(rows[r] + at);
    };
    auto finish = [&](const Sums& sums) __attribute__((always_inline)) {
      const Bytes bytes = GroupWindow::scale(sums, scaling);
#ifdef LITE_ISA_avx512
      if constexpr (kIsPaired) {
        write(out, read<__m256i>(&bytes));
        write(out + down, _mm512_extracti32x8_epi32(__m512i(bytes), 1));
      }
#endif
      if constexpr (!kIsPaired) write(out, bytes);
      out += stride;
    };
    slide<kStride>(d, group, window, scaling.starts, read_row, finish);
  }
}
#endif

// Makes a group or half of one, from `first` on, and returns the count of its new channels. That
// is 0 if they need the general way. The last group steps back over channels that are already made.
[[gnu::noinline]] int64_t group_to_bytes(const QuantizedDepthwiseRows& d, const Requantization& job,
                                         int64_t x, int64_t pixels, int64_t first) {
  const bool is_paired =
      kHasHalfGroups && (d.channels - first <= kHalfGroup || d.channels < kGroupLanes);
  const int64_t lanes = is_paired ? kHalfGroup : kGroupLanes;
  const Group group{x, pixels, smaller(first, d.channels - lanes)};
  if (group.channel % 4) return 0;
  GroupScaling scaling;
  scaling.read(job, group.channel, [&](const float* from, Vec(&to)[kGroupVectors]) {
    Vec own[kGroupVectors];
    LITE_EACH_VECTOR own[v] = load(from + (v * kLanes & (lanes - 1)));
    GroupWindow::read_all(kHasHalfGroups ? reinterpret_cast<const float*>(own) : from, to);
  });
  if (!GroupWindow::prepare(scaling)) return 0;
  const char* panels = weights_of(d, group.channel);
  alignas(64) char moved[kGroupLanes / kPanel * kPanelBytes];
  if (is_paired || group.channel % kPanel) {
    _Pragma("GCC unroll 1") for (uint64_t lane = 0; lane < kGroupLanes; lane += 4) {
      const char* from = weights_of(d, group.channel + (lane & (lanes - 1)));
      char* to = moved + lane / kPanel * kPanelBytes + lane % kPanel * 4;
      LITE_UNROLL for (int at = 0; at < kPanelBytes; at += kColumnBytes) {
        __builtin_memcpy(to + at, from + at, 16);
      }
    }
    panels = moved;
  }
#ifdef LITE_WIDE_PAIRS
  const auto whole = d.stride == 1 ? slide_to_bytes<1, false> : slide_to_bytes<2, false>;
  const auto half =
      d.stride == 1 ? slide_to_bytes<1, kHasHalfGroups> : slide_to_bytes<2, kHasHalfGroups>;
  (is_paired ? half : whole)(d, group, panels, scaling);
#else
  const auto offset = d.stride == 1 ? slide_in_order<1, true> : slide_in_order<2, true>;
  const auto other = d.stride == 1 ? slide_in_order<1, false> : slide_in_order<2, false>;
  (scaling.is_offset ? offset : other)(d, group, panels, scaling);
#endif
  return group.channel + lanes - first;
}

// Of the first row.
[[gnu::noinline]] void group_to_sums(const QuantizedDepthwiseRows& d, const Group& group,
                                     Words* out) {
  GroupWindow window(weights_of(d, group.channel));
  const uint8_t* const rows[] = {d.rows[0], d.rows[1], d.rows[2]};
  auto read_row = [&](int r, int64_t at)
                      __attribute__((always_inline)) { return read<Bytes>(rows[r] + at); };
  auto finish = [&](const Sums& sums) __attribute__((always_inline)) {
    GroupWindow::write_all(out, sums);
    out += kGroupVectors;
  };
  static constexpr Sums kZeros = {};
  d.stride == 1 ? slide<1>(d, group, window, kZeros, read_row, finish)
                : slide<2>(d, group, window, kZeros, read_row, finish);
}

#undef LITE_EACH_VECTOR

}  // namespace
}  // namespace lite::LITE_ISA

#endif
