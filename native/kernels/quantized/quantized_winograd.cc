// Plans integer Winograd convolution, and shares its tiles among the threads.
#include "kernels/quantized/quantized_winograd.h"

#include <cstring>
#include <numeric>
#include <utility>

#include "kernels/conv/winograd_rules.h"
#include "kernels/gemm/blocking.h"
#include "kernels/isa.h"
#include "simd/denormals.h"

namespace lite {
namespace {

// Each block transforms the weights again, and its inputs should stay in the L2 cache.
constexpr int64_t kMinBlock = 54, kMaxBlock = 144, kTileBlockBytes = 256 << 10;
// Weights this small are transformed once, and then meet a few tiles at a time.
constexpr int64_t kKeptBytes = 320 << 10, kTilesForKept = 30;

// An odd number of cache lines, so that the points fall in different sets.
int64_t spread(int64_t bytes) { return round_up(bytes, 128) + 64; }

}  // namespace

// Costs are in multiply-adds for each pair of channels. The weights' transform counts for more
// where dot products speed all else up.
bool QuantizedWinograd::choose_scheme(int64_t groups) {
  const double transforms =
      1 + Rules::kInputCost / double(g_.outputs) + Rules::kOutputCost / double(g_.inputs);
  double least = double(g_.batch * g_.y.out * g_.x.out) * double(g_.y.taps) * double(g_.x.taps) /
                 config_->slowdown;
  scheme_ = nullptr;
  for (size_t i = 0; i < std::size(Rules::kTiles); ++i) {
    const QuantizedScheme& scheme = config_->schemes[i];
    if (!winograd_applies<Rules>(Rules::kTiles[i], g_, groups) || g_.inputs > scheme.max_inputs)
      continue;
    const int64_t tiles =
        g_.batch * ceil_div(g_.y.out, scheme.y.outputs) * ceil_div(g_.x.out, scheme.x.outputs);
    const double cost = double(scheme.points()) *
                        (double(tiles) * transforms + Rules::kWeightCost * config_->slowdown);
    if (cost < least) least = cost, scheme_ = &scheme;
  }
  return scheme_;
}

bool QuantizedWinograd::plan(const Geometry& geometry, int64_t groups, bool has_zero_points,
                             const WinogradConfig* config, uint64_t output_bytes,
                             const HostContext& context) {
  g_ = geometry, config_ = config, has_zero_points_ = has_zero_points;
  is_transposed_ = g_.x.in == 1 && g_.x.out == 1 && g_.x.taps == 1 && g_.x.pad == 0;
  if (is_transposed_) std::swap(g_.y, g_.x);
  if (!config || !choose_scheme(groups)) return false;
  points_ = scheme_->points();
  down_ = ceil_div(g_.y.out, scheme_->y.outputs), across_ = ceil_div(g_.x.out, scheme_->x.outputs);

  const int64_t tile_bytes = 2 * g_.inputs, columns = round_up(g_.outputs, kPanel);
  const bool keeps_weights = points_ * tile_bytes * columns <= kKeptBytes;
  const int64_t fitting = std::clamp(kTileBlockBytes / points_ / tile_bytes, kMinBlock, kMaxBlock);
  threads_ = context.pool.threads();
  const bool is_wide =
      favours_wide_tiles(context.microkernels) && shares_fairly(columns, 4 * kPanel, threads_);
  strip_ = keeps_weights ? columns : is_wide ? 4 * kPanel : config->strip;
  block_tiles_ = std::min(g_.batch * down_ * across_, keeps_weights ? kTilesForKept : fitting);
  input_stride_ = spread(block_tiles_ * tile_bytes);
  weight_stride_ = spread(strip_ * tile_bytes);
  sum_stride_ = spread(block_tiles_ * strip_ * 4);
  // Each point's sums take the place of earlier points of whichever side is read only once.
  spends_weights_ = strip_ < columns;
  const int64_t spent_stride = spends_weights_ ? weight_stride_ : input_stride_;
  const int64_t sizes[] = {
      sizeof(Held),
      g_.inputs,
      std::max(sum_stride_, points_ * sum_stride_ - (points_ - 1) * spent_stride),
      points_ * spent_stride,
      points_ * (spends_weights_ ? input_stride_ : weight_stride_),
      scheme_->y.outputs * std::min(kMaxRows, block_tiles_ * scheme_->x.outputs) * strip_ * 4,
      int64_t(output_bytes),
      has_zero_points * block_tiles_ * scheme_->x.outputs * kPanel * 4};
  thread_bytes_ = lay_out(sizes, offsets_);
  return true;
}

QuantizedWinograd::Scratch QuantizedWinograd::at(char* scratch, int thread) const {
  char* own = scratch + thread * thread_bytes_;
  return {reinterpret_cast<Held*>(own),
          reinterpret_cast<uint8_t*>(own + offsets_[1]),
          own + offsets_[spends_weights_ ? 4 : 3],
          own + offsets_[spends_weights_ ? 3 : 4],
          own + offsets_[2],
          reinterpret_cast<uint32_t*>(own + offsets_[5]),
          own + offsets_[6],
          reinterpret_cast<uint32_t*>(own + offsets_[7])};
}

QuantizedWinograd::Place QuantizedWinograd::place_of(int64_t tile) const {
  return {tile / across_ / down_, tile / across_ % down_ * scheme_->y.outputs,
          tile % across_ * scheme_->x.outputs};
}

void QuantizedWinograd::run(const Operands& operands, char* scratch, Span rows, bool resumes,
                            QuantizedOutput& output, HostContext& context) const {
  auto tiles_before = [&](int64_t row) {
    const int64_t height = is_transposed_ ? g_.x.out : g_.y.out;
    return row / height * down_ * across_ +
           ceil_div(row % height, grain()) * (is_transposed_ ? 1 : across_);
  };
  const Span tiles{tiles_before(rows.begin), tiles_before(rows.end)};
  const int64_t strips = ceil_div(g_.outputs, strip_);
  const int64_t blocks = ceil_div(tiles.size(), block_tiles_);
  for (int thread = 0; thread < threads_; ++thread) {
    const Scratch own = at(scratch, thread);
    *own.held = {-1, resumes ? own.held->column : -1};
    std::memset(own.padding, output.zero_point(), g_.inputs);
  }
  const double cycles = double(tiles.size() * points_) * double(g_.inputs * g_.outputs) / 32;
  context.pool.for_ranges(blocks * strips, cycles, [&](int64_t begin, int64_t end, int thread) {
    FlushDenormals flush;
    const Scratch own = at(scratch, thread);
    for (int64_t task = begin; task < end; ++task) {
      const int64_t block = task / strips, column = task % strips * strip_;
      const Span part{tiles.begin + tiles.size() * block / blocks,
                      tiles.begin + tiles.size() * (block + 1) / blocks};
      const Span columns{column, std::min(column + strip_, g_.outputs)};
      if (std::exchange(own.held->block, block) != block) {
        transform_inputs(static_cast<const uint8_t*>(operands.inputs[0]->data), part, own);
      }
      if (std::exchange(own.held->column, column) != column || spends_weights_) {
        transform_weights(operands.inputs[1]->raw(), columns, own);
      }
      multiply(part.size(), columns, own);
      transform_outputs(part, columns, own, thread, output, context.microkernels);
    }
  });
}

void QuantizedWinograd::transform_inputs(const uint8_t* images, Span tiles,
                                         const Scratch& own) const {
  // In a chain, what no output needs may not be there.
  auto reach = [](const Axis& axis) {
    return uint64_t(std::clamp<int64_t>(axis.source(axis.out - 1, axis.taps), 0, axis.in));
  };
  const uint64_t height = reach(g_.y), width = reach(g_.x);
  const int64_t down = scheme_->y.points(), across = scheme_->x.points(), channels = g_.inputs;
  const uint8_t* const padding = own.padding;
  for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
    const Place place = place_of(tile);
    const int64_t top = g_.y.source(place.y, 0), left = g_.x.source(place.x, 0);
    const uint8_t *pixels[QuantizedScheme::kMaxPoints], **pixel = pixels;
    for (int64_t y = top; y < top + down; ++y) {
      const uint64_t inside = uint64_t(y) < height ? width : 0;
      uintptr_t at = uintptr_t(images) + ((place.image * g_.y.in + y) * g_.x.in + left) * channels;
      for (int64_t x = left; x < left + across; ++x, at += channels) {
        *pixel++ = uint64_t(x) < inside ? reinterpret_cast<const uint8_t*>(at) : padding;
      }
    }
    char* points = own.inputs + (tile - tiles.begin) * 2 * g_.inputs;
    scheme_->input(pixels, g_.inputs / 4, points, input_stride_);
    if (has_zero_points_)
      sum_windows(pixels, own.window_sums + (tile - tiles.begin) * scheme_->x.outputs * kPanel);
  }
}

