#pragma once

#include <cstdint>

namespace lite {

// A param field that follows the input's size. The file names a register of the shape program,
// whose value is filled in before each reshape.
struct Dim {
  uint32_t source = 0;
  int64_t value = 0;
  operator int64_t() const { return value; }
};

}  // namespace lite
