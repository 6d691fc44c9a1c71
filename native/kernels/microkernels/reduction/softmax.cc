// Softmax, which may write over its input.
#include "kernels/microkernels/functions.h"
#include "kernels/microkernels/math.h"
#include "kernels/microkernels/reduction/ordered_sum.h"
#include "runtime/tailoring.h"

namespace lite::LITE_ISA {
namespace {

constexpr float kLowest = -__builtin_inff();

// Long rows are summed in blocks, so that their error grows slowly.
constexpr int64_t kBlock = 256 * kSumLanes;

template <int kDistance>
struct Lowered {
  static constexpr int of(int lane) { return lane + kDistance; }
};

// Drops the first `count` lanes, and fills the end with zeros.
template <int kDistance = kLanes / 2>
LITE_INLINE Vec without_first(Vec x, int count) {
  if (count & kDistance) x = shuffle<Lowered<kDistance>>(x, Vec{});
  if constexpr (kDistance > 1) x = without_first<kDistance / 2>(x, count);
  return x;
}

// A row as a body of whole vectors, and a last one that may overlap it or be partial.
class Row {
 public:
  LITE_INLINE explicit Row(int64_t length)
      : body((length - 1) / kLanes * kLanes),
        last_(length - kLanes),
        few_(int(smaller(length, kLanes))) {}

  LITE_INLINE Vec read_last(const float* in) const {
    return last_ >= 0 ? load(in + last_) : padded(load(in, few_), kLowest, few_);
  }
  LITE_INLINE void write_last(float* out, Vec x) const {
    last_ >= 0 ? store(out + last_, x) : store(out, x, few_);
  }
  // The elements of the last vector that follow the body, and then zeros.
  LITE_INLINE Vec unrepeated(Vec x) const {
    return last_ > 0 && last_ < body ? without_first(x, int(body - last_)) : x;
  }

  const int64_t body;

 private:
  const int64_t last_;
  const Part few_;
};

// A NaN that this misses still reaches every result, through the sum.
LITE_INLINE Vec top_of(const Row& row, const float* in) {
  Vec top = row.read_last(in), other = top;
  int64_t at = 0;
  for (; at + 2 * kLanes <= row.body; at += 2 * kLanes) {
    top = at_least(top, load(in + at)), other = at_least(other, load(in + at + kLanes));
  }
  if (at < row.body) top = at_least(top, load(in + at));
  return across(at_least(top, other), [](Vec a, Vec b) { return at_least(a, b); });
}

template <int kCount>
LITE_INLINE void store_powers(const float* in, Vec top, float* out, OrderedSum& sum) {
  Vec powers[kCount];
  LITE_UNROLL for (int v = 0; v < kCount; ++v) powers[v] =
      exp_of_negative(load(in + v * kLanes) - top);
  LITE_UNROLL for (int v = 0; v < kCount; ++v) {
    store(out + v * kLanes, powers[v]);
    sum.add(powers[v]);
  }
}

// Returns the sum, in all lanes.
LITE_INLINE Vec exponentiate(const Row& row, const float* in, Vec top, float* out) {
  const Vec last = exp_of_negative(row.read_last(in) - top);
  Vec total{};
  for (int64_t at = 0, limit = kBlock;; limit += kBlock) {
    const int64_t end = smaller(limit, row.body);
    OrderedSum sum;
    for (; at + kTogetherLanes <= end; at += kTogetherLanes)
      store_powers<kTogether>(in + at, top, out + at, sum);
    for (; at < end; at += kLanes) store_powers<1>(in + at, top, out + at, sum);
    if (end < limit) {
      row.write_last(out, last);
      sum.add(row.unrepeated(last));
      return total + sum.total();
    }
    total += sum.total();
  }
}

LITE_INLINE void scale_row(const Row& row, Vec scale, float* out) {
  const Vec last = row.read_last(out) * scale;
  float *at = out, *const end = out + row.body;
  for (; kLanes == 4 && !kIsSmallBuild && end - at >= kTogetherLanes; at += kTogetherLanes) {
    LITE_UNROLL for (int i = 0; i < kTogetherLanes; i += kLanes)
        store(at + i, load(at + i) * scale);
  }
  for (; at != end; at += kLanes) store(at, load(at) * scale);
  row.write_last(out, last);
}

}  // namespace

// Each pass needs the last one's result, so short rows take a pass together while they wait.
void softmax_rows(const float* in, float* out, int64_t rows, int64_t length) {
  constexpr int64_t kMostRows = 8, kCachedFloats = 4096;
  const Row row(length);
  const int64_t group = smaller(kMostRows, kCachedFloats / length + 1);
  for (; rows > 0; rows -= group, in += group * length, out += group * length) {
    const int64_t count = smaller(group, rows);
    Vec held[kMostRows];
    for (int64_t r = 0; r < count; ++r) held[r] = top_of(row, in + r * length);
    for (int64_t r = 0; r < count; ++r)
      held[r] = exponentiate(row, in + r * length, held[r], out + r * length);
    for (int64_t r = 0; r < count; ++r) held[r] = 1.f / held[r];
    for (int64_t r = 0; r < count; ++r) scale_row(row, held[r], out + r * length);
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

}  // namespace lite::LITE_ISA
