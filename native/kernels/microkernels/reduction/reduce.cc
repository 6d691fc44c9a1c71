// Sums, maxima and minima, for pooling and reductions.
#include "kernels/microkernels/functions.h"
#include "kernels/microkernels/reduction/ordered_sum.h"
#include "runtime/tailoring.h"

namespace lite::LITE_ISA {
namespace {

template <ReduceOp kKind>
constexpr float kIdentity = kKind == ReduceOp::kSum   ? 0
                            : kKind == ReduceOp::kMax ? -__builtin_inff()
                                                      : __builtin_inff();

template <ReduceOp kKind>
LITE_INLINE Vec combine(Vec a, Vec b) {
  return kKind == ReduceOp::kSum ? a + b : kKind == ReduceOp::kMax ? maximum(a, b) : minimum(a, b);
}

template <ReduceOp kKind, int kVectors, class Last>
LITE_INLINE void reduce_vectors(const Reduction& f, int64_t channel, Last lanes) {
  Vec totals[kVectors];
  LITE_UNROLL for (int v = 0; v < kVectors; ++v) totals[v] = splat(kIdentity<kKind>);
  for (int64_t i = 0; i < f.counts[0]; ++i) {
    const float* in = f.in + i * f.strides[0] + channel;
    for (int64_t j = 0; j < f.counts[1]; ++j, in += f.strides[1]) {
      LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
        totals[v] = combine<kKind>(totals[v], load(in + v * kLanes, lanes));
      }
    }
  }
  LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
    if constexpr (kKind == ReduceOp::kSum) totals[v] /= float(f.divisor);
    store(f.out + channel + v * kLanes, totals[v], lanes);
  }
}

template <ReduceOp kKind>
void reduce_as(const Reduction& f) {
  int64_t at = 0;
  if constexpr (kLanes > 4) {
    for (; at + 8 * kLanes <= f.channels; at += 8 * kLanes)
      reduce_vectors<kKind, 8>(f, at, Whole{});
  }
  for (; at + 4 * kLanes <= f.channels; at += 4 * kLanes) reduce_vectors<kKind, 4>(f, at, Whole{});
  if constexpr (!kIsSmallBuild) {
    for (; at + 2 * kLanes <= f.channels; at += 2 * kLanes)
      reduce_vectors<kKind, 2>(f, at, Whole{});
  }
  for (; at < f.channels; at += kLanes) {
    reduce_vectors<kKind, 1>(f, at, Part(int(smaller(kLanes, f.channels - at))));
  }
}

// Four terms of a lane are added to each other first, so that the sum seldom waits for itself.
float sum_row(const float* in, int64_t count) {
  OrderedSum sum;
  for (; count >= 4 * kSumLanes; count -= 4 * kSumLanes, in += 4 * kSumLanes) {
    Vec terms[kSumVectors];
    for (int i = 0; i < 4 * kSumVectors; ++i) {
      Vec& term = terms[i % kSumVectors];
      term = i < kSumVectors ? load(in + i * kLanes) : term + load(in + i * kLanes);
      keep_in_register(term);  // So that memory is read in order.
    }
    for (Vec term : terms) sum.add(term);
  }
  for_summed_vectors(int(count), [&](int at, auto lanes) { sum.add(load(in + at, lanes)); });
  return sum.total()[0];
}

template <ReduceOp kKind>
float reduce_row_as(const float* in, int64_t count) {
  Vec totals[4];
  for (Vec& total : totals) total = splat(kIdentity<kKind>);
  for (; count >= 4 * kLanes; count -= 4 * kLanes, in += 4 * kLanes) {
    LITE_UNROLL for (int v = 0; v < 4; ++v) {
      totals[v] = combine<kKind>(totals[v], load(in + v * kLanes));
    }
  }
  Vec total =
      combine<kKind>(combine<kKind>(totals[0], totals[1]), combine<kKind>(totals[2], totals[3]));
  for_vectors(count, [&](int64_t at, auto lanes) {
    total = combine<kKind>(total, padded(load(in + at, lanes), kIdentity<kKind>, lanes));
  });
  return across(total, [](Vec a, Vec b) { return combine<kKind>(a, b); })[0];
}

}  // namespace

void reduce(const Reduction& f) {
  if (f.kind == ReduceOp::kSum) return reduce_as<ReduceOp::kSum>(f);
  f.kind == ReduceOp::kMax ? reduce_as<ReduceOp::kMax>(f) : reduce_as<ReduceOp::kMin>(f);
}

void long_sum(const Reduction& f) {
  using Doubles = double __attribute__((vector_size(2 * sizeof(Vec))));
  for (int64_t channel = 0; channel < f.channels; channel += kLanes) {
    const Part lanes(int(smaller(kLanes, f.channels - channel)));
    Doubles total = {};
    for (int64_t i = 0; i < f.counts[0]; ++i) {
      const float* in = f.in + i * f.strides[0] + channel;
      for (int64_t j = 0; j < f.counts[1]; ++j, in += f.strides[1]) {
        total += __builtin_convertvector(load(in, lanes), Doubles);
      }
    }
    store(f.out + channel, __builtin_convertvector(total / f.divisor, Vec), lanes);
  }
}

void find_extremes(const float* in, int64_t stride, int32_t rows, int64_t columns, float sign,
                   int64_t* out) {
  for_vectors(columns, [&](int64_t column, auto lanes) {
    Vec best = splat(-__builtin_inff());
    Bits index{}, nan_index = index + rows;
    for (int32_t row = 0; row < rows; ++row) {
      const Vec x = load(in + row * stride + column, lanes) * sign;
      const Bits here = Bits{} + row;
      index = x > best ? here : index;
      nan_index = ((x != x) & (here < nan_index)) ? here : nan_index;
      best = x > best ? x : best;
    }
    index = nan_index < rows ? nan_index : index;
    for (int i = 0; i < smaller(kLanes, columns - column); ++i) out[column + i] = index[i];
  });
}

float reduce_row(ReduceOp kind, const float* in, int64_t count) {
  if (kind == ReduceOp::kSum) return sum_row(in, count);
  if (kind == ReduceOp::kMax) return reduce_row_as<ReduceOp::kMax>(in, count);
  return reduce_row_as<ReduceOp::kMin>(in, count);
}

}  // namespace lite::LITE_ISA
