// Plans planar convolution, and lays out its tiles.
#include "kernels/conv/planar_conv.h"

#include <cstring>

namespace lite {
namespace {

// Past these a tile would be mostly halo, or too large for the cache, or no better than a GEMM's.
constexpr int64_t kMostStride = 4, kMostReach = 64, kMostPlanes = 256, kMostOutputs = 24;

int64_t reach(const Axis& axis) { return (axis.taps - 1) * axis.dilation; }

bool suits(const Axis& axis) { return axis.stride <= kMostStride && reach(axis) <= kMostReach; }

}  // namespace

bool PlanarConv::plan(const Geometry& geometry, int64_t groups, const HostContext& context) {
  constexpr int64_t kBundleChannels = 32;
  g_ = geometry, groups_ = groups, inputs_ = g_.inputs / groups, outputs_ = g_.outputs / groups;
  kernels_ = context.microkernels.planar_kernels();
  if (!kernels_.lanes || !suits(g_.x) || !suits(g_.y) || outputs_ > kMostOutputs || !inputs_ ||
      phases() * inputs_ > kMostPlanes || taps() * inputs_ > kMaxChain) {
    return false;
  }
  bundle_ = std::clamp<int64_t>(kBundleChannels / std::max(inputs_, outputs_), 1, groups);
  joined_ = groups == 1 && g_.x.in % g_.x.stride == 0 ? g_.x.stride : 1;
  lead_ = (-g_.x.pad % joined_ + joined_) % joined_;
  choose_tiles(context.pool.threads());
  // An odd number of cache lines, so that the planes fall in different sets.
  stride_ = ((ceil_div((height_ + halo_) * pitch_, kPanel) + 1) | 1) * kPanel;
  threads_ = context.pool.threads();
  thread_bytes_ =
      stride_ * ((plane_count() + sum_count()) * sizeof(float) + table_count() * sizeof(int64_t));
  thread_bytes_ += round_up(taps() * sizeof(int64_t), kAlignment);
  return true;
}

void PlanarConv::choose_tiles(int threads) {
  constexpr int64_t kTileFloats = 16 << 10, kFewestPositions = 256, kWidestImageTile = 126;
  const int64_t positions = std::max(kTileFloats / (plane_count() + sum_count()), kFewestPositions);
  width_ = even_part(g_.x.out, g_.y.out > 1 ? kWidestImageTile : positions);
  halo_ = reach(g_.y) / g_.y.stride;
  pitch_ = width_ + (reach(g_.x) + lead_) / g_.x.stride;
  int64_t most = std::max(positions / pitch_, 2 * halo_ + 1);
  // Threads share the rows where the layers on either side do.
  if (bundle_ == groups_ || !shares_by_channels(g_.y.out * g_.x.out, g_.outputs, threads))
    most = std::min(most, ceil_div(g_.batch * g_.y.out, threads));
  height_ = even_part(g_.y.out, most);
}

double PlanarConv::pixel_cycles() const {
  constexpr double kPerProduct = 0.54, kPerTransposed = 3;
  // For each output pixel, and as for one thread, so that the method never depends on their count.
  const double spread = double(pitch_) / double(width_);
  const double gathered = spread * (1 + double(halo_) / double(std::min<int64_t>(g_.y.out, 8)));
  const int64_t bundles = ceil_div(groups_, bundle_), depth = taps() * inputs_;
  const int64_t in = phases() / joined_ * ceil_div(joined_ * bundle_ * inputs_, kTransposedPlanes);
  const int64_t out = ceil_div(bundle_ * outputs_, kTransposedPlanes);
  const double products = double(groups_) * double(depth * round_up(outputs_, kMultipliedPlanes));
  return spread * kPerProduct * products / lanes() +
         kPerTransposed * double(bundles) * (gathered * double(in) + spread * double(out));
}

PlanarConv::Buffers PlanarConv::buffers(char* scratch) const {
  float *planes = reinterpret_cast<float*>(scratch), *sums = planes + plane_count() * stride_;
  auto targets = reinterpret_cast<int64_t*>(sums + sum_count() * stride_);
  return {planes, sums, targets, targets + stride_, targets + table_count() * stride_};
}

void PlanarConv::fill_offsets(int64_t* offsets) const {
  for (int64_t y = 0; y <= reach(g_.y); y += g_.y.dilation) {
    for (int64_t x = lead_; x <= lead_ + reach(g_.x); x += g_.x.dilation) {
      const int64_t plane = (y % g_.y.stride * g_.x.stride + x % g_.x.stride) * bundle_ * inputs_;
      *offsets++ = plane * stride_ + y / g_.y.stride * pitch_ + x / g_.x.stride;
    }
  }
}

// In a chain, no row past the last that is needed may be read.
PlanarConv::Outline PlanarConv::outline_of(const Tile& tile) const {
  const int64_t rows = (tile.ys.size() - 1) * g_.y.stride + reach(g_.y) + 1;
  return {
      tile.ys.size(),
      tile.xs.size(),
      {std::max<int64_t>(-top(tile), 0), std::min(g_.y.in - top(tile), rows)},
      {std::max<int64_t>(-left(tile), 0), std::min(g_.x.in - left(tile), pitch_ * g_.x.stride)}};
}

void PlanarConv::fill_tables(const Outline& outline, const Buffers& own) const {
  auto fill_row = [](int64_t* places, Span some, int64_t first, int64_t step) {
    for (int64_t i = some.begin; i < some.end; ++i) places[i] = first + i * step;
  };
  const Axis& x = g_.x;
  std::fill_n(own.targets, table_count() * stride_, -1);
  for (int64_t row = 0; row < outline.height; ++row) {
    fill_row(own.targets + row * pitch_, {0, outline.width}, row * x.out * g_.outputs, g_.outputs);
  }
  for (int64_t row = outline.rows.begin; row < outline.rows.end; ++row) {
    for (int64_t column = 0; column < x.stride; column += joined_) {
      auto before = [&](int64_t edge) {
        return ceil_div(std::max(edge, column) - column, x.stride);
      };
      const int64_t table = (row % g_.y.stride * x.stride + column) / joined_;
      fill_row(own.sources + table * stride_ + row / g_.y.stride * pitch_,
               {before(outline.columns.begin), before(outline.columns.end)},
               (row * x.in + column) * g_.inputs, x.stride * g_.inputs);
    }
  }
}

void PlanarConv::run_bundle(const Job& job, const Tile& tile, int64_t bundle,
                            const Buffers& own) const {
  const int64_t first = bundle * bundle_, count = std::min(bundle_, groups_ - first);
  const int64_t column = first * outputs_;
  const int64_t corner = (tile.image * g_.y.in + top(tile)) * g_.x.in + left(tile);
  for (int64_t phase = 0; phase < phases(); phase += joined_) {
    const Planes planes{own.planes + phase * bundle_ * inputs_ * stride_, stride_,
                        joined_ * count * inputs_, (tile.ys.size() + halo_) * pitch_};
    kernels_.gather(job.in + corner * g_.inputs + first * inputs_,
                    own.sources + phase / joined_ * stride_, planes);
  }
  const int64_t pixel = (tile.image * g_.y.out + tile.ys.begin) * g_.x.out + tile.xs.begin;
  const int64_t positions = (tile.ys.size() - 1) * pitch_ + tile.xs.size();
  const RegisterEpilogue epilogue = job.epilogue.register_part_at(pixel, column);
  const Channelwise& bias = epilogue.bias;
  for (int64_t i = 0; i < count; ++i) {
    kernels_.multiply({{own.planes + i * inputs_ * stride_, stride_, inputs_, positions},
                       {own.sums + i * outputs_ * stride_, stride_, outputs_, positions},
                       own.offsets,
                       taps(),
                       job.weights + (first + i) * round_up(outputs_, kPanel) * taps() * inputs_,
                       {bias.data + i * outputs_ * bias.step, bias.step}});
  }
  kernels_.scatter({own.sums, stride_, count * outputs_, positions}, epilogue, own.targets,
                   job.out + pixel * g_.outputs + column);
  const int64_t together = tile.xs.size() == g_.x.out ? tile.ys.size() : 1;
  for (int64_t row = 0; row < tile.ys.size(); row += together) {
    job.epilogue.run_rest(
        {pixel + row * g_.x.out, together * tile.xs.size(), column, count * outputs_});
  }
}

void PlanarConv::run(const Job& job, Span rows, ThreadPool& pool) const {
  const int64_t first_image = rows.begin / g_.y.out, most_rows = std::min(rows.size(), g_.y.out);
  const int64_t images = ceil_div(rows.end, g_.y.out) - first_image;
  const int64_t height = even_part(most_rows, height_), down = ceil_div(most_rows, height);
  const int64_t across = ceil_div(g_.x.out, width_), bundles = ceil_div(groups_, bundle_);
  auto run_tasks = [&](int64_t begin, int64_t end, int thread) {
    FlushDenormals flush;
    const Buffers own = buffers(job.scratch + thread * thread_bytes_);
    fill_offsets(own.offsets);
    Outline filled{};
    for (int64_t task = begin; task < end; ++task) {
      const int64_t index = task / bundles, image = first_image + index / across / down;
      const int64_t y =
          std::max<int64_t>(rows.begin - image * g_.y.out, 0) + index / across % down * height;
      const int64_t x = index % across * width_;
      const Tile tile{image,
                      {y, std::min({y + height, g_.y.out, rows.end - image * g_.y.out})},
                      {x, std::min(x + width_, g_.x.out)}};
      if (tile.ys.size() <= 0) continue;
      const Outline outline = outline_of(tile);
      if (std::memcmp(&outline, &filled, sizeof outline)) fill_tables(filled = outline, own);
      run_bundle(job, tile, task % bundles, own);
    }
  };
  const double cycles = pixel_cycles() * double(rows.size() * g_.x.out) + job.epilogue.cycles();
  pool.for_ranges(images * down * across * bundles, cycles, run_tasks);
}

}  // namespace lite
