#pragma once

#include <lite_backend.h>

#include <stdexcept>
#include <string>

namespace lite_vulkan {

// No exception crosses the ABI: the table's functions turn each into a status.
struct Failure : std::runtime_error {
  explicit Failure(const std::string& message, lite_status code = LITE_ERROR_RUN)
      : std::runtime_error(message), status(code) {}
  lite_status status;
};

template <class T, class U>
constexpr T ceil_div(T a, U b) {
  return (a + T(b) - 1) / T(b);
}
template <class T, class U>
constexpr T round_up(T a, U b) {
  return ceil_div(a, b) * T(b);
}

}  // namespace lite_vulkan
