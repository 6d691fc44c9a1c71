// Attention's softmax. Its rows are short and many, so several go together. Its division waits for
// the results, which are fewer than the weights.
#include "kernels/microkernels/functions.h"
#include "kernels/microkernels/math.h"
#include "kernels/microkernels/reduction/ordered_sum.h"
#include "kernels/microkernels/sequence/api.h"

namespace lite::LITE_ISA {
namespace {

constexpr float kLowest = -__builtin_inff();
constexpr int kRowsAtOnce = kLanes == 4 ? 1 : kMostWeighedAtOnce,
              kVectorsAtOnce = kLanes == 4 ? 4 : 2;
// Long rows are summed in blocks, so that their error grows slowly.
constexpr int64_t kBlock = 256 * kSumLanes;

#define LITE_EACH_ROW LITE_UNROLL for (int r = 0; r < kRows; ++r)

// Where the last vector of a row starts. It reaches into the next row.
struct Tail {
  LITE_INLINE explicit Tail(int64_t length)
      : start((length - 1) / kLanes * kLanes), lanes(int(length - start)) {}
  LITE_INLINE Vec read(const float* row) const { return padded(load(row + start), kLowest, lanes); }

  const int64_t start;
  const Part lanes;
};

// A NaN that this misses still reaches the sum.
template <int kRows>
LITE_INLINE void find_tops(const ScoreRows& s, const Tail& tail, int64_t row) {
  const float* in = s.scores + row * s.length;
  Vec tops[kRows];
  LITE_EACH_ROW tops[r] = tail.read(in + r * s.length);
  for (int64_t at = 0; at < tail.start; at += kLanes) {
    LITE_EACH_ROW tops[r] = at_least(tops[r], load(in + r * s.length + at));
  }
  LITE_EACH_ROW s.sums[row + r] = across(tops[r], [](Vec a, Vec b) { return at_least(a, b); })[0];
}

template <int kRows>
LITE_INLINE void exponentiate(const ScoreRows& s, const Tail& tail, int64_t row) {
  const float *in = s.scores + row * s.length, *ahead = s.ahead + row * s.length;
  float *out = s.weights + row * s.stride, *statistics = s.sums + row, totals[kRows] = {};
  for (int64_t at = 0, limit = kBlock; at <= tail.start; limit += kBlock) {
    OrderedSum sums[kRows];
    auto weight = [&](int r, Vec score) __attribute__((always_inline)) {
      return weight_of_score(score - statistics[r]);
    };
    auto put = [&](int r, int64_t column, Vec x) __attribute__((always_inline)) {
      keep_in_register(x);
      store(out + r * s.stride + column, x);
      sums[r].add(x);
    };
    const int64_t end = smaller(limit, s.length);
    for (; at + kVectorsAtOnce * kLanes <= end; at += kVectorsAtOnce * kLanes) {
      Vec x[kRows][kVectorsAtOnce];
      LITE_EACH_ROW LITE_UNROLL for (int v = 0; v < kVectorsAtOnce; ++v) {
        if (v * kLanes % kPanel == 0)
          __builtin_prefetch(ahead + r * s.length + at + v * kLanes, 0, 2);
        x[r][v] = weight(r, load(in + r * s.length + at + v * kLanes));
      }
      LITE_EACH_ROW LITE_UNROLL for (int v = 0; v < kVectorsAtOnce; ++v)
          put(r, at + v * kLanes, x[r][v]);
    }
    for (; at <= tail.start && at < limit; at += kLanes) {
      const Part lanes(at < tail.start ? kLanes : tail.lanes.count);
      LITE_EACH_ROW put(r, at, weight(r, padded(load(in + r * s.length + at), kLowest, lanes)));
    }
    LITE_EACH_ROW totals[r] += sums[r].total()[0];
  }
  LITE_EACH_ROW statistics[r] = totals[r];
}

}  // namespace

void weigh_scores(const ScoreRows& shared) {
  const ScoreRows s = shared;
  const Tail tail(s.length);
  const int64_t grouped = kRowsAtOnce > 1 ? s.rows / kRowsAtOnce * kRowsAtOnce : 0;
  for (int64_t row = 0; row < grouped; row += kRowsAtOnce) find_tops<kRowsAtOnce>(s, tail, row);
  for (int64_t row = grouped; row < s.rows; ++row) find_tops<1>(s, tail, row);
  for (int64_t row = 0; row < grouped; row += kRowsAtOnce) exponentiate<kRowsAtOnce>(s, tail, row);
  for (int64_t row = grouped; row < s.rows; ++row) exponentiate<1>(s, tail, row);
}

void divide_rows(float* data, int64_t stride, int64_t rows, int64_t length, const float* divisors) {
  for (int64_t row = 0; row < rows; ++row, data += stride) {
    const Vec inverse = splat(1 / divisors[row]);
    for_vectors(length, [&](int64_t at, auto lanes) __attribute__((always_inline)) {
      store(data + at, load(data + at, lanes) * inverse, lanes);
    });
  }
}

}  // namespace lite::LITE_ISA
