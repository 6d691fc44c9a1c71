// Vectors of 32-bit words, with loads and stores of 8-bit and 16-bit numbers.
#pragma once

#include "simd/simd.h"

namespace lite::LITE_ISA {

using Shorts = int16_t __attribute__((vector_size(sizeof(Vec))));
using Bytes = uint8_t __attribute__((vector_size(sizeof(Vec))));

// Not memcpy, for which GCC on aarch64 moves vectors through the stack.
template <class T>
LITE_INLINE T read(const void* from) {
  typedef T Unaligned __attribute__((aligned(1)));
  return *static_cast<const Unaligned*>(from);
}
template <class T>
LITE_INLINE void write(void* to, T x) {
  typedef T Unaligned __attribute__((aligned(1)));
  *static_cast<Unaligned*>(to) = x;
}

LITE_INLINE Words splat_word(uint32_t x) { return Words{} + x; }
LITE_INLINE Vec to_floats(Words x) { return __builtin_convertvector(Bits(x), Vec); }

// For the sets that have no instruction that rounds.
LITE_INLINE Words nearest_by_adding(Vec x) {
  const Vec rounder = splat(12582912.f);
  keep_in_register(x);
  return Words(x + rounder) - Words(rounder);
}
LITE_INLINE Vec within_byte(Vec x) { return at_most(x > 0 ? x : Vec{}, splat(255)); }

// Each set gives:
// - `widen`: a byte to each lane, and `widen_float16`: a float16 to each.
// - `nearest`: the nearest integer, with ties to even, for sizes below 2^22.
// - `store_quantized`: each lane's nearest integer from 0 to 255, as a byte. A NaN gives 0.
// - `add_pairs`: to each sum the two products of its lane's shorts, each of which fits in a short.
//   If LITE_WIDE_PAIRS is defined, they need not.
// - `add_small_quads`, also under LITE_WIDE_PAIRS: the four products of a lane's inputs and
//   weights. It saturates unless each pair of weights adds up to at most 128 in size.
// - `add_quads` and, but for AVX2, `add_bfloats`, if LITE_DOT_PRODUCTS is defined. The CPU may lack
//   them, and as assembly they need no compiler flag that would let them spread to other code.
#if defined(LITE_ISA_avx512) || defined(LITE_ISA_avx2)
#define LITE_WIDE_PAIRS
#endif
// The assembler of an older compiler does not.
#if __GNUC__ >= 11 || __clang_major__ >= 13
#define LITE_KNOWS_AMX_AND_VNNI
#endif

#if defined(LITE_ISA_avx512)

// The unmasked forms make GCC 12 warn about its own header.
constexpr __mmask16 kAll = 0xffff;

LITE_INLINE Words widen(const uint8_t* from, Whole) {
  return Words(_mm512_maskz_cvtepu8_epi32(kAll, read<__m128i>(from)));
}
LITE_INLINE Words widen(const uint8_t* from, Part part) {
  return Words(_mm512_maskz_cvtepu8_epi32(kAll, _mm_maskz_loadu_epi8(part.mask, from)));
}
LITE_INLINE Vec widen_float16(const void* from) {
  return _mm512_maskz_cvtph_ps(kAll, read<__m256i>(from));
}
LITE_INLINE Words nearest(Vec x) { return Words(_mm512_maskz_cvtps_epi32(kAll, x)); }
LITE_INLINE __m128i to_uint8(Vec x) {
  return _mm512_maskz_cvtusepi32_epi8(kAll, __m512i(nearest(_mm512_maskz_max_ps(kAll, x, Vec{}))));
}
LITE_INLINE void store_quantized(uint8_t* to, Vec x, Whole) { write(to, to_uint8(x)); }
LITE_INLINE void store_quantized(uint8_t* to, Vec x, Part part) {
  _mm_mask_storeu_epi8(to, part.mask, to_uint8(x));
}
LITE_INLINE Words add_pairs(Words sums, Words a, Words b) {
  return sums + Words(_mm512_madd_epi16(__m512i(a), __m512i(b)));
}
LITE_INLINE Words add_small_quads(Words sums, Words inputs, Words weights) {
  const Words pairs = Words(_mm512_maddubs_epi16(__m512i(inputs), __m512i(weights)));
  return add_pairs(sums, pairs, splat_word(0x10001));
}

#define LITE_DOT_PRODUCTS
// What `add_quads` needs subtracted from each input. Its weights are signed.
constexpr uint32_t kQuadInputShift = 0;
LITE_INLINE Words add_quads(Words sums, Words inputs, Words weights) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(inputs), "v"(weights));
  return sums;
}
// `add_pairs` in one instruction, on a CPU that has `add_quads`.
LITE_INLINE Words add_dot_pairs(Words sums, Words a, Words b) {
  asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
  return sums;
}
LITE_INLINE Words add_bfloats(Words sums, Words a, Words b) {
  asm("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
  return sums;
}

#else

#if defined(LITE_ISA_avx2)

LITE_INLINE Words widen(const uint8_t* from, Whole) {
  return Words(_mm256_cvtepu8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(from))));
}
LITE_INLINE Vec widen_float16(const void* from) { return _mm256_cvtph_ps(read<__m128i>(from)); }
LITE_INLINE Words nearest(Vec x) { return Words(_mm256_cvtps_epi32(x)); }
LITE_INLINE void store_quantized(uint8_t* to, Vec x, Whole) {
  __m256i words = __m256i(nearest(at_most(x, splat(255))));
  __m128i shorts =
      _mm_packs_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
  _mm_storel_epi64(reinterpret_cast<__m128i*>(to), _mm_packus_epi16(shorts, shorts));
}
LITE_INLINE Words add_pairs(Words sums, Words a, Words b) {
  return sums + Words(_mm256_madd_epi16(__m256i(a), __m256i(b)));
}
// As assembly, since a tile has no register left for the ones.
LITE_INLINE Words add_small_quads(Words sums, Words inputs, Words weights) {
  static constexpr Shorts kOnes = Shorts{} + 1;
  Words pairs;
  asm("vpmaddubsw %3, %2, %1\n vpmaddwd %4, %1, %1\n vpaddd %1, %0, %0"
      : "+x"(sums), "=&x"(pairs)
      : "x"(inputs), "x"(weights), "m"(kOnes));
  return sums;
}

