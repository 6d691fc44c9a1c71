// The float32 GEMM, for microkernels that make its weights a piece at a time.
#pragma once

#include "kernels/microkernels/api.h"
#include "simd/simd.h"

namespace lite::LITE_ISA {

// If it `resumes`, the sums go on from those in `c`. `next` is what `prefetch_b` fetches.
void gemm_piece(const Gemm& p, bool resumes, const void* next);

}  // namespace lite::LITE_ISA
