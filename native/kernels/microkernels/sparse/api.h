// The arguments of the microkernels of `sparse_dense`. docs/format.md describes its weights.
#pragma once

#include "kernels/microkernels/api.h"

namespace lite {

constexpr int kSparseStrip = 64, kSparseBlock = 128;

// The weights that two channels of a strip have in one block of the depth.
struct SparsePair {
  uint32_t first_step;
  uint8_t channels[2];
  uint8_t steps, unused;
};

static constexpr bool has_steps_within(const SparsePair& pair, uint32_t steps) {
  return pair.steps && uint64_t{pair.first_step} + pair.steps <= steps;
}

// A tile has up to `vectors` vectors of `lanes` rows.
struct SparseTile {
  int lanes, vectors;
};

// c = epilogue(a b), for one tile of rows and one strip of columns. Whatever the weights' tables
// say, no access leaves the buffers.
struct SparseGemm {
  int rows, columns, blocks;
  // As `transpose_tile` left it. A place is a byte, so the last block must have room for 256
  // depths.
  const float* a;
  const SparsePair* pairs;
  int pair_stride;  // From block to block.
  const uint8_t* places;
  const float* values;
  uint32_t steps;  // In the whole of those two.
  float* sums;     // Room for a whole strip of the tile.
  float* c;
  int c_stride;
  RegisterEpilogue epilogue;
};

}  // namespace lite
