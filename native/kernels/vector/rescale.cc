#include "kernels/vector/rescale.h"

#include "kernels/vector/functions.h"

namespace lite::LITE_ISA {
namespace {

template <class Last>
LITE_INLINE void rescale_column(const Rescale& job, const SumBlock& block, int64_t column,
                                Last lanes) {
  const Rescaler<Last> rescaler(job, column, lanes);
  const uint32_t* from = block.data + column;
  if (is_plain(job)) {
    uint8_t* out = static_cast<uint8_t*>(job.out) + column;
    _Pragma("GCC unroll 4") for (int64_t row = 0; row < block.rows; ++row) {
      rescaler.store_plain(read<Words>(from + row * block.stride), out + row * job.stride);
    }
    return;
  }
  for (int64_t row = 0; row < block.rows; row += kSumRows) {
    const int rows = int(smaller(kSumRows, block.rows - row));
    Words sums[kSumRows];
    LITE_UNROLL for (int r = 0; r < kSumRows; ++r) {
      sums[r] = r < rows ? read<Words>(from + (row + r) * block.stride) : Words{};
    }
    rescaler.store(sums, row, rows);
  }
}

}  // namespace

void rescale(const Rescale& shared_job, const SumBlock& shared_block) {
  // Copies, which no store can change.
  const Rescale job = shared_job;
  const SumBlock block = shared_block;
  for_vectors(block.columns, [&](int64_t column, auto lanes) __attribute__((always_inline)) {
    rescale_column(job, block, column, lanes);
  });
}

}  // namespace lite::LITE_ISA
