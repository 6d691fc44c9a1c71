// GEMM on low-precision weights, which are read from their panels and widened in registers.
//
// A method says how: a run of weights is loaded as one word for each column, and has `kParts`. Each
// part meets one word of a packed row.
#include "kernels/microkernels/functions.h"
#include "kernels/microkernels/quantized/api.h"
#include "kernels/microkernels/quantized/wasm_tiles.h"
#include "kernels/microkernels/quantized/winograd.h"
#include "simd/integers.h"

namespace lite::LITE_ISA {
namespace {

struct WholeWords {
  static constexpr int kRunBytes = 4;
  static LITE_INLINE Words load_run(const char* from) { return read<Words>(from); }
};

struct FloatSums {
  static LITE_INLINE Words add(Words sums, Words a, Words b) {
    return Words(fma(Vec(a), Vec(b), Vec(sums)));
  }
};

struct Uint8Pairs : WholeWords {
  static constexpr int kParts = 2;
  static LITE_INLINE Words part(Words run, int index) { return signed_pair(run, index); }
  static LITE_INLINE Words add(Words sums, Words a, Words b) { return add_pairs(sums, a, b); }
};

struct WidenedInt8 : WholeWords, FloatSums {
  static constexpr int kParts = 4;
  static LITE_INLINE Words part(Words run, int index) {
    return Words(to_floats(Words(Bits(run << (24 - 8 * index)) >> 24)));
  }
};

struct WidenedBfloat16 : WholeWords, FloatSums {
  static constexpr int kParts = 2;
  static LITE_INLINE Words part(Words run, int index) {
    return index ? run & 0xffff0000 : run << 16;
  }
};

struct WidenedFloat16 : FloatSums {
  static constexpr int kRunBytes = 2, kParts = 1;
  static LITE_INLINE Words load_run(const char* from) { return Words(widen_float16(from)); }
  static LITE_INLINE Words part(Words run, int) { return run; }
};

template <auto kAdd>
struct Dot : WholeWords {
  static constexpr int kParts = 1;
  static LITE_INLINE Words part(Words run, int) { return run; }
  static LITE_INLINE Words add(Words sums, Words a, Words b) { return kAdd(sums, a, b); }
};

// The tile that fills the registers. With eight lanes it is one panel wide.
constexpr int kMaxVectors = kLanes == 8 ? 2 : 4;
constexpr int kMaxRows = kLanes == 8 || kRegisters == 32 ? 6 : 2;

// A strip of columns, and the weights to fetch for the next strip while this one is worked on.
struct Strip {
  const char* b;
  uint32_t* c;
  uintptr_t ahead, ahead_step;
};

template <class Method, int kRows, int kVectors>
[[gnu::noinline]] void tiles(const QuantizedGemm& p, Strip& strip, int64_t row, int64_t count) {
  constexpr int kStep = kPanel * Method::kRunBytes, kParts = Method::kParts;
  const int64_t runs = p.runs, panel_bytes = runs * kStep, row_bytes = runs * kParts * 4;
  const int64_t c_stride = p.c_stride, read_bytes = (runs - p.unread_runs) * kStep;
  const uintptr_t ahead_step = strip.ahead_step;
  uintptr_t ahead = strip.ahead;
  for (; count; --count, row += kRows) {
    Words sums[kRows][kVectors];
    LITE_UNROLL for (int r = 0; r < kRows; ++r) {
      LITE_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = Words{};
    }
    const char *a = p.a + row * row_bytes, *b = strip.b;
    for (const char* end = b + read_bytes; b != end; b += kStep, a += kParts * 4) {
      if constexpr (kRows > 2) {
        __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 2);
        ahead += ahead_step;
      }
      LITE_UNROLL for (int part = 0; part < kParts; ++part) {
        Words weights[kVectors];
        LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
          const char* panel = b + v * kLanes / kPanel * panel_bytes;
          const Words run = Method::load_run(panel + v * kLanes % kPanel * Method::kRunBytes);
          weights[v] = Method::part(run, part);
        }
        LITE_UNROLL for (int r = 0; r < kRows; ++r) {
          const Words x = splat_word(read<uint32_t>(a + r * row_bytes + part * 4));
          LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
            sums[r][v] = Method::add(sums[r][v], x, weights[v]);
            // Else the compiler sums the parts first, and runs out of registers.
            if constexpr (kParts > 1) keep_in_register(reinterpret_cast<Vec&>(sums[r][v]));
          }
        }
        // Likewise, each part loads its run again.
        if constexpr (kParts > 1) asm volatile("" : "+r"(b));
      }
    }
    uint32_t* c = strip.c + row * c_stride;
    LITE_UNROLL for (int r = 0; r < kRows; ++r, advance(c, c_stride)) {
      LITE_UNROLL for (int v = 0; v < kVectors; ++v) write(c + v * kLanes, sums[r][v]);
    }
  }
  strip.ahead = ahead;
}

