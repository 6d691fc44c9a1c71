// Finds where each window starts and which of its taps meet padding.
#include "kernels/quantized/window_table.h"

#include <cstring>
#include <utility>

namespace lite {
namespace {

// With fewer, a tap's loop is too short.
constexpr int64_t kLeastChannels = 32;
constexpr int64_t kTile = ImageWindows::kTileRows;

uint32_t bits_of(Span span, int64_t width = 1) {
  return uint32_t((uint64_t{1} << span.end * width) - (uint64_t{1} << span.begin * width));
}

}  // namespace

bool WindowTable::plan(const Geometry& geometry, int64_t groups, const GemmConfig& config) {
  g_ = geometry;
  const int64_t taps = g_.y.taps * g_.x.taps;
  if (!config.multiply_windows || groups > 1 || taps < 2 || taps > 32 || g_.inputs % 4 ||
      g_.inputs < kLeastChannels || g_.outputs % config.byte_strip ||
      g_.batch * g_.y.out * g_.x.out < 4 * kTile)
    return false;
  first_column_ = 0;
  tap_offsets_.resize(taps);
  for (int64_t tap = 0; tap < taps; ++tap) {
    const int64_t y = tap / g_.x.taps, x = tap % g_.x.taps;
    first_column_ |= uint32_t(x == 0) << tap;
    const int64_t down = checked_product(checked_product(y, g_.y.dilation), g_.x.in);
    tap_offsets_[tap] = checked_product(down + checked_product(x, g_.x.dilation), g_.inputs);
  }
  return true;
}

int64_t WindowTable::scratch_bytes(int64_t pixels) const {
  return sizeof(ImageWindows) + (2 * pixels + kTile) * sizeof(ImageWindow) + g_.inputs;
}

void WindowTable::fill(const char* images, Span pixels, uint8_t zero_point, char* scratch) const {
  const int64_t count = pixels.size();
  auto table = reinterpret_cast<ImageWindows*>(scratch);
  auto sorted = reinterpret_cast<ImageWindow*>(table + 1), in_order = sorted + count + kTile;
  auto padding = reinterpret_cast<char*>(in_order + count);
  std::memset(padding, zero_point, g_.inputs);
  int64_t row = pixels.begin / g_.x.out, x = pixels.begin % g_.x.out;
  for (uint32_t done = 0; done < count; ++row, x = 0) {
    const int64_t y = row % g_.y.out, top = row / g_.y.out * g_.y.in + g_.y.source(y, 0);
    const uint32_t columns = first_column_ & bits_of(g_.y.taps_inside(y), g_.x.taps);
    for (; x < g_.x.out && done < count; ++x, ++done) {
      const uintptr_t offset = (uintptr_t(top) * g_.x.in + g_.x.source(x, 0)) * g_.inputs;
      in_order[done] = {uintptr_t(images) + offset, columns * bits_of(g_.x.taps_inside(x)), done};
    }
  }
  sort_by_edges(in_order, count, sorted);
  std::fill_n(sorted + count, kTile, sorted[count - 1]);
  const int64_t taps = int64_t(tap_offsets_.size());
  const uint32_t all = bits_of({0, taps});
  const uint32_t joined = g_.x.dilation == 1 ? all & ~(first_column_ << (g_.x.taps - 1)) : 0;
  *table = {sorted, tap_offsets_.data(), padding, g_.inputs, joined, zero_point ? all : 0};
}

// Each edge takes whole tiles of the windows that are left. In this order, each also gets a corner.
void WindowTable::sort_by_edges(ImageWindow* from, int64_t count, ImageWindow* to) const {
  const uint32_t edges[] = {bits_of({0, 1}, g_.x.taps), first_column_ << (g_.x.taps - 1),
                            first_column_, bits_of({g_.y.taps - 1, g_.y.taps}, g_.x.taps)};
  for (const uint32_t edge : edges) {
    auto is_at_edge = [edge](const ImageWindow& window) { return !(window.inside & edge); };
    int64_t wanted = std::count_if(from, from + count, is_at_edge) / kTile * kTile;
    if (!wanted) continue;
    for (int64_t i = 0, all = std::exchange(count, 0); i < all; ++i) {
      const bool is_taken = wanted && is_at_edge(from[i]);
      (is_taken ? *to++ : from[count++]) = from[i];
      wanted -= is_taken;
    }
  }
  std::copy_n(from, count, to);
}

}  // namespace lite
