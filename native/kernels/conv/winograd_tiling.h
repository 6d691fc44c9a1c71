// Where the tiles of a float32 Winograd convolution lie in the image.
#pragma once

#include "kernels/window.h"

namespace lite {

// Winograd's tiles along one axis. With a dilation of n, a tile takes every nth pixel, and a round
// of n tiles interleaves.
//
// A long filter is cut into `parts` of four taps, of which the last may have five. Each part reads
// the tile one round further on, so they share the transforms. The axis then ends in `spare` tiles
// that have inputs but no outputs.
struct Tiling {
  static constexpr int64_t kMostTaps = 5;

  Tiling() = default;
  explicit Tiling(const Axis& own)
      : axis(own),
        outputs(own.taps > 1 ? 4 : 1),
        points(outputs + std::min<int64_t>(own.taps, kMostTaps) - 1),
        step(own.taps > 1 ? own.dilation : 1),
        parts(own.taps > kMostTaps ? ceil_div(own.taps - 1, outputs) : 1),
        spare((parts - 1) * step),
        tiles(tiles_before(own.out) + spare) {}

  int64_t round() const { return step * outputs; }
  // A tile's first output.
  int64_t start(int64_t tile) const {
    return step == 1 ? tile * outputs : tile / step * round() + tile % step;
  }
  // For an output that begins a round, or is the axis's end.
  int64_t tiles_before(int64_t output) const {
    return output / round() * step + std::min(output % round(), step);
  }
  int outputs_from(int64_t start) const {
    return int(std::clamp<int64_t>(steps_in(axis.out - start), 0, outputs));
  }

  // Bit i says that a tile's ith input is one of the positions that the outputs read.
  uint64_t inside_bits(int64_t start) const {
    const int64_t first = axis.source(start, 0);
    const int64_t end = std::min(axis.in, axis.source(axis.out, axis.taps - 1));
    const int64_t low = std::clamp<int64_t>(steps_in(-first), 0, points);
    const int64_t high = std::clamp(steps_in(end - first), low, points);
    return (uint64_t{1} << high) - (uint64_t{1} << low);
  }

  Axis axis;
  int64_t outputs = 1, points = 1, step = 1, parts = 1, spare = 0, tiles = 0;

 private:
  int64_t steps_in(int64_t distance) const {
    return step == 1 ? distance : ceil_div(distance, step);
  }
};

}  // namespace lite
