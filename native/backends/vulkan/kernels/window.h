#pragma once

#include "kernels/kernel.h"

namespace lite_vulkan {

// A window over [N, H, W, C]. One over [N, W, C] counts as having one row.
class Window {
 public:
  Window() = default;  // For a dense layer, which has none.
  explicit Window(lite_table param, size_t field = 0);

  bool has_axes() const { return !before_.empty(); }
  int64_t taps() const { return kernel[0] * kernel[1]; }
  // Fills in what shaders/window.glsl describes, apart from the first four sizes. A shader checks
  // each pixel's bounds, so no size of output can make it read outside its input.
  void describe(Dispatch& dispatch, const lite_value& x, const lite_value& y,
                const Plan& plan) const;

  std::array<int64_t, 2> kernel{1, 1}, strides{1, 1}, dilations{1, 1};

 private:
  Dims before_, after_;
};

inline int64_t height_of(const lite_value& image) { return image.rank == 4 ? image.shape[1] : 1; }
inline int64_t width_of(const lite_value& image) { return from_end(image, 1); }

// For shaders/window.glsl: binds `x` and `y`, and counts the invocations for tiles of `pixels`.
int64_t tile_channels(Dispatch& dispatch, const lite_value& x, const lite_value& y, int64_t pixels);

}  // namespace lite_vulkan
