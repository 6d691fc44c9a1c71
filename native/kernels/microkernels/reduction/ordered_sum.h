// A sum along a row that has the same bits for every width of vector. Term i goes to lane i mod 16,
// in order. The lanes are then added in pairs that lie 8 apart, then 4, 2 and 1.
#pragma once

#include "simd/simd.h"

namespace lite::LITE_ISA {

constexpr int kSumLanes = 16, kSumVectors = kSumLanes / kLanes;

// Takes a row's vectors in order, with zeros past its end. A product that is added to it must come
// through `add_product`, since only some compilers would fuse the two.
class OrderedSum {
 public:
  LITE_INLINE void add(Vec x) { turn(parts_[0] + x); }
  LITE_INLINE void add_product(Vec a, Vec b) { turn(fma(a, b, parts_[0])); }

  // With the pairs added that lie in different vectors. They are the same however far the parts
  // have turned.
  LITE_INLINE Vec folded() const {
    if constexpr (kSumVectors == 1) return parts_[0];
    if constexpr (kSumVectors == 2) return parts_[0] + parts_[1];
    if constexpr (kSumVectors == 4) return (parts_[0] + parts_[2]) + (parts_[1] + parts_[3]);
  }
  // In all lanes.
  LITE_INLINE Vec total() const { return sum_across(folded()); }

 private:
  // The parts take turns at the front, which costs nothing in a loop of `kSumVectors` at a time.
  LITE_INLINE void turn(Vec newest) {
    // Clang would make a loop into a copy, and keep the parts in memory.
    if constexpr (kSumVectors > 1) parts_[0] = parts_[1];
    if constexpr (kSumVectors > 2) parts_[1] = parts_[2], parts_[2] = parts_[3];
    parts_[kSumVectors - 1] = newest;
  }

  Vec parts_[kSumVectors] = {};
};

template <int kDistance>
LITE_INLINE Vec add_pairs_of_both(Vec a, Vec b) {
  return shuffle<Blocks<kDistance, false>>(a, b) + shuffle<Blocks<kDistance, true>>(a, b);
}

// Where `totals_of` leaves each of four totals, among other lanes.
constexpr int lane_of_total(int index) { return index % 2 * kLanes / 2 + index / 2 * kLanes / 4; }

// Finishes one folded sum or four, which then share their shuffles.
template <int kCount>
LITE_INLINE Vec totals_of(const Vec (&folded)[kCount]) {
  if constexpr (kCount == 1) {
    return sum_across(folded[0]);
  } else {
    const Vec x =
        add_pairs_of_both<kLanes / 4>(add_pairs_of_both<kLanes / 2>(folded[0], folded[1]),
                                      add_pairs_of_both<kLanes / 2>(folded[2], folded[3]));
    if constexpr (kLanes == 4)
      return x;
    else
      return across<kLanes / 8>(x, [](Vec a, Vec b) { return a + b; });
  }
}

// As `for_vectors`, in rounds after which the parts of a sum are back in their places.
template <class Body>
LITE_INLINE void for_summed_vectors(int count, const Body& body) {
  int at = 0;
  for (; at + kSumLanes <= count; at += kSumLanes) {
    // With LITE_UNROLL here, GCC would unroll the outer loop.
    for (int v = 0; v < kSumVectors; ++v) body(at + v * kLanes, Whole{});
  }
  if constexpr (kSumVectors > 1) {
    _Pragma("GCC unroll 1") for (; at + kLanes <= count; at += kLanes) body(at, Whole{});
  }
  if (at < count) body(at, Part(count - at));
}

}  // namespace lite::LITE_ISA
