// The arguments of the microkernels of attention. For its caches, see lite/ops/decoding.py.
#pragma once

#include "kernels/microkernels/api.h"

namespace lite {

// Rows of scores become weights, which are not yet divided by their `sums`. Both are read and
// written in whole vectors. The weights may overlap the scores of all but the last few rows.
constexpr int kMostWeighedAtOnce = 3;
struct ScoreRows {
  const float* scores;
  int64_t rows, length;
  float* weights;
  int64_t stride;
  float* sums;
  const float* ahead;  // As many floats as there are scores, to prefetch.
};

// The two planes of one head, from some position on that starts a block.
struct CachedHead {
  char *keys, *values;
  int64_t head_size, width;
  bool is_float16;
};

// Attention is summed over spans of this many positions, each by itself, and the spans are then
// merged in order. So threads can share one query's spans, and no result depends on whether they
// do.
constexpr int64_t kSpanLength = 256;
// How many queries take a span together.
constexpr int kSpanRows = 6;

// One query's sums over one span are `width` weighted values, then the top score, by which the
// weights are scaled, and then their sum.
static constexpr int64_t span_sums_size(int64_t width) { return width + kPanel; }

struct AttentionSpan {
  CachedHead head;
  const char* next_keys;  // Those that are likely to be read next.
  int rows;
  const float* queries;  // [rows][width], already scaled.
  // The positions of the span that each query sees, which may be none.
  int64_t begin[kSpanRows], end[kSpanRows];
  float* sums;  // Those of each query in turn.
};

}  // namespace lite
