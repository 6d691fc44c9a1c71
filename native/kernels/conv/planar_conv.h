// Planar convolution in float32.
#pragma once

#include "kernels/gemm/blocking.h"
#include "kernels/microkernels/conv/planar.h"

namespace lite {

// For groups with too few outputs to fill a vector. A tile of the image is transposed into planes,
// one for each channel and each phase of the strides. Its rows lie end to end there, with their
// padding, so that every tap is one offset and vectors run on from row to row.
class PlanarConv {
 public:
  // Returns whether it applies.
  bool plan(const Geometry& geometry, int64_t groups, const HostContext& context);
  int lanes() const { return kernels_.lanes; }
  double pixel_cycles() const;
  uint64_t scratch_bytes() const { return threads_ * thread_bytes_; }

  struct Job {
    const float *in, *weights;
    float* out;
    char* scratch;
    const Epilogue& epilogue;
  };
  void run(const Job& job, Span out_rows, ThreadPool& pool) const;

 private:
  struct Tile {
    int64_t image;
    Span ys, xs;
  };
  // All that a tile's tables depend on: its size, and the inputs from its corner that exist.
  struct Outline {
    int64_t height, width;
    Span rows, columns;
  };
  // One thread's scratch.
  struct Buffers {
    float *planes, *sums;
    int64_t *targets, *sources;  // The second has a table for each phase that is gathered alone.
    int64_t* offsets;            // Each tap's, among the planes.
  };

  void choose_tiles(int threads);
  int64_t taps() const { return g_.y.taps * g_.x.taps; }
  int64_t table_count() const { return phases() / joined_ + 1; }
  int64_t phases() const { return g_.y.stride * g_.x.stride; }
  int64_t plane_count() const { return phases() * bundle_ * inputs_ + kTransposedPlanes; }
  int64_t sum_count() const { return bundle_ * outputs_ + kTransposedPlanes; }
  int64_t top(const Tile& tile) const { return g_.y.source(tile.ys.begin, 0); }
  int64_t left(const Tile& tile) const { return g_.x.source(tile.xs.begin, 0) - lead_; }

  Buffers buffers(char* scratch) const;
  Outline outline_of(const Tile& tile) const;
  void fill_offsets(int64_t* offsets) const;
  void fill_tables(const Outline& outline, const Buffers& own) const;
  void run_bundle(const Job& job, const Tile& tile, int64_t bundle, const Buffers& own) const;

  PlanarKernels kernels_{};
  Geometry g_;
  int64_t groups_ = 0, inputs_ = 0, outputs_ = 0;  // The last two are one group's.
  int64_t bundle_ = 1;                             // Groups that are transposed together.
  int64_t joined_ = 1;                             // Neighbouring pixels that are gathered as one.
  int64_t lead_ = 0;  // Columns before the first tap's, so that no such run is partly padding.
  int64_t height_ = 0, width_ = 0;  // A tile's most outputs.
  int64_t halo_ = 0, pitch_ = 0;    // A plane's further rows, and the positions in each row.
  int64_t stride_ = 0;              // From plane to plane.
  uint64_t threads_ = 1, thread_bytes_ = 0;
};

}  // namespace lite
