// The float32 steps of element-wise programs.
#include "kernels/microkernels/elementwise/pipelines.h"
#include "kernels/microkernels/functions.h"
#include "kernels/microkernels/math.h"
#include "runtime/schema_generated.h"
#include "runtime/tailoring.h"

namespace lite::LITE_ISA {
namespace {

constexpr bool kHasWideSteps = is_built(LITE_BUILT_KERNELS, "wide_steps");
constexpr bool kHasUncommonSteps = has_feature("uncommon_steps") && !kIsSpare;
// With four lanes and 16 registers, GCC would spill the vectors.
constexpr bool kInterleaves = kHasWideSteps && (kLanes > 4 || (kRegisters == 32 && !kIsSmallBuild));

// Reads along one row of a view. A repeated element is spread over a vector that is read again.
class Reader {
 public:
  LITE_INLINE void start(const StridedView& view, int64_t row, Vec& spread) {
    from_ = static_cast<const float*>(view.data) + row * view.row_stride;
    mask_ = -view.step;
    if (view.step) return;
    spread = splat(*from_);
    from_ = reinterpret_cast<const float*>(&spread);
  }
  template <class Last>
  LITE_INLINE Vec read(int64_t at, Last lanes) const {
    return load(from_ + (at & mask_), lanes);
  }

