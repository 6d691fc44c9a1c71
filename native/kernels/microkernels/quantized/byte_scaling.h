// Requantizing in a kernel's own registers, for jobs that only scale their sums to bytes. It gives
// the bits that requantize.cc does.
#pragma once

#include "kernels/microkernels/math.h"
#include "kernels/microkernels/quantized/api.h"
#include "simd/lane_products.h"

#if defined(LITE_WIDE_PAIRS) || defined(LITE_LANE_PRODUCTS)
#define LITE_BYTE_SCALING

namespace lite::LITE_ISA {

LITE_INLINE bool all(Bits flags) {
#if defined(LITE_ISA_avx512)
  return _mm512_movepi32_mask(__m512i(flags)) == kAll;
#elif defined(LITE_ISA_avx2)
  return _mm256_movemask_ps(Vec(flags)) == 0xff;
#else
  return vminvq_u32(uint32x4_t(flags));
#endif
}

// With AVX-512, whose masks are free, any tile can make bytes, even with an addend. Others must be
// one whole panel wide.
constexpr bool kMasksBytes = kLanes == kPanel;

// The factors of some vectors of channels.
template <int kVectors>
struct ByteScaling {
  // `read_all(from, vectors)` loads a value of each channel, in the order that the kernel has them.
  template <class Read>
  LITE_INLINE void read(const Requantization& job, int64_t channel, const Read& read_all) {
    float repeated[2][kVectors * kLanes];
    auto of_channels = [&](const Channelwise& values, float absent, auto& spare) {
      if (values.data && values.step) return values.data + channel;
      const Vec x = splat(values.data ? *values.data : absent);
      LITE_UNROLL for (int v = 0; v < kVectors; ++v) store(spare + v * kLanes, x);
      return static_cast<const float*>(spare);
    };
    const float* const own_scales = of_channels(job.scales, 1, repeated[0]);
    const float* const own_biases = of_channels(job.epilogue.bias, 0, repeated[1]);
    Vec weight_sums[kVectors];
    read_all(reinterpret_cast<const float*>(job.weight_sums) + channel, weight_sums);
    LITE_UNROLL for (int v = 0; v < kVectors; ++v) starts[v] =
        Words(weight_sums[v]) * -job.zero_point;
    read_all(own_scales, scales), read_all(own_biases, biases);
    LITE_UNROLL for (Vec& scale : addend_scales) scale = Vec{};
    if constexpr (kMasksBytes) {
      if (job.addend) read_all(job.addend_scales + channel, addend_scales);
    }
  }

  // Whether every sum gives a number that an int32 holds. One that does not takes the general way.
  LITE_INLINE bool stays_in_range() const {
    Vec most{};
    LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
      most += fma(abs(scales[v]), splat(0x1p31f), abs(biases[v]));
      if constexpr (kMasksBytes) most = fma(abs(addend_scales[v]), splat(255), most);
    }
    return all(most < 0x1.fp30f);
  }

  // A sum under 2^22 in size that starts from the bits of `kRounder` is that float plus itself. It
  // needs no conversion if the bias can take the rounder's product off exactly, as snapping.py
  // arranges.
  LITE_INLINE void try_offset(int64_t depth) {
    is_offset = false;
    const int64_t room = (1 << 22) - depth * 255 * 128;
    if (room <= 0) return;
    Bits fits = ~Bits{};
    Vec offsets[kVectors];
    LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
      Vec product = scales[v] * kRounder;
      keep_in_register(product);
      offsets[v] = biases[v] - product;
      // One of the two ways back is exact, and so shows whether the difference was.
      fits &= (fma(scales[v], splat(kRounder), -product) == 0) &
              (biases[v] - offsets[v] == product) & (offsets[v] + product == biases[v]) &
              (starts[v] + uint32_t(room) < 2 * uint32_t(room));
    }
    if (!all(fits)) return;
    is_offset = true;
    LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
      starts[v] += Words(splat(kRounder)), biases[v] = offsets[v];
    }
  }

  // `add()` may change the sums while they are scaled floats.
  template <int kRows, int kOwn, class Add>
  LITE_INLINE void round(Words (&sums)[kRows][kOwn], const Add& add) const {
    auto each = [&](const auto& make) __attribute__((always_inline)) {
      LITE_UNROLL for (int v = 0; v < kOwn; ++v) {
        LITE_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] = make(sums[r][v], v);
      }
    };
    if (__builtin_expect(!is_offset, false)) each([](Words x, int) { return Words(to_floats(x)); });
    each([&](Words x, int v) { return Words(fma(Vec(x), scales[v], biases[v])); });
    add();
    each([](Words x, int) { return nearest(Vec(x)); });
  }

  Words starts[kVectors];  // Sums start from these, which take the inputs' zero point off.
  Vec scales[kVectors], biases[kVectors], addend_scales[kMasksBytes ? kVectors : 1];
  bool is_offset;
};

