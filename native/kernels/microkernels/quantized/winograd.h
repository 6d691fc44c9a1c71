// The transforms of a `WinogradConfig`.
//
// Along each axis, the weights are multiplied by `kScale` to stay whole, and every point fits in a
// short. The sums may wrap: the scale's odd part is undone modulo 2^32, and only its factors of two
// cost any range. A run's two parts, channels 0 and 2 and then 1 and 3, go to the first and the
// second half of the depth.
#pragma once

#include "kernels/microkernels/quantized/api.h"
#include "simd/integers.h"

namespace lite::LITE_ISA {

// One multiply, where the compiler would shift and add.
template <int16_t kFactor>
LITE_INLINE Shorts times(Shorts x) {
  Shorts factor = Shorts{} + kFactor;
#ifdef LITE_ISA_avx512
  asm("" : "+v"(factor));
#endif
  return x * factor;
}

struct OneTap {
  static constexpr int kTaps = 1, kOutputs = 1, kPoints = 1, kScale = 1;

  static LITE_INLINE void inputs(const Shorts (&d)[1], Shorts (&to)[1]) { to[0] = d[0]; }
  static LITE_INLINE void weights(const Shorts (&g)[1], Shorts (&to)[1]) { to[0] = g[0]; }
  static LITE_INLINE void outputs(const Words (&m)[1], Words (&to)[1]) { to[0] = m[0]; }
};

// At 0, 1, -1 and infinity.
struct TwoOfThreeTaps {
  static constexpr int kTaps = 3, kOutputs = 2, kPoints = 4, kScale = 2;

  static LITE_INLINE void inputs(const Shorts (&d)[4], Shorts (&to)[4]) {
    to[0] = d[0] - d[2], to[1] = d[1] + d[2], to[2] = d[2] - d[1], to[3] = d[1] - d[3];
  }
  static LITE_INLINE void weights(const Shorts (&g)[3], Shorts (&to)[4]) {
    const Shorts a = g[0], b = g[1], c = g[2];
    to[0] = a + a, to[1] = a + c + b, to[2] = a + c - b, to[3] = c + c;
  }
  static LITE_INLINE void outputs(const Words (&m)[4], Words (&to)[2]) {
    to[0] = m[0] + m[1] + m[2], to[1] = m[1] - m[2] - m[3];
  }
};

// At 0, 1, -1, 2, -1/2 and infinity. With the usual -2 for -1/2 the scale would be 24, and cost
// three bits and not one.
struct FourOfThreeTaps {
  static constexpr int kTaps = 3, kOutputs = 4, kPoints = 6, kScale = 30;

  static LITE_INLINE void inputs(const Shorts (&d)[6], Shorts (&to)[6]) {
    const Shorts e0 = d[2] - d[0], e1 = d[3] - d[1], e2 = d[4] - d[2], e3 = d[5] - d[3];
    const Shorts f1 = e1 + e1, f2 = e2 + e2, odd = f1 - times<3>(d[2]), even = f2 - times<3>(d[3]);
    to[1] = even + odd, to[2] = even - odd, to[3] = e1 + f2, to[4] = e2 - f1;
    to[0] = (to[4] - e0) * 2 + e1, to[5] = (e3 - to[3]) * 2 + e2;
  }
  static LITE_INLINE void weights(const Shorts (&g)[3], Shorts (&to)[6]) {
    const Shorts a = g[0], b = g[1], c = g[2], ends = a + c, twice = b + b;
    to[0] = times<15>(a), to[1] = times<-5>(ends + b), to[2] = times<5>(ends - b);
    to[3] = ends + twice + times<3>(c), to[4] = ends - twice + times<3>(a), to[5] = times<15>(c);
  }
  static LITE_INLINE void outputs(const Words (&m)[6], Words (&to)[4]) {
    const Words even = m[1] + m[2], odd = m[1] - m[2];
    to[0] = m[0] + even + m[3] - m[4] * 8, to[1] = odd + m[3] * 2 + m[4] * 4;
    to[2] = even + m[3] * 4 - m[4] * 2, to[3] = odd + m[3] * 8 + m[4] + m[5];
  }
};

// At 0, 1, -1, 2, -2, 1/2, -1/2 and infinity. It is too large for a second axis.
struct FourOfFiveTaps {
  static constexpr int kTaps = 5, kOutputs = 4, kPoints = 8, kScale = 360;

  template <class T>
  static LITE_INLINE void mirror(T even, T odd, T* to) {
    to[0] = even + odd, to[1] = even - odd;
  }
  static LITE_INLINE void inputs(const Shorts (&d)[8], Shorts (&to)[8]) {
    to[0] = (d[6] - d[0]) * 4 + (d[2] - d[4]) * 21, to[7] = (d[7] - d[1]) * 4 + (d[3] - d[5]) * 21;
    mirror((d[6] + d[2]) * 4 - d[4] * 17, (d[5] + d[1]) * 4 - d[3] * 17, to + 1);
    mirror(d[6] * 4 - d[4] * 5 + d[2], d[5] * 8 - d[3] * 10 + d[1] * 2, to + 3);
    mirror(d[6] * 2 - d[4] * 10 + d[2] * 8, d[5] - d[3] * 5 + d[1] * 4, to + 5);
  }
  static LITE_INLINE void weights(const Shorts (&g)[5], Shorts (&to)[8]) {
    to[0] = g[0] * -90, to[7] = g[4] * 90;
    mirror((g[0] + g[2] + g[4]) * -20, (g[1] + g[3]) * -20, to + 1);
    mirror(g[0] + g[2] * 4 + g[4] * 16, g[1] * 2 + g[3] * 8, to + 3);
    mirror(g[0] * 16 + g[2] * 4 + g[4], g[1] * 8 + g[3] * 2, to + 5);
  }
  static LITE_INLINE void outputs(const Words (&m)[8], Words (&to)[4]) {
    Words one[2], two[2], half[2];
    mirror(m[1], m[2], one), mirror(m[3], m[4], two), mirror(m[5], m[6], half);
    to[0] = m[0] + one[0] + two[0] + half[0] * 8, to[1] = one[1] + two[1] * 2 + half[1] * 4;
    to[2] = one[0] + two[0] * 4 + half[0] * 2, to[3] = one[1] + two[1] * 8 + half[1] + m[7];
  }
};

// Modulo 2^32, by Newton's method.
constexpr uint32_t inverse_of(uint32_t odd) {
  uint32_t inverse = 1;
  while (odd * inverse != 1) inverse *= 2 - odd * inverse;
  return inverse;
}

template <class Y, class X>
struct QuantizedTransforms {
  static constexpr int kShift = __builtin_ctz(Y::kScale * X::kScale);
  static constexpr uint32_t kInverse = inverse_of(Y::kScale * X::kScale >> kShift);