// Taking the zero points off the weights instead would overflow the points of the largest tile.
void QuantizedWinograd::sum_windows(const uint8_t* const* pixels, uint32_t* sums) const {
  const auto &y = scheme_->y, &x = scheme_->x;
  // Running totals, from which each window's sum is a difference. Row and column 0 are zeros.
  uint32_t totals[2 * QuantizedScheme::kMaxPoints] = {};
  auto at = [&](int64_t row, int64_t column) -> uint32_t& {
    return totals[row * (x.points() + 1) + column];
  };
  for (int64_t row = 1; row <= y.points(); ++row) {
    uint32_t total = 0;
    for (int64_t column = 1; column <= x.points(); ++column, ++pixels) {
      total = std::accumulate(*pixels, *pixels + g_.inputs, total);
      at(row, column) = at(row - 1, column) + total;
    }
  }
  for (int64_t row = 0; row < y.outputs; ++row) {
    for (int64_t column = 0; column < x.outputs; ++column) {
      sums[column * kPanel + row] = at(row + y.taps, column + x.taps) - at(row, column + x.taps) -
                                    at(row + y.taps, column) + at(row, column);
    }
  }
}

void QuantizedWinograd::transform_weights(const char* weights, Span columns,
                                          const Scratch& own) const {
  for (int64_t column = columns.begin; column < columns.end; column += kPanel) {
    char* points = own.weights + (column - columns.begin) * 2 * g_.inputs;
    scheme_->weights(weights + column * g_.y.taps * g_.x.taps * g_.inputs, g_.inputs / 4, points,
                     weight_stride_);
  }
}