 private:
  const float* from_;
  int64_t mask_;
};

template <auto kFunction, int kArity>
void over_tile(const Tile& shared) {
  const Tile tile = shared;
  Vec spread[kArity];
  for (int64_t row = 0; row < tile.rows; ++row) {
    Reader in[kArity];
    LITE_UNROLL for (int i = 0; i < kArity; ++i) in[i].start(tile.in[i], row, spread[i]);
    float* out = static_cast<float*>(tile.out) + row * tile.out_stride;
    for_vectors(tile.columns, [&](int64_t at, auto lanes) __attribute__((always_inline)) {
      Vec x = in[0].read(at, lanes);
      if constexpr (kArity == 1) x = kFunction(x);
      if constexpr (kArity == 2) x = kFunction(x, in[1].read(at, lanes));
      if constexpr (kArity == 3) x = kFunction(x, in[1].read(at, lanes), in[2].read(at, lanes));
      store(out + at, x, lanes);
    });
  }
}

// One slower loop, for all the functions that a tailored build's models do not use.
[[gnu::noinline, maybe_unused]] void over_tile_by_calls(const Tile& tile, int arity,
                                                        Vec (*function)(Vec, Vec)) {
  Vec spread[2];
  for (int64_t row = 0; row < tile.rows; ++row) {
    Reader first, last;
    first.start(tile.in[0], row, spread[0]), last.start(tile.in[arity - 1], row, spread[1]);
    float* out = static_cast<float*>(tile.out) + row * tile.out_stride;
    for (int64_t at = 0; at < tile.columns; at += kLanes) {
      const Part lanes(int(smaller(kLanes, tile.columns - at)));
      store(out + at, function(first.read(at, lanes), last.read(at, lanes)), lanes);
    }
  }
}

template <auto kFunction, int kArity>
void over_tile_compactly(const Tile& tile) {
  if constexpr (kArity == 1) {
    over_tile_by_calls(tile, 1, [](Vec x, Vec) { return kFunction(x); });
  } else {
    over_tile_by_calls(tile, 2, [](Vec a, Vec b) { return kFunction(a, b); });
  }
}

template <auto kFunction, int kArity>
constexpr TileFunction kUncommon =
    kHasUncommonSteps ? over_tile<kFunction, kArity> : over_tile_compactly<kFunction, kArity>;

// For a function whose steps wait on each other for longer than the CPU can look ahead.
template <auto kFunction>
void run_groups(const Tile& tile, int64_t columns) {
  for (int64_t row = 0; row < tile.rows; ++row) {
    const float* in = static_cast<const float*>(tile.in[0].data) + row * tile.in[0].row_stride;
    float* out = static_cast<float*>(tile.out) + row * tile.out_stride;
    for (int64_t at = 0; at < columns; at += kTogetherLanes) {
      Vec x[kTogether];
      LITE_UNROLL for (int v = 0; v < kTogether; ++v) x[v] = kFunction(load(in + at + v * kLanes));
      LITE_UNROLL for (int v = 0; v < kTogether; ++v) store(out + at + v * kLanes, x[v]);
    }
  }
}

// The pipelines' order is kept only on x86-64.
template <auto kFunction, auto kAdvance>
constexpr auto kPipelined = kLanes > 4 ? run_pipeline<kAdvance> : run_groups<kFunction>;

template <auto kFunction, auto kRunGroups = run_groups<kFunction>>
void over_tile_together(const Tile& shared) {
  if (!kHasWideSteps) return over_tile_compactly<kFunction, 1>(shared);
  if (!kInterleaves) return over_tile<kFunction, 1>(shared);
  Tile tile = shared;
  const int64_t count = tile.in[0].step ? tile.columns / kTogetherLanes * kTogetherLanes : 0;
  if (count) kRunGroups(tile, count);
  tile.in[0].data = static_cast<const float*>(tile.in[0].data) + count;
  tile.out = static_cast<float*>(tile.out) + count;
  if (tile.columns -= count) over_tile<kFunction, 1>(tile);
}

// An angle that is too large for the vector form is passed through, for the C library to take.
template <int kQuarters>
LITE_INLINE Vec sine_if_small(Vec x) {
  return abs(x) > kLargestAngle ? x : sine<kQuarters>(x);
}

template <int kQuarters>
void sine_tile(const Tile& tile) {
  over_tile<sine_if_small<kQuarters>, 1>(tile);
  for (int64_t row = 0; row < tile.rows; ++row) {
    float* out = static_cast<float*>(tile.out) + row * tile.out_stride;
    Bits is_left{};
    for_vectors(tile.columns, [&](int64_t at, auto lanes) {
      is_left |= abs(load(out + at, lanes)) > kLargestAngle;
    });
    if (!any(is_left)) continue;
    for (float* x = out; x < out + tile.columns; ++x) {
      if (__builtin_fabsf(*x) > kLargestAngle)
        *x = float(kQuarters ? __builtin_cos(*x) : __builtin_sin(*x));
    }
  }
}

LITE_INLINE Vec negate(Vec x) { return -x; }
LITE_INLINE Vec ceil(Vec x) { return -floor(-x); }
LITE_INLINE Vec add(Vec a, Vec b) { return a + b; }
LITE_INLINE Vec subtract(Vec a, Vec b) { return a - b; }
LITE_INLINE Vec multiply(Vec a, Vec b) { return a * b; }
LITE_INLINE Vec divide(Vec a, Vec b) { return a / b; }
LITE_INLINE Vec clip(Vec x, Vec low, Vec high) {
  x = x < low ? low : x;
  return x > high ? high : x;
}

}  // namespace

TileFunction step(int fn) {
  // clang-format off
  switch (Fn(fn)) {
    case Fn::kNeg: return kUncommon<negate, 1>;
    case Fn::kAbs: return kUncommon<abs, 1>;
    case Fn::kFloor: return kUncommon<floor, 1>;
    case Fn::kCeil: return kUncommon<ceil, 1>;
    case Fn::kRound: return kUncommon<round, 1>;
    case Fn::kSqrt: return kUncommon<sqrt, 1>;
    case Fn::kExp: return over_tile_together<exp>;
    case Fn::kTanh: return over_tile_together<tanh>;
    case Fn::kErf: return over_tile_together<erf>;
    case Fn::kSigmoid: return over_tile_together<sigmoid>;
    case Fn::kSilu: return over_tile_together<silu, kPipelined<silu, advance_silu>>;
    case Fn::kHardSwish: return over_tile<hard_swish, 1>;
    case Fn::kGelu: return over_tile_together<gelu, kPipelined<gelu, advance_gelu>>;
    case Fn::kGeluTanh: return over_tile_together<gelu_tanh>;
    case Fn::kExpm1: return kHasWideSteps ? over_tile_together<expm1> : nullptr;
    case Fn::kSoftplus: return kHasWideSteps ? over_tile_together<softplus> : nullptr;
    case Fn::kLog: return kHasWideSteps ? over_tile<log, 1> : nullptr;
    case Fn::kSin: return kHasWideSteps ? sine_tile<0> : nullptr;
    case Fn::kCos: return kHasWideSteps ? sine_tile<1> : nullptr;
    case Fn::kAdd: return over_tile<add, 2>;
    case Fn::kSub: return kUncommon<subtract, 2>;
    case Fn::kMul: return over_tile<multiply, 2>;
    case Fn::kDiv: return kUncommon<divide, 2>;
    case Fn::kMin: return kUncommon<minimum, 2>;
    case Fn::kMax: return kUncommon<maximum, 2>;
    case Fn::kPrelu: return kUncommon<prelu, 2>;
    case Fn::kClip: return over_tile<clip, 3>;
    default: return nullptr;
  }
  // clang-format on
}

}  // namespace lite::LITE_ISA