template <class Method, int kVectors, int kRows = kMaxRows>
LITE_INLINE void tiles_of(int64_t height, const QuantizedGemm& p, Strip& strip, int64_t row,
                          int64_t count) {
  if (height == kRows) return tiles<Method, kRows, kVectors>(p, strip, row, count);
  if constexpr (kRows > 1) tiles_of<Method, kVectors, kRows - 1>(height, p, strip, row, count);
}

// The rows are spread evenly over the tiles, since a last tile of one or two rows runs slowly.
template <class Method, int kVectors>
void run_strip(const QuantizedGemm& p, int64_t column) {
  constexpr int kStripBytes =
      (kVectors * kLanes + kPanel - 1) / kPanel * kPanel * Method::kRunBytes;
  const uint32_t count = uint32_t(p.rows + kMaxRows - 1) / kMaxRows;
  const int64_t height = uint32_t(p.rows) / count, taller = uint32_t(p.rows) % count;
  const char* b = p.b + column * p.runs * Method::kRunBytes;
  Strip strip{b, p.c + column, uintptr_t(b), 0};
  if (p.prefetch_b) {
    strip.ahead += p.runs * kStripBytes;
    strip.ahead_step = smaller((kStripBytes + count - 1) / count, 64);
  }
  if (taller) tiles_of<Method, kVectors>(height + 1, p, strip, 0, taller);
  tiles_of<Method, kVectors>(height, p, strip, taller * (height + 1), count - taller);
}

template <class Method>
void multiply(const QuantizedGemm& p) {
#ifdef __wasm__
  if constexpr (Method::kParts > 1 || Method::kRunBytes < 4) {
    if (p.rows > kMaxRows && p.runs > p.unread_runs) return multiply_widened<Method>(p);
  }
#endif
  int64_t column = 0;
  for (; p.columns - column > (kMaxVectors - 1) * kLanes; column += kMaxVectors * kLanes) {
    run_strip<Method, kMaxVectors>(p, column);
  }
  const int64_t left = p.columns - column;
  if constexpr (kLanes == 4) {
    // A panel is only one strip, and narrower ones would not be worth their code.
    if (left > 0) run_strip<Method, kMaxVectors>(p, column);
  } else if (left > kLanes) {
    if constexpr (kMaxVectors > 2) {
      left > 2 * kLanes ? run_strip<Method, 3>(p, column) : run_strip<Method, 2>(p, column);
    }
  } else if (left > 0) {
    run_strip<Method, 1>(p, column);
  }
}

template <int kHalf>
struct Zipped {
  static constexpr int of(int lane) { return lane / 2 + kHalf * kLanes / 2 + lane % 2 * kLanes; }
};

// Calls `body(offset, words)` on each vector of `count` words.
template <class Body>
LITE_INLINE void for_words(const void* in, int64_t count, const Body& body) {
  for_vectors(count, [&](int64_t at, auto lanes) __attribute__((always_inline)) {
    body(at, Words(load(static_cast<const float*>(in) + at, lanes)));
  });
}

void pack_pairs(const void* quantized, int64_t count, char* out) {
  for_words(quantized, count / 4, [&](int64_t at, Words quads) {
    const Vec even = Vec(quads & 0x00ff00ff), odd = Vec(quads >> 8 & 0x00ff00ff);
    write(out + 8 * at, shuffle<Zipped<0>>(even, odd));
    write(out + 8 * at + sizeof(Vec), shuffle<Zipped<1>>(even, odd));
  });
}

// The nearest bfloat16 is in the upper half.
LITE_INLINE Words rounded(Words x) {
  return Vec(x) == Vec(x) ? x + 0x7fff + (x >> 16 & 1) : x | 0x400000;
}

void pack_rounded(const void* floats, int64_t count, char* out) {
  for_words(floats, count,
            [&](int64_t at, Words x) { write(out + 4 * at, rounded(x) & 0xffff0000); });
}

