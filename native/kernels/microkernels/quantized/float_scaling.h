// Requantizing in a tile's own registers, for jobs that turn integer sums into floats. Its stores
// then go on behind the next tile's products. It gives the bits that requantize.cc does.
#pragma once

#include "kernels/microkernels/quantized/api.h"
#include "kernels/microkernels/register_epilogue.h"
#include "simd/integers.h"

namespace lite::LITE_ISA {

// The factors of some whole vectors of channels.
template <int kVectors>
struct FloatScaling {
  // The sums must begin as `starts`, which take the inputs' zero point off.
  LITE_INLINE void read(const Requantization& job, int64_t first, Words (&starts)[kVectors]) {
    const RegisterEpilogue& f = job.epilogue;
    const Region<kVectors, Whole> region{first, 0, 0, 0, {}};
    LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
      scales[v] = region.read(job.scales, v, 1), biases[v] = region.read(f.bias, v, 0);
      factors[v] = region.read(f.scale, v, 1), shifts[v] = region.read(f.shift, v, -0.f);
      weight_sums[v] =
          Words(load(reinterpret_cast<const float*>(job.weight_sums) + first + v * kLanes));
      starts[v] = weight_sums[v] * -job.zero_point;
    }
    column = first;
  }

  template <int kRows>
  LITE_INLINE void store(const Words (&sums)[kRows][kVectors], const Requantization& job,
                         int64_t row) const {
    const RegisterEpilogue& f = job.epilogue;
    const Region<kVectors, Whole> region{column, row * job.stride + column, job.stride, kRows, {}};
    Vec x[kRows][kVectors];
    if (const QuantizationParams* own = job.row_params) {
      own += row;
      LITE_EACH_SUM x[r][v] =
          to_floats(sums[r][v] - weight_sums[v] * own[r].zero_point) * own[r].scale;
    } else {
      LITE_EACH_SUM x[r][v] = to_floats(sums[r][v]);
    }
    LITE_EACH_SUM x[r][v] = fma(x[r][v], scales[v], biases[v]);
    auto add = [&](const float* residual) __attribute__((always_inline)) {
      if (!residual) return;
      region.each_vector(residual, x,
                         [](Vec& sum, const float* at, Whole)
                             __attribute__((always_inline)) { sum += load(at); });
    };
    add(f.residual_before);
    if (f.activation == Activation::kClamp)
      LITE_EACH_SUM x[r][v] = clamp(x[r][v], splat(f.low), splat(f.high));
    if (f.scale.data || f.shift.data) LITE_EACH_SUM x[r][v] = fma(x[r][v], factors[v], shifts[v]);
    add(f.residual_after);
    region.each_vector(static_cast<float*>(job.out), x,
                       [](Vec& sum, float* at, Whole)
                           __attribute__((always_inline)) { LITE_ISA::store(at, sum); });
  }

  Vec scales[kVectors], biases[kVectors], factors[kVectors], shifts[kVectors];
  Words weight_sums[kVectors];
  int64_t column;
};

}  // namespace lite::LITE_ISA
