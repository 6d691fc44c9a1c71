// The element-wise steps between float32 and a smaller type: quantized values, bools and float16.
#include "kernels/microkernels/functions.h"
#include "kernels/microkernels/math.h"
#include "runtime/schema_generated.h"
#include "runtime/tailoring.h"
#include "simd/integers.h"

namespace lite::LITE_ISA {
namespace {

template <class T>
LITE_INLINE const T* row_of(const StridedView& view, int64_t row) {
  return static_cast<const T*>(view.data) + row * view.row_stride;
}

template <class Last>
LITE_INLINE Vec floats_at(const StridedView& view, int64_t row, int64_t at, Last lanes) {
  const float* from = row_of<float>(view, row);
  return view.step ? load(from + at, lanes) : splat(*from);
}

template <class Last>
LITE_INLINE Words bytes_at(const StridedView& view, int64_t row, int64_t at, Last lanes) {
  const uint8_t* from = row_of<uint8_t>(view, row);
  return view.step ? widen(from + at, lanes) : splat_word(*from);
}

// Calls `body(tile, row, at, lanes, out)` on each vector of the result.
template <class Out, class Body>
LITE_INLINE void over_tile(const Tile& shared, const Body& body) {
  const Tile tile = shared;
  for (int64_t row = 0; row < tile.rows; ++row) {
    Out* out = static_cast<Out*>(tile.out) + row * tile.out_stride;
    for_vectors(tile.columns, [&](int64_t at, auto lanes) __attribute__((always_inline)) {
      body(tile.in, row, at, lanes, out + at);
    });
  }
}

#define LITE_STEP(Out)                                                      \
  [&](const StridedView* in, int64_t row, int64_t at, auto lanes, Out* out) \
      __attribute__((always_inline))

// An infinite scale counts too, but not 0 / 0: a pruned channel may have a scale of 0.
[[gnu::noinline]] void report_nan(const Tile& tile) {
  NanWatch watch;
  over_tile<uint8_t>(
      tile, [&](const StridedView* in, int64_t row, int64_t at, auto lanes, uint8_t*) {
        watch.see(fma(floats_at(in[1], row, at, lanes), Vec{}, floats_at(in[0], row, at, lanes)));
      });
  if (watch.has_seen()) report(tile.fault, Fault::kNanQuantized);
}

// Adding and taking away this rounds whatever will not saturate anyway.
LITE_INLINE Vec quantized(Vec x, Vec scale, Vec zero_point) {
  return x / scale + kRounder - kRounder + zero_point;
}

// A division is slow. Its quotient lies between the products with two factors either side of the
// reciprocal, so wherever those round alike it is not needed.
class Reciprocals {
 public:
  LITE_INLINE Reciprocals(float scale, float zero_point)
      : low_(splat(1 / scale * (1 - kMargin))),
        high_(splat(1 / scale * (1 + kMargin))),
        rounder_(splat(kRounder + zero_point)),
        apply_(scale > 0x1p-100f && scale < 0x1p100f && rounder_[0] - kRounder == zero_point &&
               zero_point >= 0 && zero_point <= 255) {}

  // Returns false if any needs the division, as all do that are not finite or near 2^22 in size.
  template <int kCount>
  LITE_INLINE bool quantize(const Vec (&x)[kCount], Words (&to)[kCount]) const {
    Bits differences{};
    LITE_UNROLL for (int v = 0; v < kCount; ++v) {
      const Vec rounded = fma(x[v], low_, rounder_);
      differences |= Bits(rounded - fma(x[v], high_, rounder_));
      to[v] = Words(rounded) - Words(splat(kRounder));
    }
    return apply_ && !any(differences);
  }

