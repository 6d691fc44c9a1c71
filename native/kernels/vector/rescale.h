// Turns raw sums into results, a vector of channels and `kSumRows` rows at a time.
#pragma once

#include "kernels/vector/finish.h"
#include "kernels/vector/quantized.h"
#include "simd/integers.h"

namespace lite::LITE_ISA {

// Whether a multiply-add is all that lies between integer sums and codes.
LITE_INLINE bool is_plain(const Rescale& job) {
  const Finish& f = job.finish;
  return job.weight_sums && job.makes_codes && !job.codings && !job.addend && !f.residual_before &&
         f.activation == Activation::kNone && !f.scale.data && !f.shift.data && !f.residual_after;
}

// Holds what one vector of channels needs.
template <class Last>
class Rescaler {
 public:
  LITE_INLINE Rescaler(const Rescale& job, int64_t column, Last lanes)
      : job_(job), region_{column, 0, job.stride, 0, lanes} {
    scale_ = region_.read(job.scales, 0, 1);
    bias_ = region_.read(job.finish.bias, 0, 0);
    auto sums = reinterpret_cast<const float*>(job.weight_sums);
    weight_sums_ = sums ? Words(load(sums + column, lanes)) : Words{};
    offset_ = weight_sums_ * job.zero;
  }

  LITE_INLINE void store_plain(Words sums, uint8_t* to) const {
    store_codes(to, fma(to_floats(sums - offset_), scale_, bias_), region_.last);
  }

  // For the first `rows` of them, which start at `row`.
  LITE_INLINE void store(const Words (&sums)[kSumRows], int64_t row, int rows) const {
    const Rescale& job = job_;
    Region<1, Last> region = region_;
    region.offset = row * region.stride + region.column, region.rows = rows;
    auto each = [&](const auto& body) __attribute__((always_inline)) {
      LITE_UNROLL for (int r = 0; r < kSumRows; ++r) {
        if (r < rows) body(r, region.offset + r * region.stride);
      }
    };
    Vec x[kSumRows][1];
    LITE_UNROLL for (int r = 0; r < kSumRows; ++r) x[r][0] = Vec(sums[r] - offset_);
    if (const RowCoding* codings = job.codings) {
      each([&](int r, int64_t) __attribute__((always_inline)) {
        const RowCoding& own = codings[row + r];
        x[r][0] = to_floats(Words(x[r][0]) - weight_sums_ * own.zero) * own.scale;
      });
    } else if (job.weight_sums) {
      LITE_UNROLL for (int r = 0; r < kSumRows; ++r) x[r][0] = to_floats(Words(x[r][0]));
    }
    LITE_UNROLL for (int r = 0; r < kSumRows; ++r) x[r][0] = fma(x[r][0], scale_, bias_);
    if (const uint8_t* addend = job.addend) {
      const Vec scale = load(job.addend_scales + region.column, region.last);
      each([&](int r, int64_t at) __attribute__((always_inline)) {
        x[r][0] = fma(to_floats(widen(addend + at, region.last)), scale, x[r][0]);
      });
    }
    finish_in_registers(x, job.finish, region);
    void* out = job.out;
    if (job.makes_codes) {
      each([&](int r, int64_t at) __attribute__((always_inline)) {
        store_codes(static_cast<uint8_t*>(out) + at, x[r][0], region.last);
      });
    } else {
      each([&](int r, int64_t at) __attribute__((always_inline)) {
        region.write(static_cast<float*>(out) + at, 0, x[r][0]);
      });
    }
  }

 private:
  const Rescale& job_;
  Region<1, Last> region_;
  Vec scale_, bias_;
  Words weight_sums_, offset_;
};

}  // namespace lite::LITE_ISA
