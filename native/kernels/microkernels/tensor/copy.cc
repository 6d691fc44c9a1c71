// Copies of many short rows, which a call of memcpy for each would slow down.
#include "kernels/microkernels/functions.h"
#include "runtime/tailoring.h"
#include "simd/integers.h"

namespace lite::LITE_ISA {
namespace {

// For at least `kSize` bytes a row. The last piece overlaps the one before.
template <int kSize>
LITE_INLINE void copy_in_pieces(ByteCopy c) {
  if constexpr (kSize > 1) {
    if (c.bytes < kSize) return copy_in_pieces<kSize / 2>(c);
  }
  const int64_t last = c.bytes - kSize;
  for (; c.rows > 0; --c.rows, c.from += c.from_stride, c.to += c.to_stride) {
    __builtin_memcpy(c.to, c.from, kSize);
    if constexpr (kSize == sizeof(Vec)) {
      for (int64_t at = kSize; at < last; at += kSize) {
        write(c.to + at, read<Bytes>(c.from + at));
        asm("");  // Else this becomes a call of memcpy.
      }
    }
    __builtin_memcpy(c.to + last, c.from + last, kSize);
  }
}

}  // namespace

void copy_rows(const RowCopy& shared) {
  const RowCopy copy = shared;
  if (!kIsSmallBuild && !copy.picks) {
    constexpr int64_t kSize = sizeof(float);
    return copy_bytes({reinterpret_cast<const char*>(copy.in), reinterpret_cast<char*>(copy.out),
                       copy.in_stride * kSize, copy.out_stride * kSize, copy.rows,
                       copy.columns * kSize});
  }
  for (int64_t row = 0; row < copy.rows; ++row) {
    const float* from = copy.in + (copy.picks ? copy.picks[row] : row) * copy.in_stride;
    float* to = copy.out + row * copy.out_stride;
    for_vectors(copy.columns, [&](int64_t at, auto lanes) __attribute__((always_inline)) {
      Vec x = load(from + at, lanes);
      keep_in_register(x);  // Or the compiler calls memcpy, which is slow to start.
      store(to + at, x, lanes);
    });
  }
}

void copy_bytes(const ByteCopy& copy) {
  if (copy.bytes) copy_in_pieces<sizeof(Vec)>(copy);
}

}  // namespace lite::LITE_ISA