void QuantizedWinograd::multiply(int64_t tiles, Span columns, const Scratch& own) const {
  const int64_t width = round_up(columns.size(), kPanel);
  // A lone strip reads each input once, in streams too short for the CPU to fetch ahead.
  const bool has_strips = width > config_->strip;
  QuantizedGemm p{tiles,   columns.size(), g_.inputs / 2, nullptr,
                  nullptr, has_strips,     nullptr,       width};
  for (int point = 0; point < points_; ++point) {
    p.a = own.inputs + point * input_stride_, p.b = own.weights + point * weight_stride_;
    p.c = reinterpret_cast<uint32_t*>(own.sums + point * sum_stride_);
    if (!has_strips) p.next_a = p.a + input_stride_;
    config_->multiply(p);
  }
}

void QuantizedWinograd::transform_outputs(Span tiles, Span columns, const Scratch& own, int thread,
                                          QuantizedOutput& output,
                                          const Microkernels& microkernels) const {
  const int64_t width = round_up(columns.size(), kPanel), size = scheme_->x.outputs;
  for (int64_t tile = tiles.begin, count; tile < tiles.end; tile += count) {
    const Place place = place_of(tile);
    count = std::min({tiles.end - tile, across_ - place.x / size, kMaxRows / size});
    scheme_->output(own.sums + (tile - tiles.begin) * width * 4, sum_stride_, count, width,
                    own.pixels);
    for (int64_t y = place.y; y < std::min(place.y + scheme_->y.outputs, g_.y.out); ++y) {
      const Area area{(place.image * g_.y.out + y) * g_.x.out + place.x,
                      std::min(size * count, g_.x.out - place.x), columns.begin, columns.size()};
      uint32_t* sums = own.pixels + (y - place.y) * size * count * width;
      if (has_zero_points_) {
        microkernels.take_off_zero_points(
            sums, width, area.rows, area.columns, output.weight_zero_points() + area.column,
            own.window_sums + (tile - tiles.begin) * size * kPanel + (y - place.y));
      }
      microkernels.requantize(output.open(area, thread, own.output),
                              {sums, width, area.rows, area.columns});
      output.close(area, thread, own.output);
    }
  }
}

}  // namespace lite
