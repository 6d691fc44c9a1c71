// Vector forms of the transcendental functions. tests/kernels/test_accuracy.py holds their bounds.
// Every product that is added goes through `fma`, so that no compiler decides what is fused.
#pragma once

#include "simd/simd.h"

namespace lite::LITE_ISA {

// How many vectors to take through a function at once.
constexpr int kTogether = 4, kTogetherLanes = kTogether * kLanes;

// Highest power first.
template <class... Rest>
LITE_INLINE Vec polynomial(Vec x, float first, Rest... rest) {
  Vec sum = splat(first);
  ((sum = fma(sum, x, splat(rest))), ...);
  return sum;
}

template <int kCount>
constexpr int length_of(const float (&)[kCount]) {
  return kCount;
}

template <int kCount>
LITE_INLINE Vec polynomial(Vec x, const float (&terms)[kCount]) {
  Vec sum = splat(terms[0]);
  LITE_UNROLL for (int i = 1; i < kCount; ++i) sum = fma(sum, x, splat(terms[i]));
  return sum;
}

// Adding this rounds a small float to an integer, and leaves that integer in the low bits.
constexpr float kRounder = 12582912.f;

// The first part of ln 2 is short, so its product with a whole number is exact.
constexpr float kLog2OfE = 1.44269504f, kLogOfTwo[] = {0.693359375f, -2.12194440e-4f};

// x - whole ln 2.
LITE_INLINE Vec less_logs_of_two(Vec x, Vec whole) {
  return fma(whole, splat(-kLogOfTwo[1]), fma(whole, splat(-kLogOfTwo[0]), x));
}

// x = n ln 2 + r, with |r| at most ln 2 / 2.
struct Reduced {
  LITE_INLINE explicit Reduced(Vec x) {
    Vec shifted = fma(x, splat(kLog2OfE), splat(kRounder)), whole = shifted - kRounder;
    Vec r = less_logs_of_two(x, whole);
    n = Bits(shifted) - Bits(splat(kRounder));
    expm1_r = fma(
        r * r, polynomial(r, 0.00139464512f, 0.00836658538f, 0.041666282f, 0.16666543f, 0.5f), r);
  }
  Bits n;
  Vec expm1_r;
};

// For n from -126 to 127. An n of -127 gives zero.
LITE_INLINE Vec power_of_two(Bits n) { return Vec(Words(n + 127) << 23); }

LITE_INLINE Vec exp(Vec x) {
  Reduced parts(clamp(x, splat(-104.f), splat(89.f)));
  Bits half = parts.n >> 1;  // Two factors reach both denormals and infinity.
  return (parts.expm1_r + 1.f) * power_of_two(half) * power_of_two(parts.n - half);
}

// A power as `fraction` times `scale`, which is zero for an exponent of -127 and infinite for 128.
struct Power {
  Vec fraction, scale;
};
// As kRounder, with a float's exponent bias.
constexpr float kBiasedRounder = kRounder + 127;

LITE_INLINE Vec as_exponent(Vec low_bits) { return Vec(Words(low_bits) << 23); }

constexpr float kExpSeries[] = {0.0082903219f, 0.0418979468f, 0.166676362f,
                                0.499991494f,  0.999999708f,  1.f};

// For x from -88 to 89.
LITE_INLINE Power power_of_e(Vec x) {
  Vec shifted = fma(x, splat(kLog2OfE), splat(kBiasedRounder)), whole = shifted - kBiasedRounder;
  Vec r = less_logs_of_two(x, whole);
  return {polynomial(r, kExpSeries), as_exponent(shifted)};
}

// For x <= 0. Results below 1e-38 become zero.
LITE_INLINE Vec exp_of_negative(Vec x) {
  Power power = power_of_e(at_least(x, splat(-88.f)));
  return power.fraction * power.scale;
}

// The same in fewer steps. Its relative error grows with |x|, and so stays small beside exp(0).
LITE_INLINE Vec weight_of_score(Vec x) {
  const Vec exponent = at_least(x * kLog2OfE, splat(-127.f)), shifted = exponent + kBiasedRounder;
  return as_exponent(shifted) * polynomial(exponent - (shifted - kBiasedRounder), 0.00132647387f,
                                           0.00967151668f, 0.0555073374f, 0.24022242f, 0.693146978f,
                                           1.f);
}

LITE_INLINE Vec expm1_of_negative(Vec x) {
  Reduced parts(at_least(x, splat(-88.f)));
  Vec scale = power_of_two(parts.n);
  return fma(parts.expm1_r, scale, scale - 1.f);
}

LITE_INLINE Vec expm1(Vec x) {
  Reduced parts(clamp(x, splat(-88.f), splat(89.f)));
  // From 2^96 on, where the 1 is lost anyway, a factor of 2 is kept apart, as 2^128 is no float.
  Bits apart = (parts.n > 95) & 1;
  Vec scale = power_of_two(parts.n - apart);
  return with_sign_of(abs(fma(parts.expm1_r, scale, scale - 1.f)) * power_of_two(apart), x);
}

constexpr float kLeastExponent = -87, kMostExponent = 89;

LITE_INLINE Vec one_plus_exp(Vec x) {
  Power power = power_of_e(clamp(x, splat(kLeastExponent), splat(kMostExponent)));
  return fma(power.fraction, power.scale, splat(1));
}

LITE_INLINE Vec sigmoid(Vec x) { return 1.f / one_plus_exp(-x); }
LITE_INLINE Vec silu(Vec x) { return x / one_plus_exp(-x); }

LITE_INLINE Vec tanh(Vec x) {
  Vec less_one = expm1_of_negative(abs(x) * -2.f);
  return with_sign_of(abs(less_one / (less_one + 2.f)), x);
}

// log(erfc(z)) for z >= 0. Past 4, where erfc is under 2e-8, it follows only the leading term.
LITE_INLINE Vec log_erfc(Vec z) {
  Vec near = at_most(z, splat(4));
  Vec slope = polynomial(near, -4.06495567e-05f, 0.000380631014f, -0.00125085528f, -0.000206749031f,
                         0.0193223131f, -0.102814572f, -0.63661648f, -1.12837921f);
  return z * (slope - at_least(z - 4.f, Vec{}));
}

LITE_INLINE Vec erf(Vec x) { return with_sign_of(abs(expm1_of_negative(log_erfc(abs(x)))), x); }

// The normal distribution's tail to the power of -1/8, which needs no exponential.
constexpr float kGeluRoot[] = {3.0044057e-06f, -1.57810337e-05f, 9.36322176e-05f,
                               0.00015538829f, 0.00101974222f,   0.00940858573f,
                               0.0488273241f,  0.108761154f,     1.09050775f};
constexpr int kGeluSquarings = 3;

// The bound on the dividend keeps infinity from being divided by itself.
LITE_INLINE Vec gelu_from_tail(Vec x, Vec inverse_tail) {
  return at_least(x, Vec{}) - abs(at_most(x, splat(1e30f)) / inverse_tail);
}

LITE_INLINE Vec gelu(Vec x) {
  Vec root = polynomial(abs(x), kGeluRoot);
  LITE_UNROLL for (int i = 0; i < kGeluSquarings; ++i) root *= root;
  return gelu_from_tail(x, root);
}

LITE_INLINE Vec gelu_tanh(Vec x) {
  return x / one_plus_exp(x * fma(x * x, splat(-0.0713548163f), splat(-1.59576912f)));
}

// log(1 + u) is 2 atanh(u / (2 + u)), whose series is short.
LITE_INLINE Vec softplus(Vec x) {
  Reduced parts(at_least(-abs(x), splat(-88.f)));
  Vec scale = power_of_two(parts.n), u = fma(parts.expm1_r, scale, scale), ratio = u / (u + 2.f);
  Vec square = ratio * ratio;
  Vec series = polynomial(square, 0.280246245f, 0.279991102f, 0.400217008f, 0.666664131f);
  return at_least(x, Vec{}) + fma(-ratio, fma(-square, series, u), u);
}

// In float64, so that the result is the nearest float: models round logarithms to integers.
LITE_INLINE Vec log(Vec x) {
  using Doubles = double __attribute__((vector_size(2 * sizeof(Vec))));
  const Bits is_tiny = x < 0x1p-126f;
  const Bits normal = Bits(is_tiny ? x * 0x1p24f : x);
  // x = m 2^n, with m between the root of a half and the root of 2.
  const Bits n = Bits(Words(normal) - 0x3f3504f3) >> 23;
  const Doubles m = __builtin_convertvector(Vec(Words(normal) - (Words(n) << 23)), Doubles);
  const Doubles ratio = (m - 1) / (m + 1), square = ratio * ratio;
  Doubles series = square * (2. / 19) + 2. / 17;
  LITE_UNROLL for (int power = 15; power > 0; power -= 2) series = series * square + 2. / power;
  const Doubles whole = __builtin_convertvector(n - (is_tiny & 24), Doubles);
  const Vec result = __builtin_convertvector(whole * 0.6931471805599453 + ratio * series, Vec);
  const Vec edge = x == 0 ? splat(-__builtin_inff()) : x < 0 ? splat(__builtin_nanf("")) : x;
  return ((x > 0) & (x < __builtin_inff())) ? result : edge;
}

// Up to here, the products of a count of quarter turns and the parts of pi / 2 are exact.
constexpr float kLargestAngle = 8192;

// The sine of an angle and `kQuarters` quarter turns.
template <int kQuarters>
LITE_INLINE Vec sine(Vec x) {
  Vec shifted = fma(x, splat(0.636619772f), splat(kRounder)), whole = shifted - kRounder;
  Vec r = fma(whole, splat(-0x1.fcp-12f), fma(whole, splat(-0x1.92p0f), x));
  r = fma(whole, splat(-0x1.0b4612p-34f), fma(whole, splat(0x1.578p-21f), r));
  Vec square = r * r;
  Vec odd = fma(r * square, polynomial(square, -0.000195133147f, 0.0083321465f, -0.166666544f), r);
  Vec even = polynomial(square, 2.44309128e-05f, -0.00138872969f, 0.0416666453f, -0.5f, 1.f);
  Words quadrant = Words(shifted) + kQuarters;
  return Vec(Words(Bits(quadrant << 31) < 0 ? even : odd) ^ (quadrant & 2) << 30);
}

LITE_INLINE Vec hard_swish(Vec x) {
  return x * clamp(fma(x, splat(1.f / 6), splat(0.5f)), Vec{}, splat(1));
}

LITE_INLINE Vec prelu(Vec x, Vec slope) { return x < 0 ? x * slope : x; }

// Ties go to the even neighbour.
LITE_INLINE Vec round(Vec x) {
  constexpr float kNoFraction = 8388608.f;
  Vec size = abs(x);
  return size < kNoFraction ? with_sign_of(size + kNoFraction - kNoFraction, x) : x;
}

LITE_INLINE Vec floor(Vec x) {
  Vec nearest = round(x);
  return nearest > x ? nearest - 1.f : nearest;
}

}  // namespace lite::LITE_ISA
