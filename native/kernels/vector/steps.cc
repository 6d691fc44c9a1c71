// The float32 steps of element-wise programs.
#include "kernels/vector/functions.h"
#include "kernels/vector/math.h"
#include "runtime/schema_generated.h"

namespace lite::LITE_ISA {
namespace {

// Reads along one row of a lane. A repeated element is spread over a vector that is read again.
class Reader {
 public:
  LITE_INLINE void start(const Lane& lane, int64_t row, Vec& spread) {
    from_ = static_cast<const float*>(lane.data) + row * lane.row_stride;
    mask_ = -lane.step;
    if (lane.step) return;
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

LITE_INLINE Vec negate(Vec x) { return -x; }
LITE_INLINE Vec ceil(Vec x) { return -floor(-x); }
LITE_INLINE Vec silu(Vec x) { return x * sigmoid(x); }
LITE_INLINE Vec add(Vec a, Vec b) { return a + b; }
LITE_INLINE Vec subtract(Vec a, Vec b) { return a - b; }
LITE_INLINE Vec multiply(Vec a, Vec b) { return a * b; }
LITE_INLINE Vec divide(Vec a, Vec b) { return a / b; }
LITE_INLINE Vec prelu(Vec x, Vec slope) { return x < 0 ? x * slope : x; }
LITE_INLINE Vec clip(Vec x, Vec low, Vec high) {
  x = x < low ? low : x;
  return x > high ? high : x;
}

}  // namespace

TileFunction step(int fn) {
  // clang-format off
  switch (Fn(fn)) {
    case Fn::kNeg: return over_tile<negate, 1>;
    case Fn::kAbs: return over_tile<abs, 1>;
    case Fn::kFloor: return over_tile<floor, 1>;
    case Fn::kCeil: return over_tile<ceil, 1>;
    case Fn::kRound: return over_tile<round, 1>;
    case Fn::kSqrt: return over_tile<sqrt, 1>;
    case Fn::kExp: return over_tile<exp, 1>;
    case Fn::kTanh: return over_tile<tanh, 1>;
    case Fn::kErf: return over_tile<erf, 1>;
    case Fn::kSigmoid: return over_tile<sigmoid, 1>;
    case Fn::kSilu: return over_tile<silu, 1>;
    case Fn::kHardSwish: return over_tile<hard_swish, 1>;
    case Fn::kGelu: return over_tile<gelu, 1>;
    case Fn::kGeluTanh: return over_tile<gelu_tanh, 1>;
    case Fn::kAdd: return over_tile<add, 2>;
    case Fn::kSub: return over_tile<subtract, 2>;
    case Fn::kMul: return over_tile<multiply, 2>;
    case Fn::kDiv: return over_tile<divide, 2>;
    case Fn::kMin: return over_tile<minimum, 2>;
    case Fn::kMax: return over_tile<maximum, 2>;
    case Fn::kPrelu: return over_tile<prelu, 2>;
    case Fn::kClip: return over_tile<clip, 3>;
    default: return nullptr;
  }
  // clang-format on
}

}  // namespace lite::LITE_ISA
