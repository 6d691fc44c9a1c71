// The commonest activations, in an order that keeps the multipliers busy. Each step of a function
// waits for the last, and for longer than the CPU can look ahead. So several vectors go in step,
// and one group's last steps lie between the next one's first. The bits are those of math.h.
#pragma once

#include "kernels/microkernels/api.h"
#include "kernels/microkernels/math.h"

namespace lite::LITE_ISA {

using Group = Vec[kTogether];

template <class Make>
LITE_INLINE void set_in_order(Group& group, const Make& make) {
  LITE_UNROLL for (int v = 0; v < kTogether; ++v) set_in_order(group[v], make(v));
}

// Constants that are read where they are used, since the registers cannot hold them all.
template <int kCount>
LITE_INLINE const float* unhoisted(const float (&constants)[kCount]) {
  const float* at = constants;
  asm volatile("" : "+r"(at));
  return at;
}

// Where a group comes from and goes to.
struct Place {
  const float* in;
  float* out;
  LITE_INLINE Vec read(int v) const { return load(in + v * kLanes); }
  LITE_INLINE void write(int v, Vec x) const {
    set_in_order(x, x);
    store(out + v * kLanes, x);
  }
};

// Each of these finishes the `last` group from what it has `held`, and starts the `next`.
LITE_INLINE void advance_gelu(Group& held, const Place& last, const Place& next) {
  const float* terms = unhoisted(kGeluRoot);
  Group size, root;
  LITE_UNROLL for (int v = 0; v < kTogether; ++v) size[v] = abs(next.read(v));
  LITE_UNROLL for (Vec& own : root) own = splat(terms[0]);
  LITE_UNROLL for (int step = 0; step + 1 < length_of(kGeluRoot); ++step) {
    const Vec term = splat(terms[step + 1]);
    set_in_order(root, [&](int v) { return fma(root[v], size[v], term); });
    if (const int v = step - kGeluSquarings; v < 0) {
      set_in_order(held, [&](int own) { return held[own] * held[own]; });
    } else if (v < kTogether) {
      last.write(v, gelu_from_tail(last.read(v), held[v]));
    }
  }
  LITE_UNROLL for (int v = 0; v < kTogether; ++v) held[v] = root[v];
}

LITE_INLINE void advance_silu(Group& held, const Place& last, const Place& next) {
  static constexpr float kOthers[] = {kLeastExponent, kMostExponent, kLog2OfE,
                                      kBiasedRounder, -kLogOfTwo[0], -kLogOfTwo[1]};
  const float *terms = unhoisted(kExpSeries), *other = unhoisted(kOthers);
  Group rest, shifted, whole;
  set_in_order(rest, [&](int v) { return clamp(-next.read(v), splat(other[0]), splat(other[1])); });
  set_in_order(shifted, [&](int v) { return fma(rest[v], splat(other[2]), splat(other[3])); });
  LITE_UNROLL for (int v = 0; v < kTogether; ++v) {
    last.write(v, last.read(v) / held[v]);
    set_in_order(whole[v], shifted[v] - other[3]);
  }
  LITE_UNROLL for (int i = 4; i < 6; ++i) {
    set_in_order(rest, [&](int v) { return fma(whole[v], splat(other[i]), rest[v]); });
  }
  LITE_UNROLL for (Vec& own : held) own = splat(terms[0]);
  LITE_UNROLL for (int i = 1; i < length_of(kExpSeries); ++i) {
    set_in_order(held, [&](int v) { return fma(held[v], rest[v], splat(terms[i])); });
  }
  set_in_order(held, [&](int v) { return fma(held[v], as_exponent(shifted[v]), splat(1)); });
}

// The first `columns` of each row, which are whole groups.
template <auto kAdvance>
void run_pipeline(const Tile& tile, int64_t columns) {
  float idle[kTogetherLanes] = {};
  const Place nowhere{idle, idle};
  Group held;
  LITE_UNROLL for (Vec& own : held) own = splat(1);
  Place last = nowhere,
        next{static_cast<const float*>(tile.in[0].data), static_cast<float*>(tile.out)};
  const int64_t in_gap = tile.in[0].row_stride - columns, out_gap = tile.out_stride - columns;
  for (int64_t rows = tile.rows; rows >= 0; --rows, next.in += in_gap, next.out += out_gap) {
    if (!rows) next = nowhere, columns = kTogetherLanes;
    for (const float* end = next.in + columns; next.in != end;) {
      kAdvance(held, last, next);
      last = next;
      next.in += kTogetherLanes, next.out += kTogetherLanes;
    }
  }
}

}  // namespace lite::LITE_ISA