#ifdef LITE_KNOWS_AMX_AND_VNNI
// AVX-VNNI has the instructions of AVX-512's, in the older encoding.
#define LITE_DOT_PRODUCTS
constexpr uint32_t kQuadInputShift = 0;
LITE_INLINE Words add_quads(Words sums, Words inputs, Words weights) {
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(inputs), "x"(weights));
  return sums;
}
LITE_INLINE Words add_dot_pairs(Words sums, Words a, Words b) {
  asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sums) : "x"(a), "x"(b));
  return sums;
}
#endif

#elif defined(LITE_ISA_neon)

LITE_INLINE Words widen(const uint8_t* from, Whole) {
  uint8x8_t bytes = vreinterpret_u8_u32(vdup_n_u32(read<uint32_t>(from)));
  return Words(vmovl_u16(vget_low_u16(vmovl_u8(bytes))));
}
LITE_INLINE Vec widen_float16(const void* from) { return vcvt_f32_f16(read<float16x4_t>(from)); }
#ifdef __aarch64__
LITE_INLINE Words nearest(Vec x) { return Words(vcvtnq_s32_f32(x)); }
LITE_INLINE Words nearest_for_byte(Vec x) { return nearest(x); }
#else
LITE_INLINE Words nearest(Vec x) { return nearest_by_adding(x); }
LITE_INLINE Words nearest_for_byte(Vec x) { return nearest(within_byte(x)); }
#endif
LITE_INLINE void store_quantized(uint8_t* to, Vec x, Whole) {
  uint16x4_t shorts = vqmovun_s32(int32x4_t(nearest_for_byte(x)));
  write(to, vget_lane_u32(vreinterpret_u32_u8(vqmovn_u16(vcombine_u16(shorts, shorts))), 0));
}
LITE_INLINE Words add_pairs(Words sums, Words a, Words b) {
  return Words(vpadalq_s16(int32x4_t(sums), vmulq_s16(int16x8_t(a), int16x8_t(b))));
}

