// Plans float32 Winograd convolution, and shares its tiles among the threads.
#include "kernels/conv/winograd_conv.h"

#include "kernels/isa.h"

namespace lite {
namespace {

constexpr int64_t kCachedFloats = 160 << 10, kSharedFloats = 1 << 20, kFewTiles = 32;
// A larger block hides no more of the weights' transform, and leaves the cache.
constexpr int64_t kManyTiles = 256, kMostSpareTiles = 64;

}  // namespace

bool WinogradConv::choose_scheme(int64_t groups) {
  bool applies = false;
  for (const WinogradTile& tile : Rules::kTiles)
    applies |= winograd_applies<Rules>(tile, g_, groups);
  if (!applies) return false;
  const int64_t taps = g_.y.taps * g_.x.taps;
  scheme_ = taps == 3 ? Scheme::k3 : g_.y.taps == 3 ? Scheme::k3x3 : Scheme::k5;
  y_ = Tiling(g_.y), x_ = Tiling(g_.x);
  points_ = y_.points * x_.points;
  return x_.spare <= kMostSpareTiles;
}

bool WinogradConv::plan(const Geometry& geometry, int64_t groups, const HostContext& context) {
  g_ = geometry;
  if (!choose_scheme(groups)) return false;
  const int64_t tiles = g_.batch * y_.tiles * x_.tiles, columns = round_up(g_.outputs, kPanel);
  const int64_t depth = x_.parts * g_.inputs;
  keeps_weights_ = points_ * depth * columns <= kCachedFloats && tiles > kFewTiles;
  const bool has_few = scheme_ == Scheme::k3x3 && tiles <= kFewTiles && g_.inputs <= kMaxChain;

  // Costs are in multiply-adds of a panel.
  const double panels = double(columns / kPanel), products = panels * double(depth);
  const double transforms =
      Rules::kInputCost * double(ceil_div(g_.inputs, kPanel)) + Rules::kOutputCost * panels;
  tile_cycles_ = double(points_) * (products + transforms);
  double cost =
      has_few ? 1.5 * tile_cycles_ * double(round_up(tiles, kTileGroup))
              : tile_cycles_ * double(tiles) + Rules::kWeightCost * double(points_) * products;
  double direct =
      double(g_.batch * g_.y.out * g_.x.out * g_.y.taps * g_.x.taps) * panels * double(g_.inputs);
  if (cost > 0.9 * direct) return false;

  threads_ = context.pool.threads();
  auto is_fair = [&](int64_t panels) { return shares_fairly(columns, panels * kPanel, threads_); };
  const bool wants_wide = favours_wide_tiles(context.microkernels);
  fuses_weights_ = has_few && (!wants_wide || tiles <= 3 * kTileGroup);
  // The output transform magnifies rounding errors, which grow less in a sum of short sums.
  // Where few tiles meet them, a piece's weights would also be much of the scratch.
  const bool is_short =
      x_.parts > 2 || (scheme_ == Scheme::k3x3 && tiles <= 2 * kFewTiles && !keeps_weights_);
  // Few tiles get the sums of `winograd_gemm` either way, so that all CPUs give the same bits.
  piece_ = has_few ? kFilterChunk : even_part(g_.inputs, is_short ? 64 : 128);
  const int64_t tile_floats = points_ * round_up(g_.inputs, kPanel);
  if (keeps_weights_) {
    strip_ = columns;
    block_tiles_ =
        std::clamp<int64_t>((kCachedFloats / 3) / (tile_floats + points_ * columns) / 6, 2, 8) * 6;
    shared_floats_ = ceil_div(g_.inputs, piece_) * points_ * weight_stride();
    own_floats_ = buffer_floats(g_.inputs) + buffer_floats(strip_);
    return true;
  }
  // Each block transforms the weights again, but its scratch should not dwarf the op's operands.
  const int64_t operand_floats = g_.batch * g_.y.out * g_.x.out * (g_.inputs + g_.outputs);
  const int64_t most = std::clamp(operand_floats / 2 / tile_floats, 2 * kFewTiles, kManyTiles);
  block_tiles_ =
      even_part(tiles, std::clamp(kSharedFloats / tile_floats, kFewTiles, most), kTileGroup);
  bool has_room = points_ * (depth + block_tiles_) * 4 * kPanel <= 2 * kCachedFloats;
  const bool is_wide = wants_wide ? is_fair(4) : has_room && columns >= 8 * kPanel * threads_;
  strip_ = kPanel * (fuses_weights_ ? (is_fair(2) ? 2 : 1) : is_wide ? 4 : 2);
  strip_ = std::min(strip_, columns);
  shared_floats_ = buffer_floats(g_.inputs);
  own_floats_ = buffer_floats(strip_) + (fuses_weights_ ? 0 : points_ * weight_stride());
  return true;
}

WinogradConv::Tile WinogradConv::locate(int64_t tile) const {
  int64_t row = tile / x_.tiles;
  return {row / y_.tiles, row % y_.tiles, tile % x_.tiles};
}

void WinogradConv::step(Tile& tile) const {
  if (++tile.column < x_.tiles) return;
  tile.column = 0;
  if (++tile.row == y_.tiles) tile.row = 0, ++tile.image;
}

// A spare cache line after each point keeps the points from falling into one cache set.
int64_t WinogradConv::buffer_floats(int64_t channels) const {
  return points_ * ((block_tiles_ + x_.spare) * round_up(channels, kPanel) + kPanel);
}
int64_t WinogradConv::weight_stride() const { return x_.parts * piece_ * strip_ + kPanel; }

// The tiles whose inputs these read.
Span WinogradConv::with_spare(const Job& job, Span tiles) const {
  return {tiles.begin, std::min(tiles.end + x_.spare, job.tiles.end)};
}

WinogradConv::Buffer WinogradConv::buffer(float* data, int64_t channels) const {
  if (fuses_weights_) return {{data, kTileGroup * kPanel, grouped_tile(block_tiles_)}, 0};
  return {{data, buffer_floats(channels) / points_, kPanel}, round_up(channels, kPanel)};
}

Points WinogradConv::Buffer::of(int64_t tile) const {
  Points moved = points;
  moved.data += tile_stride ? tile * tile_stride : grouped_tile(tile);
  return moved;
}

// The microkernels filter along their rows, so a filter that is one column is handed to them
// transposed.
void WinogradConv::transform_inputs(const Job& job, Span tiles, const Buffer& to,
                                    int64_t first) const {
  const bool transposed = g_.x.taps == 1;
  TileSource source{
      scheme_,   nullptr, y_.step * g_.x.in * g_.inputs, x_.step * g_.inputs, 0, false,
      g_.inputs, {}};
  if (transposed) std::swap(source.row_stride, source.column_stride);
  Tile tile = locate(tiles.begin);
  for (int64_t index = tiles.begin; index < tiles.end; ++index, step(tile)) {
    const int64_t y = y_.start(tile.row), x = x_.start(tile.column);
    const int64_t top = g_.y.source(y, 0), left = g_.x.source(x, 0);
    uint64_t rows = y_.inside_bits(y), columns = x_.inside_bits(x);
    source.is_at_edge = rows + 1 != 1u << y_.points || columns + 1 != 1u << x_.points;
    if (transposed) std::swap(rows, columns);
    for (source.inside = 0; rows; rows &= rows - 1) {
      source.inside |= columns << 8 * __builtin_ctzll(rows);
    }
    source.in = job.in + ((tile.image * g_.y.in + top) * g_.x.in + left) * g_.inputs;
    source.points = to.of(index - first);
    job.context.microkernels.winograd_inputs(source);
  }
}

const float* WinogradConv::panels_of(const Job& job, Span columns, int thread) const {
  if (job.panels) return job.panels->make(columns, thread);
  return job.weights + columns.begin * g_.y.taps * g_.x.taps * g_.inputs;
}

void WinogradConv::transform_weights(const Job& job, const float* panels, int64_t columns,
                                     Span piece, float* to) const {
  const int64_t depth = g_.y.taps * g_.x.taps * g_.inputs;
  for (int64_t column = 0; column < columns; column += kPanel) {
    const float* taps = panels + column * depth + piece.begin * kPanel;
    const int64_t tap_stride = g_.inputs * kPanel;
    for (int64_t part = 0; part < x_.parts; ++part, to += piece_ * kPanel) {
      const int64_t first = part * x_.outputs;
      const int64_t count = part + 1 < x_.parts ? x_.outputs : g_.y.taps * g_.x.taps - first;
      job.context.microkernels.winograd_weights(scheme_, taps + first * tap_stride, tap_stride,
                                                int(count), piece.size(), to, weight_stride());
    }
  }
}

void WinogradConv::multiply(const Job& job, const Buffer& inputs, Span piece, const float* weights,
                            Span tiles, int64_t columns, const Buffer& sums) const {
  const int64_t held = with_spare(job, tiles).size();
  if (held <= x_.spare) return;
  Gemm p = panel_gemm(weights, x_.parts * piece_,
                      {0, held - x_.spare, 0, round_up(columns, kPanel / 2)});
  p.depth = piece.size();
  p.a_stride = inputs.tile_stride, p.c_stride = sums.tile_stride;
  p.prefetch_b = true;
  const float* table[kManyTiles + kMostSpareTiles];
  if (x_.parts > 1) {
    for (int64_t tile = 0; tile < held; ++tile) table[tile] = inputs.of(tile).data;
    p.table = table, p.a_stride = x_.step;
    p.segments = x_.parts, p.segment_stride = piece_ * kPanel;
  }
  for (int64_t point = 0; point < points_; ++point) {
    const int64_t offset = point * inputs.points.stride + piece.begin;
    p.table ? void(p.table_offset = offset) : void(p.a = inputs.points.data + offset);
    p.b = weights + point * weight_stride();
    p.c = sums.points.data + point * sums.points.stride;
    p.epilogue.residual_after = piece.begin ? p.c : nullptr;
    job.context.microkernels.gemm(p);
  }
}

void WinogradConv::multiply_few(const Job& job, const Buffer& inputs, int64_t tiles, Span columns,
                                int thread, const Buffer& sums) const {
  FilterPanel panels[kMostFilterPanels];
  const int count = int(ceil_div(columns.size(), kPanel));
  if (job.panels) job.panels->for_few_tiles(columns, thread, panels);
  for (int i = 0; i < count && !job.panels; ++i) {
    panels[i] = {panels_of(job, {columns.begin + i * kPanel, columns.end}, thread), sizeof(float),
                 nullptr};
  }
  job.context.microkernels.winograd_gemm(panels, count, g_.inputs, inputs.points, tiles,
                                         sums.points);
}

void WinogradConv::transform_outputs(const Job& job, const Buffer& sums, Span tiles,
                                     Span columns) const {
  const bool transposed = g_.x.taps == 1;
  const int64_t down = y_.step * g_.x.out * g_.outputs, across = x_.step * g_.outputs;
  Tile tile = locate(tiles.begin);
  for (int64_t index = 0; index < tiles.size(); ++index, step(tile)) {
    const int64_t y = y_.start(tile.row), x = x_.start(tile.column);
    const int64_t pixel = (tile.image * g_.y.out + y) * g_.x.out + x;
    const int height = int(y_.outputs_from(y)), width = int(x_.outputs_from(x));
    if (!height || !width) continue;
    // Built in place, since a copy of the epilogue would wait for the last tile's stores.
    job.context.microkernels.winograd_outputs(
        {scheme_, sums.of(index), columns.size(), job.out + pixel * g_.outputs + columns.begin,
         transposed ? across : down, transposed ? down : across, transposed ? width : height,
         transposed ? height : width, job.epilogue.register_part_at(pixel, columns.begin)});
  }
  if (job.epilogue.has_rest()) run_rest(job, tiles, columns);
}

// Joins the tiles' pixels into as long runs as it can.
void WinogradConv::run_rest(const Job& job, Span tiles, Span columns) const {
  Area pending{0, 0, columns.begin, columns.size()};
  auto add = [&](int64_t out_row, int64_t x, int64_t count) {
    if (x >= g_.x.out) return;
    if (out_row * g_.x.out + x != pending.row + pending.rows) {
      job.epilogue.run_rest(pending);
      pending.row = out_row * g_.x.out + x, pending.rows = 0;
    }
    pending.rows += std::min(count, g_.x.out - x);
  };
  for (int64_t index = tiles.begin, count; index < tiles.end; index += count) {
    const Tile tile = locate(index);
    const int64_t y = y_.start(tile.row), x = x_.start(tile.column), phase = tile.column % x_.step;
    // Whole rounds make one run of each row. Part of a round makes a run for each output.
    count = std::min(tiles.end - index, x_.tiles - tile.column);
    const bool is_whole = phase == 0 && count >= x_.step;
    count = is_whole ? count / x_.step * x_.step : std::min(count, x_.step - phase);
    for (int64_t row = 0; row < y_.outputs_from(y); ++row) {
      for (int64_t i = 0; i < (is_whole ? 1 : x_.outputs_from(x)); ++i) {
        add(tile.image * g_.y.out + y + row * y_.step, x + i * x_.step,
            is_whole ? count * x_.outputs : count);
      }
    }
  }
  job.epilogue.run_rest(pending);
}

// The threads share the transformed weights, and each takes blocks of tiles from end to end.
void WinogradConv::run_by_tiles(const Job& job, Span tiles, bool resumes) const {
  ThreadPool& pool = job.context.pool;
  const int64_t panels = resumes ? 0 : ceil_div(g_.outputs, kPanel);
  auto weights = [&](int64_t channel) {
    return job.scratch + channel / piece_ * points_ * weight_stride();
  };
  pool.for_ranges(panels, double(shared_floats_) / 4, [&](int64_t begin, int64_t end, int thread) {
    FlushDenormals flush;
    const float* taps = panels_of(job, {begin * kPanel, end * kPanel}, thread);
    for (int64_t channel = 0; channel < g_.inputs; channel += piece_) {
      transform_weights(job, taps, (end - begin) * kPanel, piece_at(channel),
                        weights(channel) + begin * piece_floats());
    }
  });
  const int64_t block = even_part(tiles.size(), block_tiles_),
                blocks = ceil_div(tiles.size(), block);
  pool.for_ranges(
      blocks, tile_cycles_ * double(tiles.size()), [&](int64_t begin, int64_t end, int thread) {
        FlushDenormals flush;
        float* own = job.scratch + shared_floats_ + thread * own_floats_;
        Buffer inputs = buffer(own, g_.inputs),
               sums = buffer(own + buffer_floats(g_.inputs), strip_);
        for (int64_t first = tiles.begin + begin * block; begin < end; ++begin, first += block) {
          Span part{first, std::min(first + block, tiles.end)};
          transform_inputs(job, with_spare(job, part), inputs, first);
          for (int64_t channel = 0; channel < g_.inputs; channel += piece_) {
            multiply(job, inputs, piece_at(channel), weights(channel), part, g_.outputs, sums);
          }
          transform_outputs(job, sums, part, {0, g_.outputs});
        }
      });
}

// The threads share the transformed inputs, and each takes strips of the output channels.
void WinogradConv::run_by_columns(const Job& job, Span tiles) const {
  ThreadPool& pool = job.context.pool;
  const Buffer inputs = buffer(job.scratch, g_.inputs);
  pool.for_ranges(with_spare(job, tiles).size(), double(tiles.size() * points_ * g_.inputs) / 2,
                  [&](int64_t begin, int64_t end, int) {
                    FlushDenormals flush;
                    transform_inputs(job, {tiles.begin + begin, tiles.begin + end}, inputs,
                                     tiles.begin);
                  });
  const double cycles = tile_cycles_ * double(tiles.size());
  pool.for_ranges(
      ceil_div(g_.outputs, strip_), cycles, [&](int64_t begin, int64_t end, int thread) {
        FlushDenormals flush;
        float* own = job.scratch + shared_floats_ + thread * own_floats_;
        Buffer sums = buffer(own, strip_);
        for (int64_t strip = begin; strip < end; ++strip) {
          Span columns{strip * strip_, std::min((strip + 1) * strip_, g_.outputs)};
          if (fuses_weights_) {
            multiply_few(job, inputs, tiles.size(), columns, thread, sums);
          } else {
            const float* taps = panels_of(job, columns, thread);
            float* weights = own + buffer_floats(strip_);
            for (int64_t channel = 0; channel < g_.inputs; channel += piece_) {
              transform_weights(job, taps, columns.size(), piece_at(channel), weights);
              multiply(job, inputs, piece_at(channel), weights, tiles, columns.size(), sums);
            }
          }
          transform_outputs(job, sums, tiles, columns);
        }
      });
}

void WinogradConv::run(Job job, Span out_rows, bool resumes) const {
  auto tile_at = [&](int64_t out_row) {
    return (out_row / g_.y.out * y_.tiles + y_.tiles_before(out_row % g_.y.out)) * x_.tiles;
  };
  const Span tiles = job.tiles = {tile_at(out_rows.begin), tile_at(out_rows.end)};
  if (keeps_weights_) return run_by_tiles(job, tiles, resumes);
  for (int64_t first = tiles.begin; first < tiles.end; first += block_tiles_) {
    run_by_columns(job, {first, std::min(first + block_tiles_, tiles.end)});
  }
}

}  // namespace lite
