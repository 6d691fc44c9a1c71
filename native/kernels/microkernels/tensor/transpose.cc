// Transposes a matrix of 32-bit elements, a square of vectors at a time.
#include "kernels/microkernels/functions.h"
#include "runtime/tailoring.h"

namespace lite::LITE_ISA {
namespace {

template <class InLanes, class OutLanes>
LITE_INLINE void square(const float* in, int64_t in_stride, float* out, int64_t out_stride,
                        int rows, int columns, InLanes in_lanes, OutLanes out_lanes) {
  Vec block[kLanes];
  LITE_UNROLL for (int i = 0; i < kLanes; ++i) {
    block[i] = i < rows ? load(in + i * in_stride, in_lanes) : Vec{};
  }
  transpose(block);
  LITE_UNROLL for (int i = 0; i < kLanes; ++i) {
    if (i < columns) store(out + i * out_stride, block[i], out_lanes);
  }
}

// Planes to pixels, as at the input of most image models. The compiler turns this into shuffles.
template <int kPlanes>
void interleave(const float* __restrict in, int64_t in_stride, float* __restrict out,
                int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    LITE_UNROLL for (int plane = 0; plane < kPlanes; ++plane) {
      out[i * kPlanes + plane] = in[plane * in_stride + i];
    }
  }
}

// Pixels to planes, as at the output.
template <int kPlanes>
void deinterleave(const float* __restrict in, float* __restrict out, int64_t out_stride,
                  int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    LITE_UNROLL for (int plane = 0; plane < kPlanes; ++plane) {
      out[plane * out_stride + i] = in[i * kPlanes + plane];
    }
  }
}

}  // namespace

void transpose(const float* in, int64_t in_stride, float* out, int64_t out_stride, int64_t rows,
               int64_t columns) {
  if (rows == out_stride) {
    if (!kIsSmallBuild && rows == 2) return interleave<2>(in, in_stride, out, columns);
    if (rows == 3) return interleave<3>(in, in_stride, out, columns);
    if (!kIsSmallBuild && rows == 4) return interleave<4>(in, in_stride, out, columns);
  }
  if (!kIsSmallBuild && columns == in_stride) {
    if (columns == 2) return deinterleave<2>(in, out, out_stride, rows);
    if (columns == 3) return deinterleave<3>(in, out, out_stride, rows);
  }
  for (int64_t column = 0; column < columns; column += kLanes) {
    for (int64_t row = 0; row < rows; row += kLanes) {
      const float* from = in + row * in_stride + column;
      float* to = out + column * out_stride + row;
      int height = int(smaller(kLanes, rows - row)), width = int(smaller(kLanes, columns - column));
      if (height == kLanes && width == kLanes) {
        square(from, in_stride, to, out_stride, kLanes, kLanes, Whole{}, Whole{});
      } else {
        square(from, in_stride, to, out_stride, height, width, Part(width), Part(height));
      }
    }
  }
}

}  // namespace lite::LITE_ISA
