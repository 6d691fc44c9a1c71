// Linear interpolation between rows, for resizing, and between pixels.
#include "kernels/microkernels/functions.h"
#include "kernels/microkernels/math.h"

namespace lite::LITE_ISA {

void blend_rows(const float* in, int64_t in_stride, const Sample* samples, int64_t rows,
                int64_t columns, float* out) {
  for (; rows; --rows, ++samples, out += columns) {
    const float *near = in + samples->near * in_stride, *far = in + samples->far * in_stride;
    const Vec share = splat(samples->share), rest = 1.f - share;
    for_vectors(columns, [&](int64_t at, auto lanes) {
      store(out + at, fma(load(far + at, lanes), share, load(near + at, lanes) * rest), lanes);
    });
  }
}

// The corners and weights of a vector of points are found together.
void sample_points(const SampledPoints& shared) {
  const SampledPoints p = shared;
  for (int64_t first = 0; first < p.count; first += kLanes) {
    const Part points(int(smaller(kLanes, p.count - first)));
    const Vec y = load(p.rows + first, points), x = load(p.columns + first, points);
    const Vec top = floor(y), left = floor(x), down = y - top, across = x - left;
    const Vec weights[4] = {(1.f - down) * (1.f - across), (1.f - down) * across,
                            down * (1.f - across), down * across};
    auto index = [](Vec at) {
      return __builtin_convertvector(abs(at) < 0x1p30f ? at : splat(-2), Bits);
    };
    const Bits rows = index(top), columns = index(left);
    for (int i = 0; i < points.count; ++i) {
      const float* pixels[4];
      LITE_UNROLL for (int corner = 0; corner < 4; ++corner) {
        const int64_t row = rows[i] + corner / 2, column = columns[i] + corner % 2;
        const bool is_inside =
            (uint64_t(row) < uint64_t(p.height)) & (uint64_t(column) < uint64_t(p.width));
        pixels[corner] = is_inside ? p.image + (row * p.width + column) * p.channels : p.zeros;
      }
      float* out = p.out + (first + i) * p.channels;
      for_vectors(p.channels, [&](int64_t at, auto lanes) __attribute__((always_inline)) {
        Vec sum{};
        LITE_UNROLL for (int corner = 0; corner < 4; ++corner) {
          sum = fma(load(pixels[corner] + at, lanes), splat(weights[corner][i]), sum);
        }
        store(out + at, sum, lanes);
      });
    }
  }
}

}  // namespace lite::LITE_ISA
