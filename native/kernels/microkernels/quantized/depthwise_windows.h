// The 3x3 window of a whole vector of bytes, which is a group of four vectors of sums. Shuffles of
// whole vectors join the taps in far fewer instructions than widening each does.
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
    scaling.round(x, [] {});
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
    }
    scaling.try_offset(9);
    if (!scaling.is_offset) LITE_EACH_VECTOR scaling.starts[v] += Words(splat(kRounder));
    return all(fits);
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
    LITE_EACH_VECTOR add(sums, words, column, v);
  }
  LITE_INLINE void add(Sums& sums, const Sums& words, int column, int v) const {
    add_quads_in_order(sums[v], words[v], taps_[column][v]);
  }

 private:
  Sums taps_[3];
};

#endif

// Some pixels of each row, from one channel on.
struct Group {
  int64_t x, pixels, channel;
};

}  // namespace
}  // namespace lite::LITE_ISA

#endif
