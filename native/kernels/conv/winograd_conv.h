// Winograd convolution in float32.
#pragma once

#include "kernels/conv/winograd_rules.h"
#include "kernels/conv/winograd_tiling.h"
#include "kernels/gemm/blocking.h"

namespace lite {

// Convolution with a 3x3 filter, or one of 3 or 5 taps along a single axis, on tiles of four
// outputs a side. The weights are transformed as they are used, so the file's copy is the only one.
class WinogradConv {
 public:
  // Returns whether it applies, and costs less than the direct method.
  bool plan(const Geometry& geometry, int64_t groups, const HostContext& context);
  uint64_t scratch_bytes() const {
    return (shared_floats_ + threads_ * own_floats_) * sizeof(float);
  }
  int64_t grain() const { return y_.round(); }

  // The most columns whose weights a thread asks for at once.
  int64_t strip() const { return strip_; }

  // Makes the panels of some columns, for weights that are stored in another form.
  struct Panels {
    virtual const float* make(Span columns, int thread) const = 0;
    // Those panels in a form that `winograd_gemm` reads, which is the stored one if it can be.
    virtual void for_few_tiles(Span columns, int thread, FilterPanel* panels) const = 0;
  };
  struct Job {
    const float *in, *weights;
    float *out, *scratch;
    const Epilogue& epilogue;
    HostContext& context;
    const Panels* panels = nullptr;  // In place of `weights`.
    Span tiles{};                    // All those of this run, which `run` fills in.
  };
  void run(Job job, Span out_rows, bool resumes) const;

 private:
  using Rules = FloatWinogradRules;

  struct Tile {
    int64_t image, row, column;  // Counted in tiles.
  };
  // Where the points of a run of tiles lie.
  struct Buffer {
    Points points;
    int64_t tile_stride;  // 0 when the tiles are in groups.
    Points of(int64_t tile) const;
  };

  bool choose_scheme(int64_t groups);
  Tile locate(int64_t tile) const;
  void step(Tile& tile) const;
  Buffer buffer(float* data, int64_t channels) const;
  int64_t buffer_floats(int64_t channels) const;
  int64_t piece_floats() const { return x_.parts * piece_ * kPanel; }  // Of one panel of weights.
  Span with_spare(const Job& job, Span tiles) const;
  int64_t weight_stride() const;
  Span piece_at(int64_t channel) const { return {channel, std::min(channel + piece_, g_.inputs)}; }

  void transform_inputs(const Job& job, Span tiles, const Buffer& to, int64_t first) const;
  const float* panels_of(const Job& job, Span columns, int thread) const;
  void transform_weights(const Job& job, const float* panels, int64_t columns, Span piece,
                         float* to) const;
  void multiply(const Job& job, const Buffer& inputs, Span piece, const float* weights, Span tiles,
                int64_t columns, const Buffer& sums) const;
  void multiply_few(const Job& job, const Buffer& inputs, int64_t tiles, Span columns, int thread,
                    const Buffer& sums) const;
  void transform_outputs(const Job& job, const Buffer& sums, Span tiles, Span columns) const;
  void run_rest(const Job& job, Span tiles, Span columns) const;
  void run_by_tiles(const Job& job, Span tiles, bool resumes) const;
  void run_by_columns(const Job& job, Span tiles) const;

  Geometry g_;
  Scheme scheme_ = Scheme::k3x3;
  Tiling y_, x_;
  int64_t points_ = 0;
  bool keeps_weights_ = false;  // All the transformed weights fit in the cache.
  bool fuses_weights_ = false;  // So few tiles meet them that they are not worth storing.
  int64_t block_tiles_ = 0, strip_ = 0, piece_ = 0;  // Tiles, outputs and inputs at a time.
  int64_t threads_ = 1, shared_floats_ = 0, own_floats_ = 0;
  double tile_cycles_ = 0;
};

}  // namespace lite