 private:
  static constexpr float kMargin = 0x1p-21f;  // Twice the four roundings that it must cover.
  const Vec low_, high_, rounder_;
  const bool apply_;
};

// The usual case, of one scale and zero point a row, four vectors at a time. It leaves the columns
// that remain in `tile`, and returns a sum as `quantize` makes.
LITE_INLINE Vec quantize_groups(Tile& tile) {
  constexpr int kVectors = 4;
  Vec sum{};
  if (kIsSmallBuild || !tile.in[0].step || tile.in[1].step || tile.in[2].step) return sum;
  const int64_t count = tile.columns / (kVectors * kLanes) * (kVectors * kLanes);
  for (int64_t row = 0; row < tile.rows && count; ++row) {
    const float* in = row_of<float>(tile.in[0], row);
    const Vec scale = splat(*row_of<float>(tile.in[1], row));
    const Vec zero_point = splat(*row_of<float>(tile.in[2], row));
    const Reciprocals reciprocals(scale[0], zero_point[0]);
    uint8_t* out = static_cast<uint8_t*>(tile.out) + row * tile.out_stride;
    for (int64_t at = 0; at < count; at += kVectors * kLanes) {
      Vec x[kVectors];
      Words whole[kVectors];
      LITE_UNROLL for (int v = 0; v < kVectors; ++v) x[v] = load(in + at + v * kLanes);
      if (__builtin_expect(reciprocals.quantize(x, whole), true)) {
        store_saturated(out + at, whole);
      } else {
        sum = fma((x[0] + x[1]) + (x[2] + x[3]), scale, sum);
        LITE_UNROLL for (Vec& own : x) own = quantized(own, scale, zero_point);
        store_quantized(out + at, x);
      }
    }
  }
  tile.in[0].data = static_cast<const float*>(tile.in[0].data) + count;
  tile.out = static_cast<uint8_t*>(tile.out) + count, tile.columns -= count;
  return sum;
}

void quantize(const Tile& tile) {
  Tile rest = tile;
  // This sum costs one instruction, and is finite only if all its factors are.
  Vec sum = quantize_groups(rest);
  over_tile<uint8_t>(
      rest, LITE_STEP(uint8_t) {
        const Vec x = floats_at(in[0], row, at, lanes), scale = floats_at(in[1], row, at, lanes);
        sum = fma(x, scale, sum);
        store_quantized(out, quantized(x, scale, floats_at(in[2], row, at, lanes)), lanes);
      });
  if (any(sum - sum != 0)) report_nan(tile);
}

void dequantize(const Tile& tile) {
  over_tile<float>(
      tile, LITE_STEP(float) {
        const Vec centred =
            to_floats(bytes_at(in[0], row, at, lanes)) - floats_at(in[2], row, at, lanes);
        store(out, centred * floats_at(in[1], row, at, lanes), lanes);
      });
}

template <Fn kFn>
void compare(const Tile& tile) {
  over_tile<uint8_t>(
      tile, LITE_STEP(uint8_t) {
        const Vec a = floats_at(in[0], row, at, lanes), b = floats_at(in[1], row, at, lanes);
        const Bits holds = kFn == Fn::kEqual ? a == b : kFn == Fn::kLess ? a < b : a <= b;
        store_quantized(out, Vec(holds & Bits(splat(1))), lanes);
      });
}

void select(const Tile& tile) {
  over_tile<float>(
      tile, LITE_STEP(float) {
        const Vec a = floats_at(in[1], row, at, lanes), b = floats_at(in[2], row, at, lanes);
        store(out, bytes_at(in[0], row, at, lanes) != 0 ? a : b, lanes);
      });
}

void cast_float16(const Tile& tile) {
  const int64_t columns = tile.columns, step = tile.in[0].step;
  for (int64_t row = 0; row < tile.rows; ++row) {
    const uint16_t* in = row_of<uint16_t>(tile.in[0], row);
    float* out = static_cast<float*>(tile.out) + row * tile.out_stride;
    int64_t at = 0;
    for (; step && at + kLanes <= columns; at += kLanes) store(out + at, widen_float16(in + at));
    for (; at < columns; ++at) {
      const uint16_t one[kLanes] = {in[at * step]};
      out[at] = widen_float16(one)[0];
    }
  }
}

}  // namespace

TileFunction mixed_type_step(int fn, int from) {
  if (DType(from) == DType::kFloat16) return Fn(fn) == Fn::kCast ? cast_float16 : nullptr;
  if (DType(from) != DType::kFloat32) return nullptr;
  // clang-format off
  switch (Fn(fn)) {
    case Fn::kQuantize: return quantize;
    case Fn::kDequantize: return dequantize;
    case Fn::kEqual: return compare<Fn::kEqual>;
    case Fn::kLess: return compare<Fn::kLess>;
    case Fn::kLessEqual: return compare<Fn::kLessEqual>;
    case Fn::kWhere: return select;
    default: return nullptr;
  }
  // clang-format on
}

}  // namespace lite::LITE_ISA
