// Softmax and layer norm. Both may write over their input.
#include "kernels/vector/finish.h"
#include "kernels/vector/functions.h"

namespace lite::LITE_ISA {
namespace {

constexpr float kLowest = -__builtin_inff();

// Sums `term(offset, lanes)` in blocks, so that the error of a long row grows slowly.
template <class Term>
LITE_INLINE Vec sum_of(int64_t length, const Term& term) {
  constexpr int64_t kBlock = 256 * kLanes;
  Vec total{};
  for (int64_t first = 0; first < length; first += kBlock) {
    Vec even{}, odd{};
    int64_t at = first, end = smaller(first + kBlock, length);
    for (; at + 2 * kLanes <= end; at += 2 * kLanes) {
      even += term(at, Whole{});
      odd += term(at + kLanes, Whole{});
    }
    for (; at < end; at += kLanes) {
      Part lanes(int(smaller(kLanes, end - at)));
      even += padded(term(at, lanes), 0, lanes);
    }
    total += even + odd;
  }
  return sum_across(total);
}

}  // namespace

void softmax_rows(const float* in, float* out, int64_t rows, int64_t length) {
  for (; rows; --rows, in += length, out += length) {
    // A NaN that the maximum misses still reaches every result, through the sum.
    Vec top = splat(kLowest);
    for_vectors(length, [&](int64_t at, auto lanes) {
      top = at_least(top, padded(load(in + at, lanes), kLowest, lanes));
    });
    top = across(top, [](Vec a, Vec b) { return at_least(a, b); });
    Vec scale = 1.f / sum_of(length, [&](int64_t at, auto lanes) __attribute__((always_inline)) {
                  Vec power = exp_of_negative(load(in + at, lanes) - top);
                  store(out + at, power, lanes);
                  return power;
                });
    for_vectors(length, [&](int64_t at, auto lanes) {
      store(out + at, load(out + at, lanes) * scale, lanes);
    });
  }
}

void softmax_columns(const float* in, float* out, int64_t length, int64_t columns, int64_t stride) {
  for_vectors(columns, [&](int64_t column, auto lanes) {
    const int64_t end = column + length * stride;
    Vec top = splat(kLowest), sum{}, lost{};
    for (int64_t at = column; at < end; at += stride) top = at_least(top, load(in + at, lanes));
    for (int64_t at = column; at < end; at += stride) {
      Vec power = exp_of_negative(load(in + at, lanes) - top);
      store(out + at, power, lanes);
      Vec term = power - lost, next = sum + term;  // Kahan's summation.
      lost = next - sum - term;
      sum = next;
    }
    Vec scale = 1.f / sum;
    for (int64_t at = column; at < end; at += stride) {
      store(out + at, load(out + at, lanes) * scale, lanes);
    }
  });
}

void layer_norm(const float* in, float* out, int64_t rows, int64_t length, float epsilon,
                const Finish& shared) {
  const Finish finish = shared;
  for (int64_t row = 0; row < rows; ++row, in += length) {
    Vec mean = sum_of(length, [&](int64_t at, auto lanes) { return load(in + at, lanes); });
    mean /= float(length);
    Vec squares = sum_of(length, [&](int64_t at, auto lanes) {
      Vec centred = load(in + at, lanes) - mean;
      return centred * centred;
    });
    Vec scale = 1.f / sqrt(squares / float(length) + epsilon);
    for_vectors(length, [&](int64_t at, auto lanes) __attribute__((always_inline)) {
      Region<1, decltype(lanes)> region{at, row * length + at, 0, 1, lanes};
      Vec sums[1][1];
      start_from_bias(sums, finish, region);
      sums[0][0] += (load(in + at, lanes) - mean) * scale;
      finish_and_store(sums, finish, out, region);
    });
  }
}

}  // namespace lite::LITE_ISA
