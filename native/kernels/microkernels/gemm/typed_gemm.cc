// GEMM in float64 and in integers. A block of the right side at a time is copied into
// whole vectors, so nothing is held but the operands.
#include "kernels/microkernels/functions.h"
#include "runtime/schema_generated.h"

namespace lite::LITE_ISA {
namespace {

constexpr int kVectors = 2, kRows = 4;
constexpr int64_t kBlockDepth = 128;

template <class T>
struct Block {
  typedef T Vector __attribute__((vector_size(sizeof(Vec))));
  static constexpr int64_t kWidth = kVectors * sizeof(Vec) / sizeof(T);

  Vector rows[kBlockDepth][kVectors];
  int64_t first, depth, column, width;

  [[gnu::noinline]] void fill(const TypedGemm& p) {
    const T* from = static_cast<const T*>(p.b) + first * p.b_stride + column * p.b_step;
    for (int64_t k = 0; k < depth; ++k, from += p.b_stride) {
      if (p.b_step == 1 && width == kWidth) {
        __builtin_memcpy(rows[k], from, sizeof rows[k]);
        continue;
      }
      for (Vector& vector : rows[k]) vector = Vector{};
      _Pragma("GCC unroll 1") for (int64_t i = 0; i < width; ++i) {
        reinterpret_cast<T*>(rows[k])[i] = from[i * p.b_step];
      }
    }
  }

  template <int kCount>
  void add_to(const TypedGemm& p, int64_t row) const {
    const T* a = static_cast<const T*>(p.a) + row * p.depth + first;
    Vector sums[kCount][kVectors] = {};
    for (int64_t k = 0; k < depth; ++k) {
      LITE_UNROLL for (int r = 0; r < kCount; ++r) {
        LITE_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] +=
            a[r * p.depth + k] * rows[k][v];
      }
    }
    T* c = static_cast<T*>(p.c) + row * p.c_stride + column;
    LITE_UNROLL for (int r = 0; r < kCount; ++r, c += p.c_stride) {
      const Vector row_sums[kVectors] = {sums[r][0], sums[r][1]};
      add_row(reinterpret_cast<const T*>(row_sums), c);
    }
  }

  [[gnu::noinline]] void add_row(const T* __restrict sums, T* __restrict c) const {
    for (int64_t i = 0; i < width; ++i) c[i] = first ? c[i] + sums[i] : sums[i];
  }
};

template <class T>
void multiply(const TypedGemm& p) {
  Block<T> block;
  // With no depth at all, one empty block writes the zeros.
  for (block.first = 0; block.first < larger(p.depth, 1); block.first += kBlockDepth) {
    block.depth = smaller(kBlockDepth, p.depth - block.first);
    for (block.column = 0; block.column < p.columns; block.column += block.kWidth) {
      block.width = smaller(block.kWidth, p.columns - block.column);
      block.fill(p);
      int64_t row = 0;
      for (; row + kRows <= p.rows; row += kRows) block.template add_to<kRows>(p, row);
      for (; row < p.rows; ++row) block.template add_to<1>(p, row);
    }
  }
}

}  // namespace

// Integers wrap alike whether they are signed or not.
void typed_gemm(const TypedGemm& p, int dtype) {
  if (DType(dtype) == DType::kFloat64) return multiply<double>(p);
  DType(dtype) == DType::kInt32 ? multiply<uint32_t>(p) : multiply<uint64_t>(p);
}

}  // namespace lite::LITE_ISA
