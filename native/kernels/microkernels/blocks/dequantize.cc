// Turns a panel of `weight_only_dense` into the float32 panel that the GEMM reads.
#include "kernels/microkernels/api.h"
#include "simd/integers.h"

namespace lite::LITE_ISA {

void dequantize_panel(const uint32_t* words, int64_t blocks, int64_t lines, int bits,
                      bool has_zero_points, float* out) {
  constexpr int kVectors = kPanel / kLanes;
  const uint32_t mask = (1u << bits) - 1;
  for (int64_t block = 0; block < blocks; ++block) {
    Vec scales[kVectors], zeros[kVectors];
    LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
      scales[v] = read<Vec>(words + v * kLanes);
      zeros[v] = has_zero_points ? read<Vec>(words + kPanel + v * kLanes) : splat(mask / 2 + 1);
    }
    words += (1 + has_zero_points) * kPanel;
    for (int64_t line = 0; line < lines; ++line, words += kPanel) {
      Words codes[kVectors];
      LITE_UNROLL for (int v = 0; v < kVectors; ++v) codes[v] = read<Words>(words + v * kLanes);
      for (int shift = 0; shift < 32; shift += bits, out += kPanel) {
        LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
          store(out + v * kLanes, (to_floats(codes[v] & mask) - zeros[v]) * scales[v]);
          codes[v] >>= bits;
        }
      }
    }
  }
}

}  // namespace lite::LITE_ISA
