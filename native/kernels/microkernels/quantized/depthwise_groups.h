// 3x3 depthwise convolution of a whole vector of bytes, which is a group of four vectors of sums.
// Shuffles of whole vectors join the taps in far fewer instructions than widening each does.
//
// A window slides along the row. Each column that it takes ends one pixel's sums, and adds to
// those that are still open.
#pragma once

#include "kernels/microkernels/math.h"
#include "kernels/microkernels/quantized/byte_scaling.h"
#include "kernels/microkernels/quantized/requantize.h"

#ifdef LITE_BYTE_SCALING

namespace lite::LITE_ISA {
namespace {

using Sums = Words[kGroupVectors];
using GroupScaling = ByteScaling<kGroupVectors>;
struct Column {
  Bytes rows[3];
};

#define LITE_EACH_VECTOR LITE_UNROLL for (int v = 0; v < kGroupVectors; ++v)

// A panel has a run of four rows for each channel, for each of the kernel's columns in turn.
constexpr int kColumnBytes = 4 * kPanel, kPanelBytes = 3 * kColumnBytes;

// For windows whose vectors have the channels that `to_bytes` puts in order.
struct ScalesByConverting {
  static LITE_INLINE bool prepare(GroupScaling& scaling) {
    return scaling.stays_in_range() && (scaling.try_offset(9), true);
  }
  static LITE_INLINE Bytes scale(const Sums& sums, const GroupScaling& scaling) {
    Sums x[1] = {{sums[0], sums[1], sums[2], sums[3]}};
    scaling.round(x);
    return to_bytes(x[0][0], x[0][1], x[0][2], x[0][3]);
  }
};

#ifdef LITE_ISA_avx2

// Multiplies pairs of shorts: the top and bottom rows of a column, and the middle row of two
// columns. So nine taps take five products. Vector v has channels 4v to 4v + 3 of each half.
class GroupWindow : public ScalesByConverting {
 public:
  static constexpr int kParts = 2;
  static constexpr bool kMovesSums = true;

  LITE_INLINE explicit GroupWindow(const char* panels) {
    LITE_EACH_VECTOR {
      Words middle[3];
      LITE_UNROLL for (int i = 0; i < 3; ++i) {
        const char* from = panels + i * kColumnBytes + 16 * v;
        const Words run = halves(from, from + kPanelBytes);
        outer_[i][v] = signed_pair(run, 0), middle[i] = signed_pair(run, 1);
      }
      opening_[v] = middle[0] << 16, closing_[v] = (middle[1] & 0xffff) | middle[2] << 16;
    }
  }

  static LITE_INLINE void read_all(const float* from, Vec (&to)[kGroupVectors]) {
    LITE_EACH_VECTOR to[v] = Vec(halves(from + 4 * v, from + 4 * v + kPanel));
  }
  static LITE_INLINE void write_all(Words* to, const Sums& sums) {
    LITE_EACH_VECTOR {
      auto quarters = reinterpret_cast<__m128i*>(to) + v;
      _mm256_storeu2_m128i(quarters + kGroupVectors, quarters, __m256i(sums[v]));
    }
  }

  // With a stride of 2, a column that only the middle of the kernel meets.
  LITE_INLINE void pass(const Column& column, Sums& open) {
    LITE_EACH_VECTOR open[v] =
        add_pairs(open[v], pairs(column.rows[0], column.rows[2], v), outer_[1][v]);
    before_ = column.rows[1];
  }
  template <bool kHasMiddle>
  LITE_INLINE void take(const Column& column, Sums& ending, Sums& middle, Sums& starting,
                        const Sums& starts) {
    LITE_EACH_VECTOR {
      const Words outer = pairs(column.rows[0], column.rows[2], v);
      const Words inner = pairs(before_, column.rows[1], v);
      ending[v] = add_pairs(add_pairs(ending[v], outer, outer_[2][v]), inner, closing_[v]);
      if (kHasMiddle) middle[v] = add_pairs(middle[v], outer, outer_[1][v]);
      starting[v] = add_pairs(add_pairs(starts[v], outer, outer_[0][v]), inner, opening_[v]);
    }
    before_ = column.rows[1];
  }

 private:
  static LITE_INLINE Words halves(const void* low, const void* high) {
    return Words(
        _mm256_loadu2_m128i(static_cast<const __m128i*>(high), static_cast<const __m128i*>(low)));
  }
  static LITE_INLINE Words pairs(Bytes a, Bytes b, int v) {
    const __m256i bytes = v < 2 ? _mm256_unpacklo_epi8(__m256i(a), __m256i(b))
                                : _mm256_unpackhi_epi8(__m256i(a), __m256i(b));
    return Words(v % 2 ? _mm256_unpackhi_epi8(bytes, __m256i{})
                       : _mm256_unpacklo_epi8(bytes, __m256i{}));
  }

  Sums outer_[3], opening_, closing_;
  Bytes before_{};
};

#elif defined(LITE_ISA_avx512)

// Joins a column's three rows into words for `vpdpbusd`, whose spare byte meets a weight of zero.
// Vector v has channels 4v to 4v + 3 of each panel.
class GroupWindow : public ScalesByConverting {
 public:
  static constexpr int kParts = 1;
  static constexpr bool kMovesSums = true;

