// One thin vector type per instruction set. The build defines LITE_ISA, the namespace that keeps
// each set's copy of an inline function apart: otherwise the linker could run one on an older CPU.
#pragma once

#include <cstdint>

#ifdef LITE_ISA_IS_SPARE  // No CPU depends on this set, so only its size matters.
#define LITE_INLINE inline
#define LITE_UNROLL
#else
#define LITE_INLINE inline __attribute__((always_inline))
#define LITE_UNROLL _Pragma("GCC unroll 32")
#endif

// Each header gives Vec, kLanes, kRegisters, a Part (the first few lanes) with its load and store,
// `at_least` and `at_most` (which pass a NaN in their first argument on), `fma` and `sqrt`.
#if defined(LITE_ISA_avx512)
#include "simd/avx512.h"
#elif defined(LITE_ISA_avx2)
#include "simd/avx2.h"
#elif defined(LITE_ISA_neon)
#include "simd/neon.h"
#elif defined(__wasm__)
#include "simd/wasm.h"
#else
#include "simd/generic.h"
#endif

namespace lite::LITE_ISA {

// Few x86-64 CPUs lack AVX2, so the set for them keeps its code short.
#if defined(__x86_64__) && defined(LITE_ISA_scalar)
constexpr bool kIsRarelyUsed = true;
#else
constexpr bool kIsRarelyUsed = false;
#endif

using Bits = int32_t __attribute__((vector_size(sizeof(Vec))));
using Words = uint32_t __attribute__((vector_size(sizeof(Vec))));  // Unsigned, so sums wrap.
typedef float UnalignedVec __attribute__((vector_size(sizeof(Vec)), aligned(4)));

LITE_INLINE Vec load(const float* from) { return *reinterpret_cast<const UnalignedVec*>(from); }
LITE_INLINE void store(float* to, Vec x) { *reinterpret_cast<UnalignedVec*>(to) = x; }
#ifndef __wasm__
LITE_INLINE Vec splat(float x) { return x - Vec{}; }
#endif

// Keeps the compiler from loading `x` again for each use, and from fusing its making with its use.
LITE_INLINE void keep_in_register([[maybe_unused]] Vec& x) {
#ifdef __x86_64__
  asm("" : "+v"(x));
#elif defined(__ARM_NEON)
  asm("" : "+w"(x));
#elif defined(__wasm__)
  asm("" : "+r"(x));
#elif defined(__riscv_flen)
  LITE_UNROLL for (int lane = 0; lane < kLanes; ++lane) {
    float value = x[lane];
    asm("" : "+f"(value));
    x[lane] = value;
  }
#endif
}

// The compiler keeps these in the order in which they are written.
LITE_INLINE void set_in_order(Vec& x, Vec value) {
  x = value;
#ifdef __x86_64__
  asm volatile("" : "+v"(x));
#endif
}

// In place. In an unrolled tile GCC otherwise moves the sums about, and spills them.
LITE_INLINE void add_product(Vec& sum, Vec a, Vec b) {
#if defined(LITE_ISA_avx512) || defined(LITE_ISA_avx2)
  asm("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#else
  sum = fma(a, b, sum);
#endif
}

// The same for the lower half of the lanes; the others become anything. Many CPUs take two turns
// over a vector of AVX-512, and only one over this.
LITE_INLINE void add_half_product(Vec& sum, Vec a, Vec b) {
#ifdef LITE_ISA_avx512
  asm("vfmadd231ps %t2, %t1, %t0" : "+v"(sum) : "v"(a), "v"(b));
#else
  add_product(sum, a, b);
#endif
}

// Stops the compiler from keeping an address for each element of a tile, and spilling them.
template <class Item>
LITE_INLINE void advance(Item*& pointer, int64_t stride) {
  pointer += stride;
  asm("" : "+r"(pointer));
}

// Takes a line from whichever cache holds it. The x86 CPUs that lack the instruction ignore it.
LITE_INLINE void prefetch_for_writing(const float* at) {
#ifdef __x86_64__
  asm volatile("prefetchw (%0)" ::"r"(at));
#else
  __builtin_prefetch(at, 1);
#endif
}

// Stands where a Part could, and costs nothing.
struct Whole {};
LITE_INLINE Vec load(const float* from, Whole) { return load(from); }
LITE_INLINE void store(float* to, Vec x, Whole) { store(to, x); }

// A Part as far as the instruction set handles one at no cost: only AVX-512 has cheap masks.
#ifdef LITE_ISA_avx512
using FreePart = Part;
LITE_INLINE bool is_free(Part) { return true; }
LITE_INLINE Part free_part(Part part) { return part; }
#else
using FreePart = Whole;
LITE_INLINE bool is_free(Part part) { return part.count == kLanes; }
LITE_INLINE Whole free_part(Part) { return {}; }
#endif

LITE_INLINE int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
LITE_INLINE int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }

// Calls `body(offset, lanes)` on each vector of `count` floats.
template <class Body>
LITE_INLINE void for_vectors(int64_t count, const Body& body) {
  int64_t at = 0;
  for (; at + kLanes <= count; at += kLanes) body(at, Whole{});
  if (at < count) body(at, Part(int(count - at)));
}

// `x` with `fill` in the lanes that a partial load did not read.
LITE_INLINE Vec padded(Vec x, float, Whole) { return x; }
LITE_INLINE Vec padded(Vec x, float fill, Part part) {
  Bits lane;
  LITE_UNROLL for (int i = 0; i < kLanes; ++i) lane[i] = i;
  return lane < part.count ? x : splat(fill);
}

LITE_INLINE Vec abs(Vec x) { return Vec(Bits(x) & 0x7fffffff); }
LITE_INLINE Vec with_sign_of(Vec size, Vec x) { return Vec(Bits(size) | (Bits(x) & INT32_MIN)); }
LITE_INLINE Vec clamp(Vec x, Vec low, Vec high) { return at_most(at_least(x, low), high); }
LITE_INLINE Vec maximum(Vec a, Vec b) { return b != b ? b : at_least(a, b); }
LITE_INLINE Vec minimum(Vec a, Vec b) { return b != b ? b : at_most(a, b); }

// Lane i comes from lane `Source::of(i)` of `a` followed by `b`.
template <class Source, int... kLane>
LITE_INLINE Vec shuffle(Vec a, Vec b) {
  if constexpr (sizeof...(kLane) < kLanes) {
    return shuffle<Source, kLane..., sizeof...(kLane)>(a, b);
  } else {
#ifdef __clang__
    return __builtin_shufflevector(a, b, Source::of(kLane)...);
#else
    return __builtin_shuffle(a, b, Bits{Source::of(kLane)...});
#endif
  }
}

template <int kDistance>
struct Swapped {
  static constexpr int of(int lane) { return lane ^ kDistance; }
};

// Combines all lanes, and leaves the result in each.
template <int kDistance = kLanes / 2, class Combine>
LITE_INLINE Vec across(Vec x, const Combine& combine) {
  x = combine(x, shuffle<Swapped<kDistance>>(x, x));
  if constexpr (kDistance > 1) x = across<kDistance / 2>(x, combine);
  return x;
}
LITE_INLINE Vec sum_across(Vec x) {
  return across(x, [](Vec a, Vec b) { return a + b; });
}

// Whether any bit is set.
LITE_INLINE bool any(Bits flags) {
#if defined(LITE_ISA_avx512)
  return _mm512_test_epi32_mask(__m512i(flags), __m512i(flags));
#elif defined(LITE_ISA_avx2)
  return !_mm256_testz_si256(__m256i(flags), __m256i(flags));
#else
  return Bits(across(Vec(flags), [](Vec a, Vec b) { return Vec(Bits(a) | Bits(b)); }))[0];
#endif
}

// Watches the lanes of many vectors for a NaN.
class NanWatch {
 public:
  LITE_INLINE void see(Vec x) { seen_ = x != x ? x : seen_; }
  LITE_INLINE void see(Vec x, Whole) { see(x); }
  LITE_INLINE void see(Vec x, Part lanes) { see(padded(x, 0, lanes)); }
  LITE_INLINE bool has_seen() const {
#if defined(LITE_ISA_avx512)
    return _mm512_cmp_ps_mask(seen_, seen_, _CMP_UNORD_Q);
#elif defined(LITE_ISA_avx2)
    return _mm256_movemask_ps(Vec(seen_ != seen_));
#else
    return any(Bits(seen_));
#endif
  }

 private:
  Vec seen_{};
};

template <int kDistance, bool kUpper>
struct Blocks {
  static constexpr int of(int lane) {
    return (lane & kDistance ? kLanes + lane - kDistance : lane) + (kUpper ? kDistance : 0);
  }
};

template <int kDistance = kLanes / 2>
LITE_INLINE void transpose(Vec (&rows)[kLanes]) {
  LITE_UNROLL for (int i = 0; i < kLanes; ++i) {
    if (i & kDistance) continue;
    Vec a = rows[i], b = rows[i | kDistance];
    rows[i] = shuffle<Blocks<kDistance, false>>(a, b);
    rows[i | kDistance] = shuffle<Blocks<kDistance, true>>(a, b);
  }
  if constexpr (kDistance > 1) transpose<kDistance / 2>(rows);
}

}  // namespace lite::LITE_ISA
