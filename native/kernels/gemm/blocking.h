// What the float32 kernels that are built on GEMM share: checks, dispatch and cache blocking.
#pragma once

#include "kernels/elementwise/epilogue.h"
#include "kernels/row_kernel.h"
#include "runtime/tailoring.h"
#include "simd/denormals.h"

namespace lite {

// Checks that `weights` are `groups` matrices of `depth` by `columns`, in panels.
void expect_panels(const Tensor& weights, int64_t groups, int64_t depth, int64_t columns);

// Whether a tensor is too large to be found in the L2 cache, and so is worth prefetching.
bool outgrows_cache(int64_t floats);

// Picks the GEMM or the GEMV microkernel. The GEMV leaves the whole epilogue to run afterwards.
class GemmDispatch {
 public:
  void plan(int64_t columns, int64_t segments, int64_t depth) {
    is_gemv_ = kHasGemv && columns <= 2 && depth >= 12 && depth <= kMaxGemvDepth &&
               segments <= kMaxGemvDepth / round_up(depth, kPanel);
  }
  bool is_gemv() const { return kHasGemv && is_gemv_; }
  void run(const Microkernels& microkernels, const Gemm& p) const {
    is_gemv() ? microkernels.gemv(p) : microkernels.gemm(p);
  }

 private:
  // The second is its released name.
  static constexpr bool kHasGemv =
      is_built(LITE_BUILT_KERNELS, "gemv") || is_built(LITE_BUILT_KERNELS, "thin_product");
  bool is_gemv_ = false;
};

// The arguments of a GEMM on weights in panels. The caller fills in the rest.
inline Gemm panel_gemm(const float* panels, int64_t depth, const Area& area) {
  Gemm p{};
  p.rows = area.rows;
  p.columns = area.columns;
  p.depth = depth;
  p.segments = 1;
  p.b = panels + area.column * depth;
  p.b_stride = kPanel;
  p.panel_stride = depth * kPanel;
  return p;
}

// Whether threads should share a layer's channels and not its rows. Rows stay in one core's cache
// from op to op, but each thread then reads all the weights, which only many rows make up for.
inline bool shares_by_channels(int64_t rows, int64_t channels, int threads) {
  constexpr int64_t kRowsPerThread = 48;
  return channels > rows && (threads == 1 || rows < kRowsPerThread * threads);
}

// Cuts a batch of GEMMs into blocks for the caches and the threads. Each sum is made by
// one thread in one order, so the cut never changes a result.
class Blocking {
 public:
  void plan(int64_t batch, int64_t rows, int64_t columns, int64_t depth, double other_cycles,
            const ThreadPool& pool);

  int64_t max_rows() const { return height_; }
  // Whether the right side is too large to stay in the L2 cache.
  bool streams() const { return streams_; }
  // Whether a result of this size lies beyond a core's L2 cache, as it does if others wrote there.
  bool writes_far(int64_t floats) const { return is_shared_ || outgrows_cache(floats); }

  // Calls `body(matrix, area, thread)` on each block of some `rows`.
  template <class Body>
  void run(ThreadPool& pool, Span rows, const Body& body) const {
    const int64_t units = ceil_div(rows.size(), unit_);
    const int64_t down = rows.size() == rows_ ? down_ : ceil_div(rows.size(), height_);
    const int64_t blocks = down * across_;
    const double cycles = cycles_ * double(rows.size()) / double(rows_);
    pool.for_ranges(batch_ * blocks, cycles, [&](int64_t begin, int64_t end, int thread) {
      FlushDenormals flush;
      for (int64_t task = begin; task < end; ++task) {
        int64_t matrix = task / blocks, block = task % blocks;
        const int64_t band = by_columns_ ? block % down : block / across_;
        const int64_t row = rows.begin + units * band / down * unit_;
        const int64_t last = std::min(rows.begin + units * (band + 1) / down * unit_, rows.end);
        int64_t column = (by_columns_ ? block / down : block % across_) * width_;
        Area area{row, last - row, column, std::min(width_, columns_ - column)};
        body(matrix, area, thread);
      }
    });
  }
  template <class Body>
  void run(ThreadPool& pool, const Body& body) const {
    run(pool, {0, rows_}, body);
  }

 private:
  int64_t batch_ = 0, rows_ = 0, columns_ = 0;
  int64_t height_ = 0, width_ = 0, down_ = 0, across_ = 0;
  int64_t unit_ = 1;  // Blocks start at multiples of this many rows.
  bool streams_ = false, by_columns_ = false, is_shared_ = false;
  double cycles_ = 0;
};

}  // namespace lite
