// WebAssembly's part of `simd/integers.h`, which includes it inside its namespace.
#pragma once

LITE_INLINE Words widen(const uint8_t* from, Whole) {
  return Words(
      wasm_u32x4_extend_low_u16x8(wasm_u16x8_extend_low_u8x16(wasm_v128_load32_zero(from))));
}

// A constant that is made before a loop, and not in each of its rounds.
LITE_INLINE Words held_word(uint32_t x) { return Words(splat(__builtin_bit_cast(float, x))); }

// No step meets a denormal, since an engine cannot flush them and many CPUs are slow on them.
LITE_INLINE Vec widen_float16(const void* from) {
  // The exponent's three new bits are ones, so that an infinity stays one.
  const Words bits = Words(wasm_i32x4_load16x4(from)) << 13 | held_word(0x70000000);
  const Words sign = bits & held_word(0x80000000);
  const Vec size = Vec(bits ^ sign) * splat(0x1p-112f);
  // A subnormal has gained a leading one. Only for those is this form the smaller.
  return Vec(Words(at_most(size, fma(size, splat(2), splat(-0x1p-14f)))) | sign);
}

// The conversion's own instruction saturates, which takes x86 seven.
LITE_INLINE Words nearest(Vec x) { return nearest_by_adding(x); }

LITE_INLINE void store_quantized(uint8_t* to, Vec x, Whole) {
  const v128_t words = v128_t(nearest(at_most(at_least(Vec{}, x), splat(255))));
  const v128_t shorts = wasm_i16x8_narrow_i32x4(words, words);
  wasm_v128_store32_lane(to, wasm_u8x16_narrow_i16x8(shorts, shorts), 0);
}

LITE_INLINE Words add_pairs(Words sums, Words a, Words b) {
  return sums + Words(wasm_i32x4_dot_i16x8(v128_t(a), v128_t(b)));
}
