// WebAssembly's two sets: `simd128`, and `relaxed`, which adds relaxed SIMD.
#pragma once

#include <wasm_simd128.h>

#include "simd/four_lanes.h"

namespace lite::LITE_ISA {

// The engine allocates the real registers, and on x86-64 it keeps one of the 16 for itself.
constexpr int kRegisters = 16;

// Clang would repeat a constant at each use, where V8 takes three instructions to build it. One
// that it cannot see through is built once, ahead of the loop.
LITE_INLINE Vec splat(float x) {
  Vec all = {x, x, x, x};
  if (__builtin_constant_p(x)) asm("" : "+r"(all));
  return all;
}

// On x86 these "pseudo" forms are one instruction each, where `max` and `min` are eight.
LITE_INLINE Vec at_least(Vec x, Vec low) { return Vec(wasm_f32x4_pmax(v128_t(x), v128_t(low))); }
LITE_INLINE Vec at_most(Vec x, Vec high) { return Vec(wasm_f32x4_pmin(v128_t(x), v128_t(high))); }
LITE_INLINE Vec sqrt(Vec x) { return Vec(wasm_f32x4_sqrt(v128_t(x))); }

#ifdef LITE_ISA_relaxed
LITE_INLINE Vec fma(Vec a, Vec b, Vec c) {
  return Vec(wasm_f32x4_relaxed_madd(v128_t(a), v128_t(b), v128_t(c)));
}
#else
LITE_INLINE Vec fma(Vec a, Vec b, Vec c) { return a * b + c; }
#endif

}  // namespace lite::LITE_ISA