  LITE_INLINE explicit GroupWindow(const char* panels) {
    LITE_UNROLL for (int i = 0; i < 3; ++i) {
      LITE_EACH_VECTOR taps_[i][v] = read<Vec>(panels + v * kPanelBytes + i * kColumnBytes);
      swap_quarters(taps_[i]);
    }
  }

  static LITE_INLINE void read_all(const float* from, Vec (&to)[kGroupVectors]) {
    LITE_EACH_VECTOR to[v] = load(from + v * kLanes);
    swap_quarters(to);
  }
  static LITE_INLINE void write_all(Words* to, const Sums& sums) {
    Vec rows[kGroupVectors];
    LITE_EACH_VECTOR rows[v] = Vec(sums[v]);
    swap_quarters(rows);
    LITE_EACH_VECTOR to[v] = Words(rows[v]);
  }

  // With a stride of 2, a column that only the middle of the kernel meets.
  LITE_INLINE void pass(const Column& column, Sums& open) const {
    LITE_EACH_VECTOR open[v] = add_quads(open[v], join(column, v), Words(taps_[1][v]));
  }
  template <bool kHasMiddle>
  LITE_INLINE void take(const Column& column, Sums& ending, Sums& middle, Sums& starting,
                        const Sums& starts) const {
    LITE_EACH_VECTOR {
      const Words words = join(column, v);
      ending[v] = add_quads(ending[v], words, Words(taps_[2][v]));
      if (kHasMiddle) middle[v] = add_quads(middle[v], words, Words(taps_[1][v]));
      starting[v] = add_quads(starts[v], words, Words(taps_[0][v]));
    }
  }

 private:
  // Quarter i of vector j with quarter j of vector i.
  static LITE_INLINE void swap_quarters(Vec (&x)[kGroupVectors]) {
    const Vec a = shuffle<Blocks<8, false> >(x[0], x[2]), c = shuffle<Blocks<8, true> >(x[0], x[2]);
    const Vec b = shuffle<Blocks<8, false> >(x[1], x[3]), d = shuffle<Blocks<8, true> >(x[1], x[3]);
    x[0] = shuffle<Blocks<4, false> >(a, b), x[1] = shuffle<Blocks<4, true> >(a, b);
    x[2] = shuffle<Blocks<4, false> >(c, d), x[3] = shuffle<Blocks<4, true> >(c, d);
  }
  static LITE_INLINE Words join(const Column& column, int v) {
    auto pairs = [&](int first, int second) __attribute__((always_inline)) {
      const __m512i a = __m512i(column.rows[first]), b = __m512i(column.rows[second]);
      return v < 2 ? _mm512_unpacklo_epi8(a, b) : _mm512_unpackhi_epi8(a, b);
    };
    return Words(v % 2 ? _mm512_unpackhi_epi16(pairs(0, 1), pairs(2, 2))
                       : _mm512_unpacklo_epi16(pairs(0, 1), pairs(2, 2)));
  }

  Vec taps_[3][kGroupVectors];
};

#else

// Joins a column's three rows into words for `sdot`. A word's spare byte meets a weight of zero,
// so it may hold a neighbouring channel, and six shuffles do. Vector v has every fourth channel
// from v on.
class GroupWindow {
 public:
  static constexpr int kParts = 1;
  // A move costs as much as a product, so sums keep their registers and take each role in turn.
  static constexpr bool kMovesSums = false;

  LITE_INLINE explicit GroupWindow(const char* panel) {
    LITE_UNROLL for (int i = 0; i < 3; ++i) {
      Vec runs[kGroupVectors];
      read_all(reinterpret_cast<const float*>(panel + i * kColumnBytes), runs);
      LITE_EACH_VECTOR {
        constexpr uint8x16_t kSwapped{0, 1, 3, 2, 4, 5, 7, 6, 8, 9, 11, 10, 12, 13, 15, 14};
        taps_[i][v] = v % 2 ? Words(vqtbl1q_u8(uint8x16_t(runs[v]), kSwapped)) : Words(runs[v]);
      }
    }
  }

  static LITE_INLINE void read_all(const float* from, Vec (&to)[kGroupVectors]) {
    const float32x4x4_t all = vld4q_f32(from);
    LITE_EACH_VECTOR to[v] = all.val[v];
  }
  static LITE_INLINE void write_all(Words* to, const Sums& sums) {
    Vec rows[kGroupVectors];
    LITE_EACH_VECTOR rows[v] = Vec(sums[v]);
    transpose(rows);
    LITE_EACH_VECTOR to[v] = Words(rows[v]);
  }