// Where the bytes go of a GEMM's strip from `column` on. If its tiles cannot make them this is
// null, and their sums start from zero.
template <int kVectors>
LITE_INLINE uint8_t* plan_bytes(const QuantizedGemm& p, int64_t column,
                                ByteScaling<kVectors>& scaling, bool may = true) {
  if (p.output && (kMasksBytes ? p.output->is_plain() : (may && column + kPanel <= p.columns))) {
    scaling.read(*p.output, column, [&](const float* from, Vec(&to)[kVectors]) {
      LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Part lanes(int(smaller(larger(p.columns - column - v * kLanes, 0), kLanes)));
        to[v] = load(from + v * kLanes, free_part(lanes));
      }
    });
    if (scaling.stays_in_range()) {
      scaling.try_offset(4 * p.runs);
      return static_cast<uint8_t*>(p.output->out) + column;
    }
  }
  LITE_UNROLL for (Words& start : scaling.starts) start = Words{};
  return nullptr;
}

template <int kRows, int kVectors, int kMostVectors>
LITE_INLINE void store_bytes(Words (&sums)[kRows][kVectors],
                             const ByteScaling<kMostVectors>& scaling, uint8_t* out, int64_t stride,
                             [[maybe_unused]] int64_t columns = kPanel,
                             const uint8_t* addend = nullptr) {
  static_assert(kMasksBytes || kVectors * kLanes == kPanel);
  scaling.round(sums, [&]() __attribute__((always_inline)) {
    if (!kMasksBytes || __builtin_expect(!addend, true)) return;
    const Part last(int(columns - (kVectors - 1) * kLanes));
    LITE_UNROLL for (int r = 0; r < kRows; ++r, advance(addend, stride)) {
      LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Words x = v + 1 < kVectors ? widen(addend + v * kLanes, Whole{})
                                         : widen(addend + v * kLanes, last);
        sums[r][v] =
            Words(fma(to_floats(x), scaling.addend_scales[kMasksBytes * v], Vec(sums[r][v])));
      }
    }
  });
#if defined(LITE_ISA_avx512)
  const uint64_t mask = ~uint64_t{0} >> (64 - columns);
  LITE_UNROLL for (int r = 0; r < kRows; ++r, advance(out, stride)) {
    const Words* x = sums[r];
    const Bytes bytes = in_order(to_bytes(x[0], x[1 % kVectors], x[2 % kVectors], x[3 % kVectors]));
    // A store that crosses a cache line is slow, even where only idle lanes do.
    if constexpr (kVectors > 2) _mm512_mask_storeu_epi8(out, mask, __m512i(bytes));
    if constexpr (kVectors == 2) _mm256_mask_storeu_epi8(out, mask, read<__m256i>(&bytes));
    if constexpr (kVectors == 1) _mm_mask_storeu_epi8(out, mask, read<__m128i>(&bytes));
  }
#elif defined(LITE_ISA_avx2)
  LITE_UNROLL for (int r = 0; r < kRows; r += 2, advance(out, 2 * stride)) {
    const auto &first = sums[r], &second = sums[r + 1 < kRows ? r + 1 : r];
    const __m256i bytes = __m256i(in_order(to_bytes(first[0], first[1], second[0], second[1])));
    write(out, _mm256_castsi256_si128(bytes));
    if (r + 1 < kRows) write(out + stride, _mm256_extracti128_si256(bytes, 1));
  }
#else
  LITE_UNROLL for (int r = 0; r < kRows; ++r, advance(out, stride)) {
    write(out, to_bytes(sums[r][0], sums[r][1], sums[r][2], sums[r][3]));
  }
#endif
}

}  // namespace lite::LITE_ISA

#endif