#if defined(LITE_WIDE_PAIRS) || defined(__wasm__)
template <class Method, int kSlowdownPercent>
constexpr WinogradConfig kWinograd{{QuantizedTransforms<TwoOfThreeTaps, TwoOfThreeTaps>::kScheme,
                                    QuantizedTransforms<FourOfThreeTaps, FourOfThreeTaps>::kScheme,
                                    QuantizedTransforms<OneTap, FourOfThreeTaps>::kScheme,
                                    QuantizedTransforms<OneTap, FourOfFiveTaps>::kScheme},
                                   multiply<Method>,
                                   kSlowdownPercent / 100.0,
                                   kLanes == 4 ? kPanel : 2 * kLanes};

constexpr bool has_declared_tiles(const WinogradConfig& winograd) {
  const QuantizedScheme* scheme = winograd.schemes;
  for (const WinogradTile& tile : QuantizedWinogradRules::kTiles) {
    if (scheme->y.taps != tile.kernel_rows || scheme->x.taps != tile.kernel_columns ||
        scheme->y.outputs != tile.rows || scheme->x.outputs != tile.columns)
      return false;
    ++scheme;
  }
  return true;
}
static_assert(has_declared_tiles(kWinograd<Dot<add_pairs>, 100>), "see lite/ops/winograd.py");
#endif

[[maybe_unused]] void pack_signed(const void* quantized, int64_t count, char* out) {
  for_words(quantized, count / 4,
            [&](int64_t at, Words quads) { write(out + 4 * at, quads ^ 0x80808080); });
}

#ifdef LITE_DOT_PRODUCTS
void pack_bfloat16(const void* floats, int64_t count, char* out) {
  using Bfloat16s = uint16_t __attribute__((vector_size(sizeof(Vec) / 2)));
  for_words(floats, count, [&](int64_t at, Words x) {
    write(out + 2 * at, __builtin_convertvector(rounded(x) >> 16, Bfloat16s));
  });
}
#endif

}  // namespace

GemmConfig gemm_config(GemmTypes types, [[maybe_unused]] bool has_dot_products) {
  [[maybe_unused]] bool has_small_pairs = types == GemmTypes::kUint8BySmallPairs;
  if (has_small_pairs) types = GemmTypes::kUint8ByInt8;
#ifdef LITE_DOT_PRODUCTS
  if (has_dot_products && types == GemmTypes::kUint8ByInt8) {
#ifdef LITE_WIDE_PAIRS
    return {multiply<Dot<add_quads>>, nullptr, 1, 0, &kWinograd<Dot<add_dot_pairs>, 200>};
#else
    return {multiply<Dot<add_quads>>, pack_signed, 1, kQuadInputShift};
#endif
  }
  if (has_dot_products && types == GemmTypes::kBfloat16) {
    return {multiply<Dot<add_bfloats>>, pack_bfloat16, 2, 0};
  }
#endif
#ifdef LITE_ISA_relaxed
  const RelaxedDots dots = types == GemmTypes::kUint8ByInt8 ? relaxed_dots() : RelaxedDots::kOther;
  if (dots == RelaxedDots::kUnsigned) return {multiply<Dot<add_relaxed_quads>>, nullptr, 1, 0};
  if (dots == RelaxedDots::kSigned) return {multiply<Dot<add_relaxed_quads>>, pack_signed, 1, 128};
  if (dots == RelaxedDots::kOther) has_small_pairs = false;
#endif
#if defined(LITE_WIDE_PAIRS) || defined(LITE_ISA_relaxed)
  if (has_small_pairs) {
    return {multiply<Dot<add_small_quads>>, nullptr, 1, 0, &kWinograd<Dot<add_pairs>, 120>};
  }
#endif
#if defined(LITE_WIDE_PAIRS) || defined(__wasm__)
  if (types == GemmTypes::kUint8ByInt8) {
    return {multiply<Uint8Pairs>, pack_pairs, 2, 0, &kWinograd<Dot<add_pairs>, 100>};
  }
#endif
  if (types == GemmTypes::kUint8ByInt8) return {multiply<Uint8Pairs>, pack_pairs, 2, 0};
  if (types == GemmTypes::kBfloat16) return {multiply<WidenedBfloat16>, pack_rounded, 4, 0};
  if (types == GemmTypes::kFloatsByInt8) return {multiply<WidenedInt8>, nullptr, 4, 0};
  return {multiply<WidenedFloat16>, nullptr, 4, 0};
}

}  // namespace lite::LITE_ISA
