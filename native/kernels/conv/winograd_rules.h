// Whether Winograd's method applies to a convolution, by the tables of lite/ops/winograd.py.
#pragma once

#include "kernels/microkernels/winograd_generated.h"
#include "kernels/window.h"

namespace lite {

// `tile` is one of `Rules::kTiles`.
template <class Rules>
bool winograd_applies(const WinogradTile& tile, const Geometry& g, int64_t groups) {
  const bool is_long_row = tile.kernel_rows == 1 && tile.kernel_columns == 5 && g.x.taps > 5 &&
                           g.x.taps <= Rules::kMostRowTaps;
  return groups == 1 && g.y.stride == 1 && g.x.stride == 1 &&
         (Rules::kTakesDilation || (g.y.dilation == 1 && g.x.dilation == 1)) &&
         g.inputs >= Rules::kMinInputs && g.inputs % Rules::kInputMultiple == 0 &&
         g.y.taps == tile.kernel_rows && (g.x.taps == tile.kernel_columns || is_long_row);
}

}  // namespace lite
