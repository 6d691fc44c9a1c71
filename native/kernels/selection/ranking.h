// The sort behind TopK and non-maximum suppression.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

namespace lite {

// Elements of every type are sorted as these, so that the sort is compiled once.
struct Ranked {
  uint64_t key;
  int64_t index;
};

// A key in the order of the numbers, with NaN last.
template <class T>
uint64_t key_of(T x) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if constexpr (std::is_integral_v<T>) {
    return uint64_t(x) ^ (std::is_signed_v<T> ? kSign : 0);
  } else {
    const double wide = double(x) + 0.0;  // The two zeros become one.
    uint64_t bits;
    std::memcpy(&bits, &wide, sizeof bits);
    return x != x ? ~uint64_t{0} : bits ^ (uint64_t(int64_t(bits) >> 63) | kSign);
  }
}

// Puts the `count` least keys first, in order. Equal keys keep theirs. `spare` has room for `size`.
void sort_first(Ranked* items, int64_t size, int64_t count, Ranked* spare);

}  // namespace lite
