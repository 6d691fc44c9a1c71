// Requantizes rows of several whole vectors, for any job that `suits_rows`. A tile may do so in its
// own registers, and its stores then go on behind the next tile's products.
#pragma once

#include "kernels/microkernels/quantized/api.h"
#include "kernels/microkernels/register_epilogue.h"
#include "simd/integers.h"

namespace lite::LITE_ISA {

// The factors of some whole vectors of channels.
template <int kVectors>
struct RowScaling {
  LITE_INLINE void read(const Requantization& job, int64_t first) {
    const RegisterEpilogue& f = job.epilogue;
    const Region<kVectors, Whole> region{first, 0, 0, 0, {}};
    const auto sums = reinterpret_cast<const float*>(job.weight_sums);
    LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
      scales[v] = region.read(job.scales, v, 1), biases[v] = region.read(f.bias, v, 0);
      factors[v] = region.read(f.scale, v, 1), shifts[v] = region.read(f.shift, v, -0.f);
      weight_sums[v] = sums ? Words(load(sums + first + v * kLanes)) : Words{};
    }
    column = first;
  }

  // What takes the inputs' zero point off. `store` expects integer sums to include it.
  LITE_INLINE Words start(const Requantization& job, int v) const {
    return weight_sums[v] * -job.zero_point;
  }

  template <bool kHasIntegers, int kRows>
  LITE_INLINE void store(const Words (&sums)[kRows][kVectors], const Requantization& job,
                         int64_t row, NanWatch& watch) const {
    const RegisterEpilogue& f = job.epilogue;
    const Region<kVectors, Whole> region{column, row * job.stride + column, job.stride, kRows, {}};
    Vec x[kRows][kVectors];
    if (!kHasIntegers) {
      LITE_EACH_SUM x[r][v] = Vec(sums[r][v]);
    } else if (const QuantizationParams* own = job.row_params) {
      own += row;
      LITE_EACH_SUM {
        x[r][v] = to_floats(sums[r][v] - weight_sums[v] * own[r].zero_point) * own[r].scale;
      }
    } else {
      LITE_EACH_SUM x[r][v] = to_floats(sums[r][v]);
    }
    LITE_EACH_SUM x[r][v] = fma(x[r][v], scales[v], biases[v]);
    add_residual(x, f.residual_before, region);
    activate(x, f);
    if (f.scale.data || f.shift.data) LITE_EACH_SUM x[r][v] = fma(x[r][v], factors[v], shifts[v]);
    add_residual(x, f.residual_after, region);
    if (!job.quantizes) {
      return region.each_vector(static_cast<float*>(job.out), x,
                                [](Vec& sum, float* at, Whole)
                                    __attribute__((always_inline)) { LITE_ISA::store(at, sum); });
    }
    uint8_t* out = static_cast<uint8_t*>(job.out) + region.offset;
    LITE_UNROLL for (int r = 0; r < kRows; ++r, advance(out, region.stride)) {
      LITE_UNROLL for (Vec own : x[r]) watch.see(own);
      if constexpr (kVectors == 4) {
        store_quantized(out, x[r]);
      } else {
        LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
          store_quantized(out + v * kLanes, x[r][v], Whole{});
        }
      }
    }
  }

  Vec scales[kVectors], biases[kVectors], factors[kVectors], shifts[kVectors];
  Words weight_sums[kVectors];
  int64_t column;
};

}  // namespace lite::LITE_ISA
