// The end of every tile: its epilogue, in registers, and the store.
#pragma once

#include "kernels/microkernels/api.h"
#include "kernels/microkernels/math.h"
#include "runtime/tailoring.h"

namespace lite::LITE_ISA {

// Where a tile of `kVectors` vectors a row lies. Only its last vector can be partial.
template <int kVectors, class Last>
struct Region {
  int64_t column, offset, stride;
  int rows;
  Last last;

  LITE_INLINE Vec read(const float* from, int vector) const {
    return vector + 1 < kVectors ? load(from + vector * kLanes)
                                 : load(from + vector * kLanes, last);
  }
  LITE_INLINE void write(float* to, int vector, Vec x) const {
    vector + 1 < kVectors ? store(to + vector * kLanes, x) : store(to + vector * kLanes, x, last);
  }
  LITE_INLINE Vec read(const Channelwise& values, int vector, float absent) const {
    if (!values.data) return splat(absent);
    return values.step ? read(values.data + column, vector) : splat(*values.data);
  }
  // Calls `body(sum, address, lanes)` on each vector, in an array that is laid out like the output.
  template <class Item, int kRows, class Body>
  LITE_INLINE void each_vector(Item* array, Vec (&sums)[kRows][kVectors], const Body& body) const {
    Item* at = array + offset;
    LITE_UNROLL for (int r = 0; r < kRows; ++r, advance(at, stride)) {
      if (r >= rows) return;
      LITE_UNROLL for (int v = 0; v + 1 < kVectors; ++v) body(sums[r][v], at + v * kLanes, Whole{});
      body(sums[r][kVectors - 1], at + (kVectors - 1) * kLanes, last);
    }
  }
};

#define LITE_EACH_SUM \
  LITE_UNROLL for (int r = 0; r < kRows; ++r) LITE_UNROLL for (int v = 0; v < kVectors; ++v)

template <int kRows, int kVectors, class Last>
LITE_INLINE void start_from_bias(Vec (&sums)[kRows][kVectors], const RegisterEpilogue& epilogue,
                                 const Region<kVectors, Last>& region) {
  LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
    Vec bias = region.read(epilogue.bias, v, 0);
    LITE_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] = bias;
  }
}

template <int kRows, int kVectors, class AnyRegion>
LITE_INLINE void add_residual(Vec (&sums)[kRows][kVectors], const float* residual,
                              const AnyRegion& region) {
  if (!residual) return;
  region.each_vector(residual, sums,
                     [](Vec& sum, const float* at, auto lanes)
                         __attribute__((always_inline)) { sum += load(at, lanes); });
}

template <int kRows, int kVectors>
LITE_INLINE void activate(Vec (&sums)[kRows][kVectors], const RegisterEpilogue& epilogue) {
  if (epilogue.activation == Activation::kClamp) {
    Vec low = splat(epilogue.low), high = splat(epilogue.high);
    if constexpr (kLanes > 4 && kRows * kVectors > 8) {
      // A ReLU has no upper bound, and in a short tile each step that it saves shows.
      LITE_EACH_SUM sums[r][v] = at_least(sums[r][v], low);
      if (epilogue.high < __builtin_inff()) LITE_EACH_SUM sums[r][v] = at_most(sums[r][v], high);
    } else {
      LITE_EACH_SUM sums[r][v] = clamp(sums[r][v], low, high);
    }
  } else if (epilogue.activation == Activation::kHardSwish) {
    LITE_EACH_SUM {
      sums[r][v] = hard_swish(sums[r][v]);
      keep_in_register(sums[r][v]);
    }
  }
}

// Everything that follows the bias. Left alone, the compiler would fuse multiplies and adds
// differently in each tile size, and a result would depend on how the threads share the work.
template <int kRows, int kVectors, class AnyRegion>
LITE_INLINE void apply_epilogue(Vec (&sums)[kRows][kVectors], const RegisterEpilogue& epilogue,
                                const AnyRegion& region) {
  add_residual(sums, epilogue.residual_before, region);
  if (kHasRegisterPrelu && epilogue.slope.data) {
    LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
      const Vec slope = region.read(epilogue.slope, v, 1);
      LITE_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] = prelu(sums[r][v], slope);
    }
  }
  activate(sums, epilogue);
  if (epilogue.scale.data || epilogue.shift.data) {
    LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
      Vec scale = region.read(epilogue.scale, v, 1), shift = region.read(epilogue.shift, v, -0.f);
      LITE_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] = fma(sums[r][v], scale, shift);
    }
  }
  add_residual(sums, epilogue.residual_after, region);
}

template <int kRows, int kVectors, class Last>
LITE_INLINE void store_with_epilogue(Vec (&sums)[kRows][kVectors], const RegisterEpilogue& epilogue,
                                     float* out, const Region<kVectors, Last>& region) {
  apply_epilogue(sums, epilogue, region);
  region.each_vector(out, sums, [](Vec& sum, float* at, auto lanes) __attribute__((always_inline)) {
    store(at, sum, lanes);
  });
}

// The commonest epilogue, which a short tile should not have to test for part by part.
struct ClampOnly {
  LITE_INLINE explicit ClampOnly(const RegisterEpilogue& e)
      : low(splat(e.activation == Activation::kClamp ? e.low : -__builtin_inff())),
        high(splat(e.activation == Activation::kClamp ? e.high : __builtin_inff())),
        suffices(e.activation != Activation::kHardSwish && !e.residual_before && !e.slope.data &&
                 !e.scale.data && !e.shift.data && !e.residual_after) {}

  template <int kRows, int kVectors, class Last>
  LITE_INLINE void store_tile(Vec (&sums)[kRows][kVectors], float* out,
                              const Region<kVectors, Last>& region) const {
    region.each_vector(out, sums,
                       [&](Vec& sum, float* at, auto lanes) __attribute__((always_inline)) {
                         store(at, clamp(sum, low, high), lanes);
                       });
  }

  const Vec low, high;
  const bool suffices;
};

}  // namespace lite::LITE_ISA
