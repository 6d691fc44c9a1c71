// Relaxed SIMD's products of bytes. Their second factor is only sure to be right up to 127.
#pragma once

#ifdef LITE_ISA_relaxed

#include "simd/byte_products.h"

namespace lite::LITE_ISA {

LITE_INLINE Words add_relaxed_quads(Words sums, Words bytes, Words signed_bytes) {
  return Words(
      wasm_i32x4_relaxed_dot_i8x16_i7x16_add(v128_t(signed_bytes), v128_t(bytes), v128_t(sums)));
}

LITE_INLINE Shorts relaxed_pairs(Words bytes, Words signed_bytes) {
  return Shorts(wasm_i16x8_relaxed_dot_i8x16_i7x16(v128_t(signed_bytes), v128_t(bytes)));
}

LITE_INLINE Words add_shorts(Words sums, Shorts pairs) {
  return add_pairs(sums, Words(pairs), held_word(0x10001));
}

// In two steps, since for the one instruction V8 makes those ones anew each time.
LITE_INLINE Words add_small_quads(Words sums, Words inputs, Words weights) {
  return add_shorts(sums, relaxed_pairs(inputs, weights));
}

// What this device does past 127. The standard lets it choose, but then holds it to its choice.
enum class RelaxedDots {
  kUnsigned,       // As x86 with VNNI.
  kSigned,         // As ARM with dot products.
  kUnsignedPairs,  // As other x86 CPUs, on which each pair's sum saturates.
  kOther
};

inline RelaxedDots relaxed_dots() {
  // `held_word` keeps the compiler from working these out by rules of its own.
  const Words lowest = held_word(0x80808080), highest = held_word(0xffffffff);
  auto dot = [&](Words bytes) { return int32_t(add_relaxed_quads(Words{}, bytes, lowest)[0]); };
  if (dot(highest) == 4 * 255 * -128) return RelaxedDots::kUnsigned;
  if (dot(highest) == 4 * 128 && dot(lowest) == 4 * 128 * 128) return RelaxedDots::kSigned;
  const bool has_unsigned_pairs = relaxed_pairs(highest, held_word(0xc0c0c0c0))[0] == 2 * 255 * -64;
  return has_unsigned_pairs ? RelaxedDots::kUnsignedPairs : RelaxedDots::kOther;
}

// Two methods of `simd/byte_products.h`, for codes of under 8 bits.
struct RelaxedQuadProducts : BroadcastInputs, Unchained {
  static constexpr bool kSigned = false;
  template <int kRun>
  static LITE_INLINE Words add(Words sums, Words codes, Inputs x) {
    return add_relaxed_quads(sums, codes, run_of(x, kRun));
  }
};

template <int kRuns>
struct RelaxedShortProducts : BroadcastInputs {
  static constexpr int kChain = kRuns;
  static constexpr bool kSigned = false;
  template <int kRun>
  static LITE_INLINE Words add(Words partial, Words codes, Inputs x) {
    return Words(Shorts(partial) + relaxed_pairs(codes, run_of(x, kRun)));
  }
  static LITE_INLINE Words total(Words sums, Words partial) {
    return add_shorts(sums, Shorts(partial));
  }
};

}  // namespace lite::LITE_ISA

#endif
