// Layer norm, which may write over its input. A row's steps each wait for the last, so several rows
// go through them together.
#include "kernels/microkernels/functions.h"
#include "kernels/microkernels/reduction/ordered_sum.h"
#include "kernels/microkernels/register_epilogue.h"

namespace lite::LITE_ISA {
namespace {

// Long rows are summed in blocks, so that their error grows slowly.
constexpr int64_t kBlock = 64 * kSumLanes;
// A mean this many deviations from zero has a rounding error that would show in the results.
constexpr float kFarMean = 8;

// A number for each of one row or four, which share a vector's arithmetic.
template <int kRows>
struct PerRow {
  LITE_INLINE float operator[](int row) const { return all[kRows > 1 ? lane_of_total(row) : 0]; }
  Vec all;
};

// Each row's mean of `term(row, vector)`.
template <int kRows, class Term>
LITE_INLINE PerRow<kRows> average(const float* in, int64_t length, const Term& term) {
  constexpr int kAtOnce = kRows * kSumVectors < kRegisters ? kRows : kRows / 2;
  Vec totals{};
  for (int64_t first = 0; first < length; first += kBlock) {
    Vec folded[kRows];
    LITE_UNROLL for (int row = 0; row < kRows; row += kAtOnce) {
      const float* from = in + row * length + first;
      OrderedSum sums[kAtOnce];
      for_summed_vectors(int(smaller(kBlock, length - first)),
                         [&](int at, auto lanes) __attribute__((always_inline)) {
                           LITE_UNROLL for (int r = 0; r < kAtOnce; ++r) {
                             term(row + r, load(from + r * length + at, lanes), lanes, sums[r]);
                           }
                         });
      LITE_UNROLL for (int r = 0; r < kAtOnce; ++r) folded[row + r] = sums[r].folded();
    }
    totals += totals_of(folded);
  }
  return {totals / float(length)};
}

template <class Lanes>
LITE_INLINE void add_square(Vec x, Lanes lanes, OrderedSum& sum) {
  x = padded(x, 0, lanes);
  sum.add_product(x, x);
}

// Returns the error of `mean`, which is the mean of what it leaves, and corrects the variance.
[[gnu::noinline]] float recentre(const float* in, int64_t length, float mean, float& variance) {
  const Vec error = average<1>(in, length, [&](int, Vec x, auto lanes, OrderedSum& sum) {
                      sum.add(padded(x - mean, 0, lanes));
                    }).all;
  variance = average<1>(in, length, [&](int, Vec x, auto lanes, OrderedSum& sum) {
    add_square(x - mean - error, lanes, sum);
  })[0];
  return error[0];
}

struct Rows {
  const float* in;
  float* out;
  int64_t length;
  float epsilon;
  bool centres;
  RegisterEpilogue epilogue;
};

template <int kRows>
struct Statistics {
  PerRow<kRows> means, variances, scales;
};

template <int kRows>
LITE_INLINE void find_means(const Rows& rows, int64_t row, Statistics<kRows>& own) {
  own.means.all = Vec{};
  if (!rows.centres) return;
  own.means =
      average<kRows>(rows.in + row * rows.length, rows.length,
                     [](int, Vec x, auto lanes, OrderedSum& sum) { sum.add(padded(x, 0, lanes)); });
}

template <int kRows>
LITE_INLINE void find_scales(const Rows& rows, int64_t row, Statistics<kRows>& own) {
  Vec means[kRows];
  LITE_UNROLL for (int r = 0; r < kRows; ++r) means[r] = splat(own.means[r]);
  own.variances = average<kRows>(
      rows.in + row * rows.length, rows.length,
      [&](int r, Vec x, auto lanes, OrderedSum& sum) { add_square(x - means[r], lanes, sum); });
  own.scales = {1.f / sqrt(own.variances.all + rows.epsilon)};
}

template <int kRows>
LITE_INLINE void write(const Rows& rows, int64_t row, const Statistics<kRows>& own) {
  const int64_t length = rows.length;
  const RegisterEpilogue& e = rows.epilogue;
  const float* in = rows.in + row * length;
  Vec means[kRows], errors[kRows] = {}, scales[kRows];
  LITE_UNROLL for (int r = 0; r < kRows; ++r) means[r] = splat(own.means[r]),
                                              scales[r] = splat(own.scales[r]);
  const Bits are_far = own.means.all * own.means.all > kFarMean * kFarMean * own.variances.all;
  const bool is_far = __builtin_expect(any(are_far), false);
  LITE_UNROLL for (int r = 0; r < kRows; ++r) {
    if (!is_far || PerRow<kRows>{Vec(are_far)}[r] == 0) continue;
    float variance;
    errors[r] = splat(recentre(in + r * length, length, own.means[r], variance));
    scales[r] = splat(1 / __builtin_sqrtf(variance + rows.epsilon));
  }
  int64_t first = 0;
  if constexpr (kRows > 1) {
    // The usual epilogues, without a test for each part.
    const bool is_simple = !is_far && !e.bias.data && !e.residual_before && !e.slope.data &&
                           e.activation == Activation::kNone && !e.residual_after;
    auto write_whole = [&](const auto& finish) __attribute__((always_inline)) {
      for (float* out = rows.out + row * length; first + kLanes <= length; first += kLanes) {
        Vec x[kRows];
        LITE_UNROLL for (int r = 0; r < kRows; ++r) x[r] =
            finish(fma(load(in + r * length + first) - means[r], scales[r], Vec{}));
        LITE_UNROLL for (int r = 0; r < kRows; ++r) store(out + r * length + first, x[r]);
      }
    };
    if (is_simple && !e.scale.data && !e.shift.data) write_whole([](Vec x) { return x; });
    if (is_simple && e.scale.step && e.shift.step)
      write_whole(
          [&](Vec x) { return fma(x, load(e.scale.data + first), load(e.shift.data + first)); });
  }
  for_vectors(length - first, [&](int64_t at, auto lanes) __attribute__((always_inline)) {
    at += first;
    Region<1, decltype(lanes)> region{at, row * length + at, length, kRows, lanes};
    Vec sums[kRows][1];
    start_from_bias(sums, e, region);
    LITE_UNROLL for (int r = 0; r < kRows; ++r) {
      const Vec centred = load(in + r * length + at, lanes) - means[r] - errors[r];
      sums[r][0] = fma(centred, scales[r], sums[r][0]);
    }
    store_with_epilogue(sums, e, rows.out, region);
  });
}

// Each pass needs the last one's result, so short rows take a pass together while they wait.
template <int kRows, int kMostGroups>
LITE_INLINE void normalize(const Rows& rows, int64_t row, int64_t groups) {
  Statistics<kRows> all[kMostGroups];
  for (int64_t i = 0; i < groups; ++i) find_means(rows, row + i * kRows, all[i]);
  for (int64_t i = 0; i < groups; ++i) find_scales(rows, row + i * kRows, all[i]);
  for (int64_t i = 0; i < groups; ++i) write(rows, row + i * kRows, all[i]);
}

}  // namespace

void layer_norm(const float* in, float* out, int64_t count, int64_t length, float epsilon,
                bool centres, const RegisterEpilogue& epilogue) {
  constexpr int kRows = kIsSmallBuild || kIsRarelyUsed ? 1 : 4, kMostGroups = 8,
                kCachedFloats = 2048;
  const Rows rows{in, out, length, epsilon, centres, epilogue};
  int64_t row = 0;
  while (kRows > 1 && row + kRows <= count) {
    const int64_t groups =
        smaller(smaller(kMostGroups, kCachedFloats / kRows / length + 1), (count - row) / kRows);
    normalize<kRows, kMostGroups>(rows, row, groups);
    row += groups * kRows;
  }
  for (; row < count; ++row) normalize<1, 1>(rows, row, 1);
}

}  // namespace lite::LITE_ISA
