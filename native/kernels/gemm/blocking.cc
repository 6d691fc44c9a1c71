// Chooses a GEMM's block sizes from the cache size and the thread count.
#include "kernels/gemm/blocking.h"

#include "kernels/isa.h"

namespace lite {

void expect_panels(const Tensor& weights, int64_t groups, int64_t depth, int64_t columns) {
  const Shape& shape = weights.shape;
  expect_float32(weights);
  expect_fit(shape.from_end(0) == kPanel && shape.from_end(1) == depth &&
             shape.from_end(2) == ceil_div(columns, kPanel) &&
             shape.count(0, shape.rank - 3) == groups);
}

bool outgrows_cache(int64_t floats) {
  return size_t(floats) * sizeof(float) > 2 * level2_cache_bytes();
}

Span Blocking::part_of(Span whole, int64_t unit, int64_t index, int64_t count) {
  const int64_t units = ceil_div(whole.size(), unit);
  return {whole.begin + units * index / count * unit,
          std::min(whole.begin + units * (index + 1) / count * unit, whole.end)};
}

void Blocking::plan(int64_t batch, int64_t rows, int64_t columns, int64_t depth,
                    double other_cycles, const ThreadPool& pool) {
  constexpr int64_t kTileRows = 24, kStrip = 4 * kPanel, kBlockTiles = 36, kTasksPerThread = 3;
  constexpr double kResidentFloats = 64 << 10;
  batch_ = batch, rows_ = rows, columns_ = columns;
  // With few rows the time goes on reading the weights.
  double vector_steps = double(batch) * double(depth) * double(ceil_div(columns, kPanel));
  cycles_ = vector_steps * double(std::max<int64_t>(rows, 3)) + other_cycles;
  int threads = pool.threads_for(cycles_);
  is_shared_ = threads > 1;
  int64_t tasks = threads > 1 ? threads * kTasksPerThread : 1;

  // Weights that stay in the cache meet enough rows at a time to pay for starting each strip.
  // Others are worth reading only once for many rows, whose pieces then stay in L2.
  const int64_t tall = level2_cache_bytes() < 1 << 20 ? 6 : 11;
  streams_ = double(depth) * double(columns) > kResidentFloats;
  by_columns_ = shares_by_channels(rows, columns, threads);
  int64_t strips = ceil_div(columns, kStrip);
  int64_t down = ceil_div(rows, (streams_ ? tall : 8) * kTileRows);
  down = std::max(down, ceil_div(tasks, batch * (by_columns_ || streams_ ? strips : 1)));
  // Each thread should get the same rows as in any other op, and so an equal share.
  shares_ = threads > 1 && !by_columns_ && batch == 1 ? std::min<int64_t>(threads, rows) : 1;
  unit_ = shares_ > 1 ? kTileRows / 4 : kTileRows;
  const int64_t units = ceil_div(ceil_div(rows, shares_), unit_);
  const int64_t own = std::min(ceil_div(std::min(down, ceil_div(rows, kTileRows)), shares_), units);
  down_ = own * shares_;
  height_ = ceil_div(units, own) * unit_;
  across_ = std::min(strips, ceil_div(tasks, batch * down_));
  if (streams_ && rows > 4) across_ = std::max(across_, ceil_div(strips, kBlockTiles / tall));
  // Threads that share the columns get equal numbers of panels.
  const int64_t panels = ceil_div(columns, kPanel);
  const bool is_uneven = by_columns_ && strips > 1 && strips % threads;
  column_unit_ = is_uneven ? kPanel : kStrip;
  if (by_columns_) across_ = std::min(round_up(across_, threads), is_uneven ? panels : strips);
}

}  // namespace lite