  // Conversions and saturating narrowings are slow. So a sum starts from the bits of `kRounder`,
  // which makes it that float plus itself, and adding the same rounds the result. That is exact
  // for sums under 2^22 and results under 2^15, and this returns whether all are.
  static LITE_INLINE bool prepare(GroupScaling& scaling) {
    Bits fits = ~Bits{};
    LITE_EACH_VECTOR {
      const Vec largest = abs(to_floats(scaling.starts[v])) + 9 * 128 * 128;
      fits &= fma(largest, abs(scaling.scales[v]) + 0x1p-7f, abs(scaling.biases[v])) < 32760;
      scaling.starts[v] += Words(splat(kRounder));
    }
    return all(fits);
  }
  static LITE_INLINE Bytes scale(const Sums& sums, const GroupScaling& scaling) {
    const Words rounder = Words(splat(kRounder));
    Words x[kGroupVectors], y[kGroupVectors], scales[kGroupVectors];
    LITE_EACH_VECTOR {
      y[v] = load_in_order(scaling.biases[v]);
      x[v] = subtract_in_order(sums[v], rounder);
    }
    LITE_UNROLL for (int v = 0; v < kGroupVectors + 2; ++v) {
      if (v >= 2) add_product_in_order(y[v - 2], x[v - 2], scales[v - 2]);
      if (v < kGroupVectors) scales[v] = load_in_order(scaling.scales[v]);
    }
    LITE_EACH_VECTOR x[v] = add_in_order(y[v], rounder);
    const int16x8_t even = vtrn1q_s16(int16x8_t(x[0]), int16x8_t(x[2]));
    const int16x8_t odd = vtrn1q_s16(int16x8_t(x[1]), int16x8_t(x[3]));
    const uint8x8_t bytes[] = {vqmovun_s16(even), vqmovun_s16(odd)};
    return Bytes(vzip1q_u8(vcombine_u8(bytes[0], uint8x8_t{}), vcombine_u8(bytes[1], uint8x8_t{})));
  }

  // With a stride of 2, a column that only the middle of the kernel meets.
  LITE_INLINE void pass(const Column& column, Sums& open) const {
    Sums words;
    join(column, words), add(open, words, 1);
  }
  template <bool kHasMiddle>
  LITE_INLINE void take(const Column& column, Sums& ending, Sums& middle, Sums& starting,
                        const Sums& starts) const {
    Sums words;
    LITE_EACH_VECTOR starting[v] = load_in_order(starts[v]);
    join(column, words), add(ending, words, 2);
    if (kHasMiddle) add(middle, words, 1);
    add(starting, words, 0);
  }

 private:
  static LITE_INLINE void join(const Column& column, Sums& words) {
    uint8x16_t x[3];
    LITE_UNROLL for (int r = 0; r < 3; ++r) x[r] = uint8x16_t(column.rows[r] ^ kQuadInputShift);
    const uint16x8_t pairs[] = {uint16x8_t(vtrn1q_u8(x[0], x[1])),
                                uint16x8_t(vtrn2q_u8(x[0], x[1]))};
    LITE_EACH_VECTOR {
      words[v] = Words(v < 2 ? vtrn1q_u16(pairs[v % 2], uint16x8_t(x[2]))
                             : vtrn2q_u16(pairs[v % 2], uint16x8_t(x[2])));
    }
  }
  LITE_INLINE void add(Sums& sums, const Sums& words, int column) const {
    LITE_EACH_VECTOR add_quads_in_order(sums[v], words[v], taps_[column][v]);
  }

  Sums taps_[3];
};

#endif

// Some pixels of each row, from one channel on.
struct Group {
  int64_t x, pixels, channel;
};

// With AVX-512, half a group's channels fill a vector by taking two rows at once.
constexpr bool kPairsRows = kLanes == kPanel;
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
         d.channels >= (kPairsRows ? kHalfGroup : kGroupLanes);
}

LITE_INLINE const char* weights_of(const QuantizedDepthwiseRows& d, uint64_t channel) {
  return d.weights + channel / kPanel * kPanelBytes + channel % kPanel * 4;
}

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

// Makes a group or half of one, from `first` on, and returns the count of its new channels. That
// is 0 if they need the general way. The last group steps back over channels that are already made.
[[gnu::noinline]] int64_t group_to_bytes(const QuantizedDepthwiseRows& d, const Requantization& job,
                                         int64_t x, int64_t pixels, int64_t first) {
  const bool is_paired =
      kPairsRows && (d.channels - first <= kHalfGroup || d.channels < kGroupLanes);
  const int64_t lanes = is_paired ? kHalfGroup : kGroupLanes;
  const Group group{x, pixels, smaller(first, d.channels - lanes)};
  if (group.channel % 4) return 0;
  GroupScaling scaling;
  scaling.read(job, group.channel, [&](const float* from, Vec(&to)[kGroupVectors]) {
    Vec own[kGroupVectors];
    LITE_EACH_VECTOR own[v] = load(from + (v * kLanes & (lanes - 1)));
    GroupWindow::read_all(kPairsRows ? reinterpret_cast<const float*>(own) : from, to);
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
  const auto whole = d.stride == 1 ? slide_to_bytes<1, false> : slide_to_bytes<2, false>;
  const auto half = d.stride == 1 ? slide_to_bytes<1, kPairsRows> : slide_to_bytes<2, kPairsRows>;
  (is_paired ? half : whole)(d, group, panels, scaling);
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
