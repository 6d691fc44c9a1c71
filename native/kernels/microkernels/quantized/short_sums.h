// The GEMM that sums small pairs in shorts, which only AVX2 has.
#pragma once

#include "kernels/microkernels/quantized/api.h"

namespace lite::avx2 {

extern const ShortSumConfig kShortSums;

}  // namespace lite::avx2
