#include "kernels/window.h"

namespace lite_vulkan {

Window::Window(lite_table param, size_t field) {
  constexpr int64_t kLargest = 1 << 15;
  lite_table table;
  require(lite_table_inner(param, field, &table));
  const lite_window window = read_table(lite_read_window, table, 5);
  before_ = dims_of(window.pad_before), after_ = dims_of(window.pad_after);
  const size_t axes = before_.size();
  require(axes <= 2 && after_.size() == axes);
  const auto fill = [&](std::array<int64_t, 2>& field, lite_list list) {
    require(list.count == axes);
    for (size_t axis = 0; axis < axes; ++axis) {
      const int64_t number = field[2 - axes + axis] = lite_int_at(list, axis);
      require(number > 0 && number <= kLargest);
    }
  };
  fill(kernel, window.kernel), fill(strides, window.strides), fill(dilations, window.dilations);
}

void Window::describe(Dispatch& dispatch, const lite_value& x, const lite_value& y,
                      const Plan& plan) const {
  expect_fit(has_axes() && x.rank == int(before_.size()) + 2 && y.rank == x.rank &&
             x.shape[0] == y.shape[0]);
  Sizes before = plan.sizes(before_), after = plan.sizes(after_);
  if (before.size() == 1) before.insert(before.begin(), 0), after.insert(after.begin(), 0);
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t longest =
        axis ? std::max(width_of(x), width_of(y)) : std::max(height_of(x), height_of(y));
    narrow((longest + 4) * strides[axis] + kernel[axis] * dilations[axis] + std::abs(before[axis]) +
           std::abs(after[axis]));
  }
  auto* sizes = dispatch.arguments.sizes;
  sizes[1] = four(height_of(x), width_of(x), height_of(y), width_of(y));
  sizes[2] = four(0, 0, kernel[0], kernel[1]);
  sizes[3] = four(strides[0], strides[1], dilations[0], dilations[1]);
  sizes[4] = four(before[0], before[1], after[0], after[1]);
}

int64_t tile_channels(Dispatch& dispatch, const lite_value& x, const lite_value& y,
                      int64_t pixels) {
  const int64_t channels = from_end(y, 0);
  expect_fit(from_end(x, 0) == channels);
  read(dispatch, kA, x, channels % 4 == 0);
  write(dispatch, y, channels % 4 == 0);
  const int64_t count =
      y.shape[0] * height_of(y) * ceil_div(width_of(y), pixels) * ceil_div(channels, 4);
  dispatch.arguments.sizes[0] = four(channels, count);
  return count;
}

}  // namespace lite_vulkan