  static void inputs(const uint8_t* const* pixels, int64_t runs, char* points, int64_t stride) {
    for (int part = 0; part < 2; ++part) {
      for_vectors(runs, [&](int64_t at, auto lanes) __attribute__((always_inline)) {
        Shorts row[X::kPoints], rows[Y::kPoints][X::kPoints], column[Y::kPoints], out[Y::kPoints];
        LITE_UNROLL for (int y = 0; y < Y::kPoints; ++y) {
          LITE_UNROLL for (int x = 0; x < X::kPoints; ++x) {
            const auto* from = reinterpret_cast<const float*>(pixels[X::kPoints * y + x]);
            row[x] = unsigned_pair(Words(load(from + at, lanes)), part);
          }
          X::inputs(row, rows[y]);
        }
        char* to = points + 4 * (part * runs + at);
        LITE_UNROLL for (int x = 0; x < X::kPoints; ++x) {
          LITE_UNROLL for (int y = 0; y < Y::kPoints; ++y) column[y] = rows[y][x];
          Y::inputs(column, out);
          LITE_UNROLL for (int y = 0; y < Y::kPoints; ++y, advance(to, stride)) {
            store(reinterpret_cast<float*>(to), Vec(out[y]), lanes);
          }
        }
      });
    }
  }

  static void weights(const char* panel, int64_t runs, char* points, int64_t stride) {
    const int64_t tap_bytes = runs * kPanel * 4, panel_bytes = Y::kTaps * X::kTaps * tap_bytes;
    for (int64_t at = 0; at < tap_bytes; at += sizeof(Words)) {
      LITE_UNROLL for (int part = 0; part < 2; ++part) {
        Shorts row[X::kTaps], rows[Y::kTaps][X::kPoints], column[Y::kTaps], out[Y::kPoints];
        const char* from = panel + at;
        LITE_UNROLL for (int y = 0; y < Y::kTaps; ++y) {
          LITE_UNROLL for (int x = 0; x < X::kTaps; ++x, advance(from, tap_bytes)) {
            if (part == 0) __builtin_prefetch(from + panel_bytes, 0, 2);
            row[x] = Shorts(signed_pair(read<Words>(from), part));
          }
          X::weights(row, rows[y]);
        }
        char* to = points + part * tap_bytes + at;
        LITE_UNROLL for (int x = 0; x < X::kPoints; ++x) {
          LITE_UNROLL for (int y = 0; y < Y::kTaps; ++y) column[y] = rows[y][x];
          Y::weights(column, out);
          LITE_UNROLL for (int y = 0; y < Y::kPoints; ++y, advance(to, stride)) write(to, out[y]);
        }
      }
    }
  }

  static void outputs(const char* points, int64_t stride, int64_t tiles, int64_t channels,
                      uint32_t* pixels) {
    const int64_t row_stride = X::kOutputs * tiles * channels;
    for (int64_t tile = 0; tile < tiles; ++tile) {
      for (int64_t channel = 0; channel < channels; channel += kLanes) {
        const char* from = points + 4 * (tile * channels + channel);
        Words column[Y::kPoints], columns[X::kPoints][Y::kOutputs], row[X::kPoints],
            out[X::kOutputs];
        LITE_UNROLL for (int x = 0; x < X::kPoints; ++x) {
          LITE_UNROLL for (int y = 0; y < Y::kPoints; ++y, advance(from, stride)) {
            column[y] = read<Words>(from);
          }
          Y::outputs(column, columns[x]);
        }
        uint32_t* to = pixels + X::kOutputs * tile * channels + channel;
        LITE_UNROLL for (int y = 0; y < Y::kOutputs; ++y, advance(to, row_stride)) {
          LITE_UNROLL for (int x = 0; x < X::kPoints; ++x) row[x] = columns[x][y];
          X::outputs(row, out);
          LITE_UNROLL for (int x = 0; x < X::kOutputs; ++x) {
            write(to + x * channels, Bits(out[x] * kInverse) >> kShift);
          }
        }
      }
    }
  }

  static constexpr int64_t kLargestSum = INT32_MAX >> kShift;
  static constexpr QuantizedScheme kScheme{{Y::kTaps, Y::kOutputs},
                                           {X::kTaps, X::kOutputs},
                                           kLargestSum / (Y::kTaps * X::kTaps * 255 * 128),
                                           inputs,
                                           weights,
                                           outputs};
};

}  // namespace lite::LITE_ISA
