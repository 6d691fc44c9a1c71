// The inner loop of every GEMM tile on aarch64. A round loads four words of each row as one vector,
// and takes four steps through a panel of weights. All of its forms give the same bits.
#pragma once

#include <type_traits>

#include "kernels/microkernels/api.h"
#include "platform/cpu.h"
#include "runtime/tailoring.h"
#include "simd/lane_products.h"

#ifdef LITE_LANE_PRODUCTS

namespace lite::LITE_ISA {

// The registers hold 20 sums, a vector of each row, and a step of weights with room to load ahead.
constexpr int kLaneRows = 5;
constexpr int kStepBytes = 4 * kPanel;

template <class Product, int kRows, int kVectors, class Sums>
class LaneRounds {
 public:
  // Moves `a` and `b` past what they read. `stride` is the bytes from one step to the next.
  static LITE_INLINE void add(Sums (&sums)[kRows][kVectors], const char* (&a)[kRows],
                              const char*& b, int64_t stride, int64_t rounds) {
    if (!rounds) return;
    asm volatile("" ::: "memory");
    constexpr bool kIsUsual = kVectors == 4 && kRows + 1 >= kLaneRows;
    if (kIsUsual && has_in_order_cores && stride == kStepBytes) {
      int64_t at = -rounds * kRoundBytes;
      LITE_UNROLL for (const char*& row : a) advance(row, -at);
      do {
        Words inputs[kRows], weights[4 * kVectors];
        add_staggered(sums, a, at, b, inputs, weights);
      } while (at);
    } else if (kIsUsual && kPairsRounds) {
      add_in_pairs(sums, a, b, stride, rounds);
    } else {
      do {
        Words inputs[kRows];
        LITE_UNROLL for (int r = 0; r < kRows; ++r) load_and_advance(a[r], inputs[r]);
        add_round(sums, inputs, b, stride);
      } while (--rounds);
    }
  }

 private:
  static constexpr int64_t kRoundBytes = sizeof(Words);  // Of a row.
  // A CPU with bfloat16 products has tiles of matrices for all but a few rows.
  static constexpr bool kPairsRounds = !kIsSmallBuild && !std::is_same_v<Product, BfloatLanes>;

  // With the fewest instructions, for a core that runs ahead by itself.
  template <int kStep>
  static LITE_INLINE void add_step(Sums (&sums)[kRows][kVectors], const Words (&inputs)[kRows],
                                   const char*& b, int64_t stride) {
    Words weights[4];
    load_and_advance(b, stride, weights);
    LITE_UNROLL for (int v = 0; v < kVectors; ++v) LITE_UNROLL for (int r = 0; r < kRows; ++r) {
      Product::template add<kStep>(sums[r][v], weights[v], inputs[r]);
    }
  }

  static LITE_INLINE void add_round(Sums (&sums)[kRows][kVectors], const Words (&inputs)[kRows],
                                    const char*& b, int64_t stride) {
    add_step<0>(sums, inputs, b, stride), add_step<1>(sums, inputs, b, stride);
    add_step<2>(sums, inputs, b, stride), add_step<3>(sums, inputs, b, stride);
  }

  // One load serves a row for two rounds. The registers cannot hold two vectors of every row, so
  // the rows take turns. The last round or two go singly, and so nothing is read past a row's end.
  static LITE_INLINE void add_in_pairs(Sums (&sums)[kRows][kVectors], const char* (&a)[kRows],
                                       const char*& b, int64_t stride, int64_t rounds) {
    Words inputs[kRows], later[kRows];
    auto load_singly = [&](int first) __attribute__((always_inline)) {
      LITE_UNROLL for (int r = first; r < kRows; r += 2) load_and_advance(a[r], inputs[r]);
    };
    load_singly(1);
    for (int64_t pairs = (rounds - 1) >> 1; pairs; --pairs) {
      LITE_UNROLL for (int turn = 0; turn < 2; ++turn) {
        LITE_UNROLL for (int r = turn; r < kRows; r += 2)
            load_and_advance(a[r], inputs[r], later[r]);
        add_round(sums, inputs, b, stride);
        LITE_UNROLL for (int r = turn; r < kRows; r += 2) inputs[r] = later[r];
      }
    }
    for (;; ++rounds, load_singly(1)) {
      load_singly(0);
      add_round(sums, inputs, b, stride);
      asm("" : "+r"(rounds));  // Or the compiler makes two copies of this loop.
      if (rounds & 1) return;
    }
  }

  // A vector at a time, each loaded while the products of those before it run.
  template <int kAt = 0>
  static LITE_INLINE void add_staggered(Sums (&sums)[kRows][kVectors], const char* (&a)[kRows],
                                        int64_t& at, const char*& b, Words (&inputs)[kRows],
                                        Words (&weights)[4 * kVectors]) {
    constexpr int kCount = 4 * kVectors, kAhead = kRows < 3 ? kRows : 3;
    if constexpr (kAt == 0) {
      weights[0] = load_in_order<0>(b);
      LITE_UNROLL for (int r = 0; r < kAhead; ++r) inputs[r] = load_in_order(a[r], at);
    }
    LITE_UNROLL for (int r = 0; r < kRows; ++r) {
      Product::template add<kAt / kVectors>(sums[r][kAt % kVectors], weights[kAt], inputs[r]);
      if (kAt == 0 && r + kAhead < kRows) inputs[r + kAhead] = load_in_order(a[r + kAhead], at);
      if (kAt == 0 && r + kAhead == kRows) weights[1] = load_in_order<sizeof(Words)>(b);
      if constexpr (kAt + 2 < kCount) {
        if (r + 1 == kRows) weights[kAt + 2] = load_in_order<(kAt + 2) * sizeof(Words)>(b);
      } else if (kAt + 2 == kCount) {
        if (r == 0) advance_in_order<kRoundBytes>(at);
        if (r == 1) advance_in_order<4 * kStepBytes>(b);
      }
    }
    if constexpr (kAt + 1 < kCount) add_staggered<kAt + 1>(sums, a, at, b, inputs, weights);
  }
};

// Fetches some of the next strip's weights ahead of a tile, so that its loop need not. With few
// rows, and so a large share, the core's own prefetcher follows the one stream.
LITE_INLINE uintptr_t prefetch_share(uintptr_t next, int64_t bytes) {
  constexpr int64_t kMostBytes = 2048, kLines = kIsSmallBuild ? 2 : 4;
  const uintptr_t end = next + (bytes <= kMostBytes ? bytes : 0);
  _Pragma("GCC unroll 1") for (; next < end; next += kLines * 64) {
    LITE_UNROLL for (int line = 0; line < kLines; ++line) {
      __builtin_prefetch(reinterpret_cast<const void*>(next + line * 64), 0, 2);
    }
  }
  return end;
}

}  // namespace lite::LITE_ISA

#endif