#ifdef __aarch64__
#define LITE_DOT_PRODUCTS
constexpr uint32_t kQuadInputShift = 128;
// Older Clangs know neither +dotprod nor +bf16, and heed a version only beside an extension that
// they do know. So each names the first version that must have its instruction.
LITE_INLINE Words add_quads(Words sums, Words inputs, Words weights) {
  asm(".arch armv8.4-a+simd\n sdot %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(inputs), "w"(weights));
  return sums;
}
LITE_INLINE Words add_bfloats(Words sums, Words a, Words b) {
  asm(".arch armv8.6-a+simd\n bfdot %0.4s, %1.8h, %2.8h" : "+w"(sums) : "w"(a), "w"(b));
  return sums;
}
#endif

#elif defined(__wasm__)

#include "simd/wasm_integers.h"

#else

LITE_INLINE Words widen(const uint8_t* from, Whole) {
  return Words{from[0], from[1], from[2], from[3]};
}
LITE_INLINE Vec widen_float16(const void* from) {
  constexpr uint32_t kRebias = (127 - 15) << 23;
  using Float16s = uint16_t __attribute__((vector_size(sizeof(Vec) / 2)));
  const Words half = __builtin_convertvector(read<Float16s>(from), Words), size = half & 0x7fff;
  Words wide = (size << 13) + (size >= 0x7c00 ? splat_word(2 * kRebias) : splat_word(kRebias));
  wide = size < 0x400 ? Words(to_floats(size) * 0x1p-24f) : wide;
  return Vec(wide | (half & 0x8000) << 16);
}
LITE_INLINE Words nearest(Vec x) { return nearest_by_adding(x); }
LITE_INLINE void store_quantized(uint8_t* to, Vec x, Whole) {
  const Words rounded = nearest(within_byte(x));
  LITE_UNROLL for (int lane = 0; lane < kLanes; ++lane) to[lane] = uint8_t(rounded[lane]);
}
LITE_INLINE Words add_pairs(Words sums, Words a, Words b) {
  const Words products = Words(Shorts(a) * Shorts(b));
  return sums + Words(Bits(products << 16) >> 16) + Words(Bits(products) >> 16);
}

#endif

[[gnu::noinline]] inline Words widen_few(const uint8_t* from, int count) {
  Words lanes = {};
  for (int lane = 0; lane < count; ++lane) lanes[lane] = from[lane];
  return lanes;
}
[[gnu::noinline]] inline void store_few_quantized(uint8_t* to, Vec x, int count) {
  uint8_t bytes[kLanes];
  store_quantized(bytes, x, Whole{});
  __builtin_memcpy(to, bytes, count);
}
LITE_INLINE Words widen(const uint8_t* from, Part part) {
  return part.count == kLanes ? widen(from, Whole{}) : widen_few(from, part.count);
}
LITE_INLINE void store_quantized(uint8_t* to, Vec x, Part part) {
  part.count == kLanes ? store_quantized(to, x, Whole{}) : store_few_quantized(to, x, part.count);
}

#endif

#if defined(LITE_WIDE_PAIRS) || (defined(LITE_ISA_neon) && defined(__aarch64__))
// Saturates four vectors of integers, and joins each 128 bits of them in turn.
LITE_INLINE Bytes to_bytes(Words a, Words b, Words c, Words d) {
#if defined(LITE_ISA_avx512)
  return Bytes(_mm512_packus_epi16(_mm512_packs_epi32(__m512i(a), __m512i(b)),
                                   _mm512_packs_epi32(__m512i(c), __m512i(d))));
#elif defined(LITE_ISA_avx2)
  return Bytes(_mm256_packus_epi16(_mm256_packs_epi32(__m256i(a), __m256i(b)),
                                   _mm256_packs_epi32(__m256i(c), __m256i(d))));
#else
  const uint16x8_t low = vqmovun_high_s32(vqmovun_s32(int32x4_t(a)), int32x4_t(b));
  const uint16x8_t high = vqmovun_high_s32(vqmovun_s32(int32x4_t(c)), int32x4_t(d));
  return Bytes(vqmovn_high_u16(vqmovn_u16(low), high));
#endif
}

struct WholeVectorsInTurn {
  static constexpr int of(int lane) { return lane % (kLanes / 4) * 4 + lane / (kLanes / 4); }
};

// Puts those bytes in the order of their vectors.
LITE_INLINE Bytes in_order(Bytes x) { return Bytes(shuffle<WholeVectorsInTurn>(Vec(x), Vec(x))); }
#endif

// Four vectors at once, since narrowing instructions take two.
LITE_INLINE void store_quantized(uint8_t* to, const Vec (&x)[4]) {
#if defined(LITE_WIDE_PAIRS) || (defined(LITE_ISA_neon) && defined(__aarch64__))
  // On x86 a conversion does not saturate.
  auto whole = [&](int v) { return nearest(kLanes > 4 ? at_most(x[v], splat(255)) : x[v]); };
  write(to, in_order(to_bytes(whole(0), whole(1), whole(2), whole(3))));
#else
  LITE_UNROLL for (int v = 0; v < 4; ++v) store_quantized(to + v * kLanes, x[v], Whole{});
#endif
}

// The same for signed integers.
LITE_INLINE void store_saturated(uint8_t* to, const Words (&x)[4]) {
#if defined(LITE_WIDE_PAIRS) || (defined(LITE_ISA_neon) && defined(__aarch64__))
  write(to, in_order(to_bytes(x[0], x[1], x[2], x[3])));
#else
  LITE_UNROLL for (int v = 0; v < 4; ++v)
      store_quantized(to + v * kLanes, to_floats(x[v]), Whole{});
#endif
}

// Of a word's four signed bytes, 0 and 2 or else 1 and 3, as shorts.
LITE_INLINE Words signed_pair(Words quad, int part) {
  return Words(Shorts(part ? quad : quad << 8) >> 8);
}

// The same for unsigned bytes, and a `part` that need not be a constant.
LITE_INLINE Shorts unsigned_pair(Words quad, int part) {
#ifdef LITE_WIDE_PAIRS
  Words picks{};
  LITE_UNROLL for (int lane = 0; lane < kLanes; ++lane) picks[lane] = 0x40004 * (lane % 4);
  picks += 0x80028000 + 0x10001 * part;
#endif
#if defined(LITE_ISA_avx512)
  return Shorts(_mm512_shuffle_epi8(__m512i(quad), __m512i(picks)));
#elif defined(LITE_ISA_avx2)
  return Shorts(_mm256_shuffle_epi8(__m256i(quad), __m256i(picks)));
#else
  return Shorts(quad >> 8 * part & 0x00ff00ff);
#endif
}

}  // namespace lite::LITE_ISA
