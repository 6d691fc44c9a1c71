// GEMM on low-precision weights, which are read from their panels and widened in registers.
//
// A method says how: a run of weights is loaded as one word for each column, and has `kParts`. Each
// part meets one word of a packed row.
#include "kernels/microkernels/functions.h"
#include "kernels/microkernels/quantized/amx_tiles.h"
#include "kernels/microkernels/quantized/api.h"
#include "kernels/microkernels/quantized/float16_tiles.h"
#include "kernels/microkernels/quantized/matrix_tiles.h"
#include "kernels/microkernels/quantized/packing.h"
#include "kernels/microkernels/quantized/short_sums.h"
#include "kernels/microkernels/quantized/tiles.h"
#include "kernels/microkernels/quantized/wasm_tiles.h"
#include "kernels/microkernels/quantized/widened_pieces.h"
#include "kernels/microkernels/quantized/window_tiles.h"
#include "kernels/microkernels/quantized/winograd.h"
#include "simd/integers.h"

namespace lite::LITE_ISA {
namespace {

struct BroadcastWords {
  using Lanes = void;  // Or the product that takes its inputs from a vector's lanes.
  [[maybe_unused]] static constexpr bool kMakesBytes = false, kScalesRows = false;
};

struct WholeWords : BroadcastWords {
  static constexpr int kRunBytes = 4;
  static LITE_INLINE Words load_run(const char* from) { return read<Words>(from); }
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

struct WidenedFloat16 : BroadcastWords, FloatSums {
  static constexpr int kRunBytes = 2, kParts = 1;
  static LITE_INLINE Words load_run(const char* from) { return Words(widen_float16(from)); }
  static LITE_INLINE Words part(Words run, int) { return run; }
};

template <auto kAdd, class LaneProduct = void>
struct Dot : WholeWords {
  using Lanes = LaneProduct;
  static constexpr int kParts = 1;
  static LITE_INLINE Words part(Words run, int) { return run; }
  static LITE_INLINE Words add(Words sums, Words a, Words b) { return kAdd(sums, a, b); }
};

template <class Method>
GemmConfig on_bytes(decltype(GemmConfig::pack) pack, uint32_t input_shift,
                    const WinogradConfig* winograd) {
  GemmConfig config{multiply<ToBytes<Method>>, pack, 1, input_shift, winograd};
  config.byte_strip = ToBytes<Method>::kMakesBytes ? kMaxVectors * kLanes : 0;
  if constexpr (Method::kScalesRows) {
    config.finishes = [](const Requantization& job) { return job.suits_rows() || job.is_plain(); };
  }
  return config;
}

template <class Method>
void multiply_floats(const QuantizedGemm& p) {
  if (p.rows <= kMaxRows) return multiply<Method>(p);
  widen_pieces(p, kWidening<Method>);
}

template <class Method>
GemmConfig on_floats(decltype(GemmConfig::pack) pack = nullptr,
                     decltype(GemmConfig::widen) widen = widen_runs<Method, true>) {
  GemmConfig config{multiply_floats<Method>, pack, 4, 0};
  config.widen = widen, config.finishes = suits_register_epilogue;
  if (kPieceDepth > kStackDepth) config.deep_panels = kPieceDepth * kMaxVectors * kLanes;
  return config;
}

#ifdef __wasm__
void multiply_pairs(const QuantizedGemm& p) {
  if (p.rows <= kMaxRows || p.runs == p.unread_runs) return multiply<Uint8Pairs>(p);
  multiply_widened_pairs(p, widen_runs<Uint8Pairs>);
}
#else
constexpr auto multiply_pairs = multiply<Uint8Pairs>;
#endif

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

// Without a `multiply` if this set has no such instructions.
GemmConfig with_dots([[maybe_unused]] bool is_bfloat) {
#if defined(LITE_LANE_PRODUCTS)
  if (is_bfloat) return {multiply<Dot<add_bfloats, BfloatLanes>>, pack_bfloat16, 2, 0};
  return on_bytes<Dot<add_quads, QuadLanes>>(pack_signed, kQuadInputShift, nullptr);
#elif defined(LITE_DOT_PRODUCTS)
#ifdef LITE_ISA_avx512
  if (is_bfloat) return {multiply<Dot<add_bfloats>>, pack_bfloat16, 2, 0};
#endif
  if (is_bfloat) return {};
  GemmConfig config =
      on_bytes<ScalingRows<Dot<add_quads>>>(nullptr, 0, &kWinograd<Dot<add_dot_pairs>, 200>);
  config.multiply_windows = multiply_windows<Dot<add_quads>>;
  return config;
#else
  return {};
#endif
}

GemmConfig with_matrices([[maybe_unused]] bool is_bfloat) {
#if defined(LITE_LANE_PRODUCTS)
  if (is_bfloat) {
    return {multiply_matrices<add_bfloat_matrices>, pack_bfloat_matrices, 2, 0, nullptr, 2};
  }
  return {multiply_matrices<add_byte_matrices>, pack_byte_matrices, 1, 0, nullptr, 2};
#elif defined(LITE_AMX)
  if (is_bfloat) return {multiply_on_amx<amx::Bfloats>, pack_bfloat16, 2, 0};
  return {multiply_on_amx<amx::Bytes>, nullptr, 1, 0};
#else
  return {};
#endif
}

}  // namespace

GemmConfig gemm_config(GemmTypes types, Products products) {
  [[maybe_unused]] bool has_small_pairs = types == GemmTypes::kUint8BySmallPairs;
  if (has_small_pairs) types = GemmTypes::kUint8ByInt8;
  const bool is_bfloat = types == GemmTypes::kBfloat16;
  if (products != Products::kPlain && (is_bfloat || types == GemmTypes::kUint8ByInt8)) {
    const GemmConfig config =
        products == Products::kDots ? with_dots(is_bfloat) : with_matrices(is_bfloat);
    if (config.multiply) return config;
  }
#ifdef LITE_LANE_PRODUCTS
  if (products == Products::kFloat16) {
    return {multiply_float16, pack_float16, 2, 0, nullptr, 1, kHalfRowExtra};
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
    GemmConfig config = on_bytes<Dot<add_small_quads>>(nullptr, 0, &kWinograd<Dot<add_pairs>, 140>);
#ifdef LITE_ISA_avx2
    config.short_sums = &kShortSums;
#endif
    return config;
  }
#endif
#if defined(LITE_WIDE_PAIRS) || defined(__wasm__)
  if (types == GemmTypes::kUint8ByInt8) {
    return {multiply_pairs, pack_pairs, 2, 0, &kWinograd<Dot<add_pairs>, 100>};
  }
#endif
  if (types == GemmTypes::kUint8ByInt8) return {multiply_pairs, pack_pairs, 2, 0};
  if (is_bfloat) return on_floats<WidenedBfloat16>(pack_rounded, nullptr);
  if (types == GemmTypes::kFloatsByInt8) return on_floats<WidenedInt8>();
  return on_floats<WidenedFloat16>();
}

}  // namespace lite::LITE_ISA
