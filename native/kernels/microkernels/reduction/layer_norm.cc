// Layer norm, which may write over its input. A row's steps each wait for the last, so several rows
// go through them together.
#include "kernels/microkernels/functions.h"
#include "kernels/microkernels/register_epilogue.h"

namespace lite::LITE_ISA {
namespace {

// Long rows are summed in blocks, so that their error grows slowly.
constexpr int64_t kBlock = 64 * kLanes;
// A mean this many deviations from zero has a rounding error that would show in the results.
constexpr float kFarMean = 8;

// Each row's mean of `term(row, vector)`, in all lanes.
template <int kRows, class Term>
LITE_INLINE void average(const float* in, int64_t length, Vec (&means)[kRows], const Term& term) {
  Vec totals[kRows] = {};
  for (int64_t first = 0; first < length; first += kBlock) {
    Vec sums[kRows] = {};
    for_vectors(smaller(kBlock, length - first),
                [&](int64_t at, auto lanes) __attribute__((always_inline)) {
                  LITE_UNROLL for (int r = 0; r < kRows; ++r) {
                    term(r, load(in + r * length + first + at, lanes), lanes, sums[r]);
                  }
                });
    LITE_UNROLL for (int r = 0; r < kRows; ++r) totals[r] += sums[r];
  }
  LITE_UNROLL for (int r = 0; r < kRows; ++r) means[r] = sum_across(totals[r]) / float(length);
}

template <class Lanes>
LITE_INLINE void add_square(Vec x, Lanes lanes, Vec& sum) {
  x = padded(x, 0, lanes);
  sum = fma(x, x, sum);
}

// Returns the error of `mean`, which is the mean of what it leaves, and corrects the variance.
[[gnu::noinline]] Vec recentre(const float* in, int64_t length, Vec mean, Vec& variance) {
  Vec error[1], corrected[1];
  average(in, length, error,
          [&](int, Vec x, auto lanes, Vec& sum) { sum += padded(x - mean, 0, lanes); });
  average(in, length, corrected,
          [&](int, Vec x, auto lanes, Vec& sum) { add_square(x - mean - error[0], lanes, sum); });
  variance = corrected[0];
  return error[0];
}

template <int kRows>
LITE_INLINE void normalize(const float* in, float* out, int64_t row, int64_t length, float epsilon,
                           bool centres, const RegisterEpilogue& epilogue) {
  in += row * length;
  Vec means[kRows] = {}, errors[kRows] = {}, variances[kRows], scales[kRows];
  if (centres) {
    average(in, length, means,
            [](int, Vec x, auto lanes, Vec& sum) { sum += padded(x, 0, lanes); });
  }
  average(in, length, variances,
          [&](int r, Vec x, auto lanes, Vec& sum) { add_square(x - means[r], lanes, sum); });
  LITE_UNROLL for (int r = 0; r < kRows; ++r) {
    Vec variance = variances[r];
    if (__builtin_expect(means[r][0] * means[r][0] > kFarMean * kFarMean * variance[0], false)) {
      errors[r] = recentre(in + r * length, length, means[r], variance);
    }
    scales[r] = splat(1 / __builtin_sqrtf(variance[0] + epsilon));
  }
  for_vectors(length, [&](int64_t at, auto lanes) __attribute__((always_inline)) {
    Region<1, decltype(lanes)> region{at, row * length + at, length, kRows, lanes};
    Vec sums[kRows][1];
    start_from_bias(sums, epilogue, region);
    LITE_UNROLL for (int r = 0; r < kRows; ++r) {
      const Vec centred = load(in + r * length + at, lanes) - means[r] - errors[r];
      sums[r][0] = fma(centred, scales[r], sums[r][0]);
    }
    store_with_epilogue(sums, epilogue, out, region);
  });
}

}  // namespace

void layer_norm(const float* in, float* out, int64_t rows, int64_t length, float epsilon,
                bool centres, const RegisterEpilogue& shared) {
  constexpr int kRows = kIsSmallBuild ? 1 : 4;
  const RegisterEpilogue epilogue = shared;
  int64_t row = 0;
  for (; kRows > 1 && row + kRows <= rows; row += kRows)
    normalize<kRows>(in, out, row, length, epsilon, centres, epilogue);
  for (; row < rows; ++row) normalize<1>(in, out, row, length, epsilon, centres, epilogue);
}

}  // namespace lite::LITE_ISA
