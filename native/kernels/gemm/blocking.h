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

// As few equal parts as keep each within `most`, in multiples of `unit`.
inline int64_t even_part(int64_t count, int64_t most, int64_t unit = 1) {
  return round_up(ceil_div(count, ceil_div(count, most)), unit);
}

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

// Whether strips of this width add little to the busiest thread's share of the columns.
inline bool shares_fairly(int64_t columns, int64_t strip, int64_t threads) {
  auto busiest = [&](int64_t width) { return ceil_div(columns, width * threads) * width; };
  return threads == 1 || 4 * busiest(strip) <= 5 * busiest(kPanel);
}

// Cuts a batch of GEMMs into blocks for the caches and the threads. Each sum is made by
// one thread in one order, so the cut never changes a result.
class Blocking {
 public:
  void plan(int64_t batch, int64_t rows, int64_t columns, int64_t depth, double other_cycles,
            const ThreadPool& pool);

  int64_t max_rows() const { return height_; }
  double cycles() const { return cycles_; }
  // Whether the right side is too large to stay in the L2 cache.
  bool streams() const { return streams_; }
  // Whether a result of this size lies beyond a core's L2 cache, as it does if others wrote there.
  bool writes_far(int64_t floats) const { return is_shared_ || outgrows_cache(floats); }

  // Calls `body(matrix, area, thread)` on each block of some `rows`.
  template <class Body>
  void run(ThreadPool& pool, Span rows, const Body& body) const {
    const bool is_whole = rows.size() == rows_;
    const int64_t down = is_whole ? down_ : ceil_div(rows.size(), height_);
    const int64_t shares = is_whole ? shares_ : 1, own = down / shares;
    const int64_t blocks = down * across_;
    const double cycles = cycles_ * double(rows.size()) / double(rows_);
    pool.for_ranges(batch_ * blocks, cycles, [&](int64_t begin, int64_t end, int thread) {
      FlushDenormals flush;
      for (int64_t task = begin; task < end; ++task) {
        int64_t matrix = task / blocks, block = task % blocks;
        const int64_t band = by_columns_ ? block % down : block / across_;
        const Span share = part_of(rows, 1, band / own, shares);
        const Span some = part_of(share, unit_, band % own, own);
        const Span columns = part_of({0, columns_}, column_unit_,
                                     by_columns_ ? block / down : block % across_, across_);
        if (some.size())
          body(matrix, Area{some.begin, some.size(), columns.begin, columns.size()}, thread);
      }
    });
  }
  template <class Body>
  void run(ThreadPool& pool, const Body& body) const {
    run(pool, {0, rows_}, body);
  }

 private:
  static Span part_of(Span whole, int64_t unit, int64_t index, int64_t count);

  int64_t batch_ = 0, rows_ = 0, columns_ = 0;
  int64_t height_ = 0, down_ = 0, across_ = 0;
  int64_t shares_ = 1;                  // Equal runs of rows, which each have as many blocks.
  int64_t unit_ = 1, column_unit_ = 1;  // Within a share, blocks start at multiples of these.
  bool streams_ = false, by_columns_ = false, is_shared_ = false;
  double cycles_ = 0;
};

}  // namespace lite
