// WebAssembly's part of `simd/integers.h`, which includes it inside its namespace.
#pragma once

LITE_INLINE Words widen(const uint8_t* from, Whole) {
  return Words(
      wasm_u32x4_extend_low_u16x8(wasm_u16x8_extend_low_u8x16(wasm_v128_load32_zero(from))));
}

// Integer steps only, since an engine cannot flush denormals and many CPUs are slow on them.
LITE_INLINE Vec widen_float16(const void* from) {
  constexpr uint32_t kRebias = (127 - 15) << 23;
  const Words half = Words(wasm_u32x4_load16x4(from)), size = half & 0x7fff;
  Words wide = (size << 13) + kRebias + (Words(Bits(size) >= 0x7c00) & kRebias);
  wide = Bits(size) < 0x400 ? Words(to_floats(size) * 0x1p-24f) : wide;
  return Vec(wide | (half ^ size) << 16);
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
