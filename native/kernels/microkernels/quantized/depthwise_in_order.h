// A group's sums to bytes on aarch64, in an order that an in-order core can keep up. No step waits
// for the one before: the products lie among the loads of the factors, and the shuffles that join
// the next columns among those that narrow the results.
#pragma once

#include "kernels/microkernels/quantized/depthwise_windows.h"

#ifdef LITE_LANE_PRODUCTS

namespace lite::LITE_ISA {
namespace {

#define LITE_EACH_COLUMN LITE_UNROLL for (int c = 0; c < kStride; ++c)

template <int kStride, bool kIsOffset>
[[gnu::noinline]] void slide_in_order(const QuantizedDepthwiseRows& d, const Group& group,
                                      const char* panel, const GroupScaling& shared) {
  const GroupWindow window(panel);
  // The registers have no room for these.
  const struct {
    GroupScaling scaling;
    Words rounder, shift, padding;
  } own{shared, Words(splat(kRounder)), Words(Bytes{} + kQuadInputShift),
        Words(Bytes{} + uint8_t(d.requantization.zero_point))};
  const int64_t channels = d.channels, row_bytes = d.width * channels;
  const int64_t stride = d.requantization.stride;
  for (int64_t y = 0; y < d.out_rows; ++y) {
    const uint8_t* const rows[] = {d.rows[3 * y], d.rows[3 * y + 1], d.rows[3 * y + 2]};
    uint8_t* out = static_cast<uint8_t*>(d.requantization.out) +
                   (y * d.out_width + group.x) * stride + group.channel;
    uint8_t* const end = out + group.pixels * stride;
    int64_t at = (group.x * kStride - d.pad) * channels + group.channel;
    auto read_column = [&](Words(&x)[3]) __attribute__((always_inline)) {
      if (__builtin_expect(uint64_t(at) < uint64_t(row_bytes), true)) {
        LITE_UNROLL for (int r = 0; r < 3; ++r) x[r] = load_in_order(rows[r], at);
      } else {
        LITE_UNROLL for (Words& row : x) row = load_in_order(own.padding);
      }
      at += channels;
    };
    // With a stride of 2, the first of `words` is the middle column.
    Sums a, b, words[kStride];
    Sums& last = words[kStride - 1];
    auto take_column = [&](Sums& to) __attribute__((always_inline)) {
      Words x[3];
      read_column(x);
      GroupWindow::join({{Bytes(x[0]), Bytes(x[1]), Bytes(x[2])}}, to);
    };
    auto step = [&](Sums& ending, Sums& middle) __attribute__((always_inline)) {
      Sums results, scales;
      if (kStride == 2) window.add(ending, words[0], 1);
      LITE_EACH_VECTOR {
        window.add(ending, last, 2, v);
        if (v == 0 && !kIsOffset) results[3] = load_in_order(own.rounder);
        if (v < 3) scales[v] = load_in_order(own.scaling.scales[v]);
      }
      if (!kIsOffset) LITE_EACH_VECTOR ending[v] = subtract_in_order(ending[v], results[3]);
      LITE_EACH_VECTOR {
        if (kStride == 1) window.add(middle, last, 1, v);
        results[v] = load_in_order(own.scaling.biases[v]);
      }
      LITE_EACH_VECTOR {
        add_product_in_order(results[v], ending[v], scales[v]);
        if (v == 0) scales[3] = load_in_order(own.scaling.scales[3]);
        ending[v] = load_in_order(own.scaling.starts[v]);
      }
      const Words rounder = load_in_order(own.rounder);
      Words x[kStride][3], pairs[kStride][2];
      window.add(ending, last, 0, 0);
      read_column(x[0]);
      LITE_UNROLL for (int v = 1; v < kGroupVectors; ++v) window.add(ending, last, 0, v);
      const Words shift = load_in_order(own.shift);
      if (kStride == 2) read_column(x[kStride - 1]);
      LITE_EACH_VECTOR results[v] = add_in_order(results[v], rounder);
      LITE_EACH_COLUMN for (Words& row : x[c]) row = flip_in_order(row, shift);
      Words even = even_shorts_in_order(results[0], results[2]);
      Words odd = even_shorts_in_order(results[1], results[3]);
      LITE_EACH_COLUMN {
        pairs[c][0] = even_bytes_in_order(x[c][0], x[c][1]);
        pairs[c][1] = odd_bytes_in_order(x[c][0], x[c][1]);
      }
      even = narrow_in_order(even), odd = narrow_in_order(odd);
      LITE_EACH_COLUMN LITE_EACH_VECTOR {
        words[c][v] = v < 2 ? even_shorts_in_order(pairs[c][v % 2], x[c][2])
                            : odd_shorts_in_order(pairs[c][v % 2], x[c][2]);
      }
      write(out, zip_bytes_in_order(even, odd));
      return (out += stride) != end;
    };
    LITE_EACH_VECTOR a[v] = load_in_order(own.scaling.starts[v]);
    take_column(last), window.add(a, last, 0);
    take_column(words[0]);
    if constexpr (kStride == 1) {
      LITE_EACH_VECTOR b[v] = load_in_order(own.scaling.starts[v]);
      window.add(a, last, 1), window.add(b, last, 0);
    }
    take_column(last);
    while (step(a, b) && (kStride == 2 || step(b, a))) continue;
  }
}

#undef LITE_EACH_COLUMN

}  // namespace
}  // namespace lite::LITE_ISA

#endif
