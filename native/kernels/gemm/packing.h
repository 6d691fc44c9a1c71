// Puts a computed right side into panels.
#pragma once

#include <algorithm>

#include "kernels/microkernels/api.h"

namespace lite {

// Packs the first `columns` (at most a panel's) of a matrix whose rows are `stride` apart. If it
// is `transposed`, its rows are those columns.
inline void pack_panel(const Microkernels& microkernels, const float* from, int64_t stride,
                       bool transposed, int64_t depth, int64_t columns, float* panel) {
  if (columns < kPanel) std::fill_n(panel, depth * kPanel, 0.f);
  if (transposed) return microkernels.transpose(from, stride, panel, kPanel, columns, depth);
  microkernels.copy_rows({from, stride, nullptr, panel, kPanel, depth, columns});
}

}  // namespace lite
