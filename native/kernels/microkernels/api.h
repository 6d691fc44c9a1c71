// The microkernels: inner loops that are compiled once per instruction set. Their arguments are
// plain data, and they use nothing of the standard library, whose inline functions all sets would
// share.
#pragma once

#include <cstdint>

namespace lite {

constexpr int kPanel = 16;

// A value for each channel, or with a `step` of 0 one for all. Absent when `data` is null.
struct Channelwise {
  const float* data;
  int64_t step;
};

enum class Activation { kNone, kClamp, kHardSwish };

// What is done to sums while they are still in registers, in this order. The residuals are laid
// out like the output.
struct RegisterEpilogue {
  Channelwise bias;
  const float* residual_before;
  Channelwise slope;  // PReLU's.
  Activation activation;
  float low, high;
  Channelwise scale, shift;
  const float* residual_after;
};

// c = epilogue(a b). A row of `a` is `segments` runs of `depth` floats. Without a `table` there is
// one run, and the rows are `a_stride` apart. With one, a run starts at
// table[segment * a_stride + row] + table_offset.
struct Gemm {
  int64_t rows, columns, depth, segments;
  const float* a;
  const float* const* table;
  int64_t a_stride, table_offset;
  const float* b;  // Whole panels are read, even past `columns`.
  int64_t b_stride, segment_stride, panel_stride;
  bool prefetch_b, prefetch_c;
  float* c;
  int64_t c_stride;
  RegisterEpilogue epilogue;
  int64_t skipped_before, skipped_after;  // Segments that are left out, since they hold only zeros.
};

// A sum of more products than this is made in blocks. In one chain its rounding errors would grow
// with its length, since they do not cancel where the terms are alike. Blocks cost a little time,
// and this many, a 3x3 window of 512 channels, is the most that common layers have.
constexpr int64_t kMaxChain = 4608;

// The length of those blocks, which is also about as many as there may be.
static constexpr int64_t block_length(int64_t terms) {
  int64_t length = 512;
  while (length * length < terms) length *= 2;
  return length;
}

// c = a b, in float64 or in integers that wrap. The rows of `a` are `depth` long.
struct TypedGemm {
  int64_t rows, columns, depth;
  const void *a, *b;
  int64_t b_stride, b_step;  // From row to row, and from column to column.
  void* c;
  int64_t c_stride;
};

// For a `gemv`, with each segment rounded up to a panel.
constexpr int kMaxGemvDepth = 2048;

// One output row of a depthwise convolution. Kernel rows that meet only padding are left out.
struct DepthwiseRow {
  const float* const* rows;
  int64_t row_count;
  bool prefetch;
  int64_t channels, pixel_stride;
  int64_t taps = 0, stride = 0, dilation = 0, pad = 0;  // Along the row.
  int64_t width = 0, out_width = 0;
  const float* weights = nullptr;  // Those of the first of `rows`.
  int64_t panel_stride = 0;
  float* out = nullptr;
  RegisterEpilogue epilogue{};
};

// Winograd convolution: the filter's shape. A tile has four outputs along each filtered axis.
enum class Scheme { k3x3, k3, k5 };

// The values of one tile at each point. They are read and written in whole vectors.
struct Points {
  float* data;
  int64_t stride, panel_stride;  // From point to point, and from 16 channels to the next 16.
};

// `winograd_gemm` takes a panel of its tiles as [tiles / 4][36 points][4][16].
constexpr int kTileGroup = 4;
static constexpr int64_t grouped_tile(int64_t tile) {
  return (tile / kTileGroup * 36 * kTileGroup + tile % kTileGroup) * kPanel;
}

// A panel of a 3x3 filter. Weights of 8 or 16 bits have a scale for each of its columns, and those
// of 8 bits lie in runs of four, which must not straddle taps.
struct FilterPanel {
  const void* data;
  int item_size;
  const float* scales;
};
// `winograd_gemm` takes up to so many panels, and sums so many input channels apart.
constexpr int kMostFilterPanels = 2, kFilterChunk = 2 * kPanel;

struct TileSource {
  Scheme scheme;
  const float* in;
  int64_t row_stride, column_stride;
  uint64_t inside;  // Bit 8 * row + column says that a pixel is not padding.
  bool is_at_edge;
  int64_t channels;
  Points points;
};

struct TileTarget {
  Scheme scheme;
  Points points;
  int64_t channels;
  float* out;
  int64_t row_stride, column_stride;
  int rows, columns;
  RegisterEpilogue epilogue;
};

// What a microkernel can find wrong with its data. Threads may share one, and the kernel throws
// afterwards. Attention reports the last in this list of those that it meets.
enum class Fault : uint8_t { kNone, kDivisionByZero, kNanQuantized };

static inline void report(Fault* to, Fault fault) { __atomic_store(to, &fault, __ATOMIC_RELAXED); }

// A 2-D operand. A `step` of 0 repeats one element along each row. Strides count elements.
struct StridedView {
  const void* data;
  int64_t row_stride, step;
};

struct Tile {
  int64_t rows, columns;
  StridedView in[3];
  void* out;
  int64_t out_stride;
  Fault* fault = nullptr;
};
using TileFunction = void (*)(const Tile&);

// Row i of the output is row i of the input or, with `picks`, row picks[i].
struct RowCopy {
  const float* in;
  int64_t in_stride;
  const int64_t* picks;
  float* out;
  int64_t out_stride, rows, columns;
};

// `bytes` from each of `rows` places.
struct ByteCopy {
  const char* from;
  char* to;
  int64_t from_stride, to_stride, rows, bytes;
};

// The input positions on either side of an output's, and the share of the second.
struct Sample {
  int64_t near, far;
  float share;
};

// Bilinear samples of one image, around which lie pixels of `zeros`.
struct SampledPoints {
  const float *image, *zeros;
  int64_t height, width, channels;
  const float *rows, *columns;
  int64_t count;
  float* out;
};

// Two lows and two highs.
struct Box {
  float sides[4], area;
};

enum class ReduceOp { kSum, kMax, kMin };

// out[c] = the reduction of in[i * strides[0] + j * strides[1] + c] over i and j. A sum is then
// divided: times a rounded 1 / count, the mean of equal integers could fall just short of them.
struct Reduction {
  ReduceOp kind;
  const float* in;
  int64_t counts[2], strides[2], channels;
  double divisor;
  float* out;
};

// See quantized/api.h.
enum class GemmTypes;
enum class Products;
struct GemmConfig;
struct QuantizationParams;
struct Requantization;
struct SumBlock;
struct QuantizedDepthwiseRows;

// See blocks/api.h.
struct BlockConfig;

// See conv/planar.h.
struct PlanarKernels;

// See sparse/api.h.
struct SparseTile;
struct SparseGemm;

// See sequence/api.h.
struct AttentionSpan;
struct CachedHead;
struct ScoreRows;

// See image/pixels.h.
struct PixelPairs;
struct PixelRow;

template <class Type>
using Function = Type;

// Each microkernel has a table of its own, with a form per instruction set. The linker can then
// drop a microkernel that no kernel calls, which one table of them all would keep.
namespace variants {
#define LITE_MICROKERNEL(name, ...) extern Function<__VA_ARGS__>* const name[];
#include "kernels/microkernels/list.h"
#undef LITE_MICROKERNEL
}  // namespace variants

// Called like a function pointer.
template <class Type, Type* const* kForms>
struct Microkernel {
  int isa;
  __attribute__((always_inline)) operator Type*() const { return kForms[isa]; }
};

struct Microkernels {
  const char* name;
#define LITE_MICROKERNEL(name, ...) Microkernel<__VA_ARGS__, variants::name> name;
#include "kernels/microkernels/list.h"
#undef LITE_MICROKERNEL
};

}  // namespace lite
