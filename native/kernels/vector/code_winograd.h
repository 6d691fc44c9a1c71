// The transforms of a `CodeWinograd`.
//
// G is doubled to keep the weights whole, which makes each sum four times too large. A run's two
// parts, channels 0 and 2 and then 1 and 3, go to the first and the second half of the depth.
#pragma once

#include "kernels/vector/quantized.h"
#include "simd/integers.h"

namespace lite::LITE_ISA {

inline void winograd_codes(const uint8_t* const* pixels, int64_t runs, char* points,
                           int64_t stride) {
  auto transform = [](Shorts a, Shorts b, Shorts c, Shorts d,
                      int index) __attribute__((always_inline)) {
    return index == 0 ? a - c : index == 1 ? b + c : index == 2 ? c - b : b - d;
  };
  for (int part = 0; part < 2; ++part) {
    for_vectors(runs, [&](int64_t at, auto lanes) __attribute__((always_inline)) {
      Shorts rows[4][4];
      LITE_UNROLL for (int y = 0; y < 4; ++y) {
        Shorts in[4];
        LITE_UNROLL for (int x = 0; x < 4; ++x) {
          const Words quads =
              Words(load(reinterpret_cast<const float*>(pixels[4 * y + x]) + at, lanes));
          in[x] = Shorts(quads >> 8 * part & 0x00ff00ff);
        }
        LITE_UNROLL for (int x = 0; x < 4; ++x) rows[y][x] =
            transform(in[0], in[1], in[2], in[3], x);
      }
      char* to = points + 4 * (part * runs + at);
      LITE_UNROLL for (int point = 0; point < 16; ++point, advance(to, stride)) {
        const int x = point % 4;
        const Shorts value = transform(rows[0][x], rows[1][x], rows[2][x], rows[3][x], point / 4);
        store(reinterpret_cast<float*>(to), Vec(value), lanes);
      }
    });
  }
}

inline void winograd_code_weights(const char* panel, int64_t runs, char* points, int64_t stride) {
  auto transform = [](Shorts a, Shorts b, Shorts c, int index) __attribute__((always_inline)) {
    return index == 0 ? a + a : index == 1 ? a + c + b : index == 2 ? a + c - b : c + c;
  };
  const int64_t tap_bytes = runs * kPanel * 4;
  for (int64_t at = 0; at < tap_bytes; at += sizeof(Words)) {
    LITE_UNROLL for (int part = 0; part < 2; ++part) {
      Shorts taps[9];
      const char* from = panel + at;
      LITE_UNROLL for (int tap = 0; tap < 9; ++tap, advance(from, tap_bytes)) {
        if (part == 0) __builtin_prefetch(from + 9 * tap_bytes, 0, 2);  // The next panel.
        taps[tap] = Shorts(signed_pair(read<Words>(from), part));
      }
      char* to = points + part * tap_bytes + at;
      LITE_UNROLL for (int y = 0; y < 4; ++y) {
        Shorts row[3];
        LITE_UNROLL for (int x = 0; x < 3; ++x) row[x] =
            transform(taps[x], taps[3 + x], taps[6 + x], y);
        LITE_UNROLL for (int x = 0; x < 4; ++x, advance(to, stride)) {
          write(to, transform(row[0], row[1], row[2], x));
        }
      }
    }
  }
}

inline void winograd_code_sums(const char* points, int64_t stride, int64_t tiles, int64_t columns,
                               uint32_t* lines) {
  for (int64_t tile = 0; tile < tiles; ++tile) {
    for (int64_t column = 0; column < columns; column += kLanes) {
      const char* from = points + 4 * (tile * columns + column);
      Words rows[4][2];
      LITE_UNROLL for (int y = 0; y < 4; ++y) {
        Words in[4];
        LITE_UNROLL for (int x = 0; x < 4; ++x, advance(from, stride)) in[x] = read<Words>(from);
        rows[y][0] = in[0] + in[1] + in[2], rows[y][1] = in[1] - in[2] - in[3];
      }
      LITE_UNROLL for (int x = 0; x < 2; ++x) {
        uint32_t* to = lines + (2 * tile + x) * columns + column;
        write(to, Bits(rows[0][x] + rows[1][x] + rows[2][x]) >> 2);
        write(to + 2 * tiles * columns, Bits(rows[1][x] - rows[2][x] - rows[3][x]) >> 2);
      }
    }
  }
}

}  // namespace lite::LITE_ISA
