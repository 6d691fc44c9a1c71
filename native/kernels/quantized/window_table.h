// Lists the windows of a quantized convolution, for a GEMM that reads them in the image.
#pragma once

#include <vector>

#include "kernels/microkernels/quantized/api.h"
#include "kernels/window.h"

namespace lite {

// Where the zero point is 0, padding adds nothing. Windows along one edge then share tiles, which
// leave those taps out: a sixth of the work of a 3x3 layer on 7x7 pixels.
class WindowTable {
 public:
  // Returns whether it suits the convolution.
  bool plan(const Geometry& geometry, int64_t groups, const GemmConfig& config);
  int64_t scratch_bytes(int64_t pixels) const;
  // The scratch then starts with their `ImageWindows`.
  void fill(const char* images, Span pixels, uint8_t zero_point, char* scratch) const;

 private:
  void sort_by_edges(ImageWindow* from, int64_t count, ImageWindow* to) const;

  Geometry g_;
  uint32_t first_column_ = 0;  // A bit for each of its taps.
  std::vector<int64_t> tap_offsets_;
};

}  // namespace lite
