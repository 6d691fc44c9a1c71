#pragma once

#include "kernels/vector/api.h"
#include "simd/simd.h"

namespace lite::LITE_ISA {

void product(const Product&);
double peak(int64_t rounds);
void depthwise(const DepthwiseRow&);
TileFunction step(int fn);
void fold(const Fold&);
float fold_row(FoldKind, const float* in, int64_t count);
void blend(const float* const in[4], const float weights[4], int64_t count, float* out);
void softmax_rows(const float* in, float* out, int64_t rows, int64_t length);
void softmax_columns(const float* in, float* out, int64_t length, int64_t columns, int64_t stride);
void layer_norm(const float* in, float* out, int64_t rows, int64_t length, float epsilon,
                const Finish&);
void transpose_matrix(const float* in, int64_t in_stride, float* out, int64_t out_stride,
                      int64_t rows, int64_t columns);

}  // namespace lite::LITE_ISA
