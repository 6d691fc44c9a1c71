// Intel's AMX: eight registers, each a matrix of up to 16 rows of 64 bytes. As assembly its
// instructions need no compiler flag, and no other extension.
#pragma once

#include "simd/integers.h"

#if defined(LITE_WIDE_PAIRS) && defined(LITE_KNOWS_AMX_AND_VNNI)
#define LITE_AMX

namespace lite::LITE_ISA::amx {

constexpr int kRows = 16, kRowBytes = 64;

struct Shapes {
  uint8_t palette = 1, start_row = 0, reserved[14] = {};
  uint16_t row_bytes[16] = {};
  uint8_t rows[16] = {};
};

LITE_INLINE void configure(const Shapes& shapes) { asm volatile("ldtilecfg %0" : : "m"(shapes)); }
LITE_INLINE void release() { asm volatile("tilerelease"); }

template <int kTile>
LITE_INLINE void clear() {
  asm volatile("tilezero %%tmm%c0" : : "i"(kTile));
}
template <int kTile>
LITE_INLINE void load(const void* from, int64_t stride) {
  asm volatile("tileloadd (%0,%1,1), %%tmm%c2" : : "r"(from), "r"(stride), "i"(kTile) : "memory");
}
template <int kTile>
LITE_INLINE void store(void* to, int64_t stride) {
  asm volatile("tilestored %%tmm%c2, (%0,%1,1)" : : "r"(to), "r"(stride), "i"(kTile) : "memory");
}

// A row of the weights' register is a run of 16 columns, just as a panel holds it.
struct Bytes {
  template <int kSums, int kInputs, int kWeights>
  static LITE_INLINE void add() {
    asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0"
                 :
                 : "i"(kSums), "i"(kInputs), "i"(kWeights));
  }
};
struct Bfloats {
  template <int kSums, int kInputs, int kWeights>
  static LITE_INLINE void add() {
    asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0"
                 :
                 : "i"(kSums), "i"(kInputs), "i"(kWeights));
  }
};

}  // namespace lite::LITE_ISA::amx

#endif
