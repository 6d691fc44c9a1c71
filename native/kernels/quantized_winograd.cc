#include "kernels/quantized_winograd.h"

#include <cstring>

#include "kernels/denormals.h"

namespace lite {
namespace {

constexpr int64_t kPoints = CodeWinograd::kPoints;
// Four times a sum over this many channels still fits in an int32.
constexpr int64_t kMinInputs = 16, kMaxInputs = 1824;
// Each block transforms the weights again, and its inputs should stay in the L2 cache.
constexpr int64_t kMinBlock = 54, kMaxBlock = 108, kTileBlockBytes = 256 << 10;

// An odd number of cache lines, so that the points fall in different sets.
int64_t spread(int64_t bytes) { return round_up(bytes, 128) + 64; }

}  // namespace

bool QuantizedWinograd::plan(const Geometry& geometry, const CodeWinograd* loops,
                             size_t output_bytes, const ThreadPool& pool) {
  g_ = geometry, loops_ = loops;
  auto suits = [](const Axis& a) { return a.taps == 3 && a.stride == 1 && a.dilation == 1; };
  if (!loops || !suits(g_.y) || !suits(g_.x)) return false;
  if (g_.inputs % 4 || g_.inputs < kMinInputs || g_.inputs > kMaxInputs) return false;
  down_ = ceil_div<int64_t>(g_.y.out, 2), across_ = ceil_div<int64_t>(g_.x.out, 2);
  // Transforming the weights costs as much as four tiles do.
  const int64_t tiles = g_.batch * down_ * across_;
  if (kPoints * (tiles + 4) > 8 * g_.batch * g_.y.out * g_.x.out) return false;

  const int64_t tile_bytes = 2 * g_.inputs;
  block_tiles_ =
      std::min(tiles, std::clamp(kTileBlockBytes / kPoints / tile_bytes, kMinBlock, kMaxBlock));
  input_stride_ = spread(block_tiles_ * tile_bytes);
  weight_stride_ = spread(loops->strip * tile_bytes);
  sum_stride_ = spread(block_tiles_ * loops->strip * 4);
  const int64_t sizes[] = {sizeof(int64_t),         g_.inputs,
                           kPoints * input_stride_, kPoints * weight_stride_,
                           kPoints * sum_stride_,   2 * kMaxRows * loops->strip * 4,
                           int64_t(output_bytes)};
  thread_bytes_ = lay_out(sizes, offsets_);
  threads_ = pool.threads();
  return true;
}

QuantizedWinograd::Scratch QuantizedWinograd::at(char* scratch, int thread) const {
  char* own = scratch + thread * thread_bytes_;
  return {reinterpret_cast<int64_t*>(own),
          reinterpret_cast<uint8_t*>(own + offsets_[1]),
          own + offsets_[2],
          own + offsets_[3],
          own + offsets_[4],
          reinterpret_cast<uint32_t*>(own + offsets_[5]),
          own + offsets_[6]};
}

QuantizedWinograd::Place QuantizedWinograd::place_of(int64_t tile) const {
  return {tile / across_ / down_, tile / across_ % down_ * 2, tile % across_ * 2};
}

void QuantizedWinograd::run(const Operands& operands, char* scratch, Span lines,
                            QuantizedOutput& output, HostContext& context) const {
  auto tiles_before = [&](int64_t line) {
    return (line / g_.y.out * down_ + (line % g_.y.out + 1) / 2) * across_;
  };
  const Span tiles{tiles_before(lines.begin), tiles_before(lines.end)};
  const int64_t strips = ceil_div(g_.outputs, loops_->strip);
  const int64_t blocks = ceil_div(tiles.size(), block_tiles_);
  for (int thread = 0; thread < threads_; ++thread) {
    *at(scratch, thread).held_block = -1;
    std::memset(at(scratch, thread).padding, output.zero(), g_.inputs);
  }
  const double cycles = double(tiles.size()) * double(g_.inputs) * double(g_.outputs) / 2;
  context.pool.for_ranges(blocks * strips, cycles, [&](int64_t begin, int64_t end, int thread) {
    FlushDenormals flush;
    const Scratch own = at(scratch, thread);
    for (int64_t task = begin; task < end; ++task) {
      const int64_t block = task / strips, column = task % strips * loops_->strip;
      const Span part{tiles.begin + tiles.size() * block / blocks,
                      tiles.begin + tiles.size() * (block + 1) / blocks};
      const Span columns{column, std::min(column + loops_->strip, g_.outputs)};
      if (*own.held_block != block) {
        transform_inputs(static_cast<const uint8_t*>(operands.inputs[0]->data), part, own);
        *own.held_block = block;
      }
      multiply(operands.inputs[1]->raw(), part.size(), columns, own);
      finish(part, columns, own, thread, output, context.vector);
    }
  });
}

void QuantizedWinograd::transform_inputs(const uint8_t* images, Span tiles,
                                         const Scratch& own) const {
  for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
    const Place place = place_of(tile);
    const uint8_t* pixels[kPoints];
    for (int row = 0; row < 4; ++row) {
      const int64_t y = g_.y.source(place.y, row), line = place.image * g_.y.in + y;
      // In a chain, a line that no output needs may not be there.
      const bool has_line = y >= 0 && y < g_.y.in && (row < 3 || place.y + 1 < g_.y.out);
      for (int column = 0; column < 4; ++column) {
        const int64_t x = g_.x.source(place.x, column);
        const bool is_inside = has_line && x >= 0 && x < g_.x.in;
        pixels[4 * row + column] =
            is_inside ? images + (line * g_.x.in + x) * g_.inputs : own.padding;
      }
    }
    char* points = own.inputs + (tile - tiles.begin) * 2 * g_.inputs;
    loops_->input(pixels, g_.inputs / 4, points, input_stride_);
  }
}

void QuantizedWinograd::multiply(const char* weights, int64_t tiles, Span columns,
                                 const Scratch& own) const {
  for (int64_t column = columns.begin; column < columns.end; column += kPanel) {
    char* points = own.weights + (column - columns.begin) * 2 * g_.inputs;
    loops_->weights(weights + column * 9 * g_.inputs, g_.inputs / 4, points, weight_stride_);
  }
  const int64_t width = round_up(columns.size(), kPanel);
  for (int point = 0; point < kPoints; ++point) {
    loops_->multiply({tiles, columns.size(), g_.inputs / 2, own.inputs + point * input_stride_,
                      own.weights + point * weight_stride_, false,
                      reinterpret_cast<uint32_t*>(own.sums + point * sum_stride_), width});
  }
}

void QuantizedWinograd::finish(Span tiles, Span columns, const Scratch& own, int thread,
                               QuantizedOutput& output, const VectorKernels& vector) const {
  const int64_t width = round_up(columns.size(), kPanel);
  for (int64_t tile = tiles.begin, count; tile < tiles.end; tile += count) {
    const Place place = place_of(tile);
    count = std::min({tiles.end - tile, across_ - place.x / 2, kMaxRows / 2});
    loops_->output(own.sums + (tile - tiles.begin) * width * 4, sum_stride_, count, width,
                   own.lines);
    for (int64_t y = place.y; y < std::min(place.y + 2, g_.y.out); ++y) {
      const Area area{(place.image * g_.y.out + y) * g_.x.out + place.x,
                      std::min(2 * count, g_.x.out - place.x), columns.begin, columns.size()};
      const uint32_t* sums = own.lines + (y - place.y) * 2 * count * width;
      vector.rescale(output.open(area, thread, own.output), {sums, width, area.rows, area.columns});
      output.close(area, thread, own.output);
    }
  }
}

}  // namespace lite
