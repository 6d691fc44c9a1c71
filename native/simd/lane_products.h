// The products of aarch64, which take one factor from a lane, or multiply small matrices.
//
// All are volatile assembly, which the compiler keeps in the order that is written: an in-order
// core depends on that. The CPU may lack those that name an architecture.
#pragma once

#include "simd/integers.h"

#if defined(LITE_ISA_neon) && defined(__aarch64__)
#define LITE_LANE_PRODUCTS

namespace lite::LITE_ISA {

// Each adds to `sums` the products of `weights` with one word of `inputs`.
#define LITE_LANE_PRODUCT(Name, instruction)                                          \
  struct Name {                                                                       \
    template <int kLane, class Sums>                                                  \
    static LITE_INLINE void add(Sums& sums, Words weights, Words inputs) {            \
      asm volatile(instruction : "+w"(sums) : "w"(weights), "w"(inputs), "i"(kLane)); \
    }                                                                                 \
  }
LITE_LANE_PRODUCT(FloatLanes, "fmla %0.4s, %1.4s, %2.s[%3]");
LITE_LANE_PRODUCT(QuadLanes, ".arch armv8.4-a+simd\n sdot %0.4s, %1.16b, %2.4b[%3]");
LITE_LANE_PRODUCT(BfloatLanes, ".arch armv8.6-a+simd\n bfdot %0.4s, %1.8h, %2.2h[%3]");
#undef LITE_LANE_PRODUCT

// These three work on floats.
template <class Sums>
LITE_INLINE void add_product_in_order(Sums& sums, Words a, Words b) {
  asm volatile("fmla %0.4s, %1.4s, %2.4s" : "+w"(sums) : "w"(a), "w"(b));
}
LITE_INLINE Words add_in_order(Words a, Words b) {
  asm volatile("fadd %0.4s, %0.4s, %1.4s" : "+w"(a) : "w"(b));
  return a;
}
LITE_INLINE Words subtract_in_order(Words a, Words b) {
  asm volatile("fsub %0.4s, %0.4s, %1.4s" : "+w"(a) : "w"(b));
  return a;
}

#define LITE_IN_ORDER(name, instruction)                  \
  LITE_INLINE Words name(Words a, Words b) {              \
    Words x;                                              \
    asm volatile(instruction : "=w"(x) : "w"(a), "w"(b)); \
    return x;                                             \
  }
LITE_IN_ORDER(flip_in_order, "eor %0.16b, %1.16b, %2.16b")
LITE_IN_ORDER(even_bytes_in_order, "trn1 %0.16b, %1.16b, %2.16b")
LITE_IN_ORDER(odd_bytes_in_order, "trn2 %0.16b, %1.16b, %2.16b")
LITE_IN_ORDER(even_shorts_in_order, "trn1 %0.8h, %1.8h, %2.8h")
LITE_IN_ORDER(odd_shorts_in_order, "trn2 %0.8h, %1.8h, %2.8h")
LITE_IN_ORDER(zip_bytes_in_order, "zip1 %0.16b, %1.16b, %2.16b")
#undef LITE_IN_ORDER

// Shorts to the lower half's bytes, with saturation.
LITE_INLINE Words narrow_in_order(Words x) {
  asm volatile("sqxtun %0.8b, %0.8h" : "+w"(x));
  return x;
}

LITE_INLINE void add_quads_in_order(Words& sums, Words a, Words b) {
  asm volatile(".arch armv8.4-a+simd\n sdot %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(a), "w"(b));
}

template <class Vector>
LITE_INLINE Words load_in_order(const Vector& from) {
  Words x;
  asm volatile("ldr %q0, %1" : "=w"(x) : "m"(from));
  return x;
}

// Eight lanes of float16, of which only the first 16 registers can give one.
template <int kLane>
LITE_INLINE void add_float16_products(Words& sums, Words weights, Words inputs) {
  asm volatile(".arch armv8.2-a+fp16\n fmla %0.8h, %1.8h, %2.h[%3]"
               : "+w"(sums)
               : "w"(weights), "x"(inputs), "i"(kLane));
}

// Each factor is two rows or columns of eight bytes, and the sums are their 2x2 products.
LITE_INLINE void add_byte_matrices(Words& sums, Words unsigned_rows, Words signed_columns) {
  asm volatile(".arch armv8.6-a+simd\n usmmla %0.4s, %1.16b, %2.16b"
               : "+w"(sums)
               : "w"(unsigned_rows), "w"(signed_columns));
}
LITE_INLINE void add_bfloat_matrices(Words& sums, Words rows, Words columns) {
  asm volatile(".arch armv8.6-a+simd\n bfmmla %0.4s, %1.8h, %2.8h"
               : "+w"(sums)
               : "w"(rows), "w"(columns));
}

// The compiler does not know that these read memory, so a barrier must come before them.
template <int kOffset>
LITE_INLINE Words load_in_order(const char* from) {
  Words x;
  asm volatile("ldr %q0, [%1, %2]" : "=w"(x) : "r"(from), "i"(kOffset));
  return x;
}
LITE_INLINE Words load_in_order(const void* from, int64_t offset) {
  Words x;
  asm volatile("ldr %q0, [%1, %2]" : "=w"(x) : "r"(from), "r"(offset));
  return x;
}
template <int kBytes, class Place>
LITE_INLINE void advance_in_order(Place& place) {
  asm volatile("add %0, %0, %1" : "+r"(place) : "i"(kBytes));
}
LITE_INLINE void load_and_advance(const char*& from, Words& x) {
  asm volatile("ldr %q0, [%1], 16" : "=w"(x), "+r"(from));
}
LITE_INLINE void load_and_advance(const char*& from, Words& first, Words& second) {
  asm volatile("ldp %q0, %q1, [%2], 32" : "=w"(first), "=w"(second), "+r"(from));
}
// One instruction, whose registers must be neighbours.
LITE_INLINE void load_and_advance(const char*& from, int64_t stride, Words (&x)[4]) {
  register Words x0 asm("v28"), x1 asm("v29"), x2 asm("v30"), x3 asm("v31");
  asm volatile("ld1 {v28.4s, v29.4s, v30.4s, v31.4s}, [%4], %5"
               : "=w"(x0), "=w"(x1), "=w"(x2), "=w"(x3), "+r"(from)
               : "r"(stride));
  x[0] = x0, x[1] = x1, x[2] = x2, x[3] = x3;
}

}  // namespace lite::LITE_ISA

#endif
