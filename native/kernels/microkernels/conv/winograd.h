// Winograd's minimal filtering along one axis. The filter and the input are evaluated at a few
// points, multiplied there, and interpolated back. The points are 0, pairs of +p and -p, and
// infinity; a pair shares its even and its odd terms.
#pragma once

#include "kernels/microkernels/api.h"
#include "simd/simd.h"

namespace lite::LITE_ISA {

template <int kTapCount, int kPointCount>
struct Filtering {
  static constexpr int kTaps = kTapCount, kPoints = kPointCount, kOutputs = kPoints - kTaps + 1;
  static constexpr int kPairs = kPoints / 2 - 1;

  // Of all multiples of 1/16, these magnify rounding errors least.
  static constexpr double point(int pair) {
    return kPairs == 2 ? (pair ? 23.0 / 16 : 11.0 / 16) : pair == 0 ? 0.5 : pair;
  }
  static constexpr double power(int pair, int exponent) {
    return exponent ? point(pair) * power(pair, exponent - 1) : 1;
  }
  // The coefficient of z^degree in the product of (z - p^2) over all pairs but `skipped`.
  static constexpr double coefficient(int skipped, int degree, int pair = 0) {
    if (degree < 0) return 0;
    if (pair == kPairs) return degree == 0;
    double rest = coefficient(skipped, degree, pair + 1);
    return pair == skipped ? rest
                           : coefficient(skipped, degree - 1, pair + 1) - power(pair, 2) * rest;
  }

  struct Constants {
    float basis[kPairs + 1][kPairs + 1] = {};  // For each pair, and last for 0 and infinity.
    float powers[kPairs][kPoints] = {}, weights[kPairs][kOutputs] = {}, weight_of_zero = 0;

    constexpr Constants() {
      for (int pair = 0; pair <= kPairs; ++pair) {
        for (int i = 0; i <= kPairs; ++i) basis[pair][i] = float(coefficient(pair, i));
      }
      weight_of_zero = float(1 / coefficient(kPairs, 0));
      for (int pair = 0; pair < kPairs; ++pair) {
        double at_point = 0;
        for (int i = 0; i < kPairs; ++i)
          at_point += 2 * coefficient(pair, i) * power(pair, 2 * i + 2);
        for (int i = 0; i < kPoints; ++i) powers[pair][i] = float(power(pair, i));
        for (int i = 0; i < kOutputs; ++i) weights[pair][i] = float(power(pair, i) / at_point);
      }
    }
  };
  static constexpr Constants k{};

  static LITE_INLINE void transform_taps(const Vec* taps, Vec* values) {
    values[0] = taps[0], values[kPoints - 1] = taps[kTaps - 1];
    LITE_UNROLL for (int pair = 0; pair < kPairs; ++pair) {
      Vec terms[2] = {taps[0], taps[1]};
      LITE_UNROLL for (int i = 2; i < kTaps; ++i) {
        terms[i % 2] = fma(taps[i], splat(k.powers[pair][i / 2 * 2]), terms[i % 2]);
      }
      split(pair, terms[0], terms[1], values);
    }
  }

  static LITE_INLINE void transform_inputs(const Vec* inputs, Vec* values) {
    auto combined = [&](int pair, int first) __attribute__((always_inline)) {
      const int degree = pair == kPairs ? kPairs : kPairs - 1;
      Vec sum = inputs[first + 2 * degree];
      LITE_UNROLL for (int i = 0; i < degree; ++i) {
        sum = fma(inputs[first + 2 * i], splat(k.basis[pair][i]), sum);
      }
      return sum;
    };
    values[0] = combined(kPairs, 0), values[kPoints - 1] = combined(kPairs, 1);
    LITE_UNROLL for (int pair = 0; pair < kPairs; ++pair) {
      split(pair, combined(pair, 2), combined(pair, 1), values);
    }
  }

  static LITE_INLINE void transform_outputs(const Vec* values, Vec* outputs) {
    LITE_UNROLL for (int i = 0; i < kOutputs; ++i) {
      Vec sum = i == 0              ? values[0] * k.weight_of_zero
                : i + 1 == kOutputs ? values[kPoints - 1]
                                    : Vec{};
      LITE_UNROLL for (int pair = 0; pair < kPairs; ++pair) {
        Vec plus = values[2 * pair + 1], minus = values[2 * pair + 2];
        sum = fma(i % 2 ? plus - minus : plus + minus, splat(k.weights[pair][i]), sum);
      }
      outputs[i] = sum;
    }
  }

 private:
  static LITE_INLINE void split(int pair, Vec even, Vec odd, Vec* values) {
    values[2 * pair + 1] = fma(odd, splat(k.powers[pair][1]), even);
    values[2 * pair + 2] = fma(odd, splat(-k.powers[pair][1]), even);
  }
};

// The other axis of a filter that has only one.
struct NoFiltering {
  static constexpr int kTaps = 1, kPoints = 1, kOutputs = 1;
  static LITE_INLINE void transform_taps(const Vec* taps, Vec* values) { *values = *taps; }
  static LITE_INLINE void transform_inputs(const Vec* inputs, Vec* values) { *values = *inputs; }
  static LITE_INLINE void transform_outputs(const Vec* values, Vec* outputs) { *outputs = *values; }
};

using Three = Filtering<3, 6>;
using Five = Filtering<5, 8>;

LITE_INLINE float* at_channel(const Points& points, int64_t channel) {
  return points.data + uint64_t(channel) / kPanel * points.panel_stride +
         uint64_t(channel) % kPanel;
}

// Evaluates the filter of one input channel down each of its columns.
template <class Y, class X, class Tap>
LITE_INLINE void transform_columns(const Tap& tap, Vec (&rows)[Y::kPoints][X::kTaps]) {
  LITE_UNROLL for (int x = 0; x < X::kTaps; ++x) {
    Vec column[Y::kTaps], values[Y::kPoints];
    LITE_UNROLL for (int y = 0; y < Y::kTaps; ++y) { column[y] = tap(y * X::kTaps + x); }
    Y::transform_taps(column, values);
    LITE_UNROLL for (int y = 0; y < Y::kPoints; ++y) rows[y][x] = values[y];
  }
}

}  // namespace lite::LITE_ISA
