// GEMM on AMX, two registers of rows by two of columns. Registers 0 to 3 hold the sums, 4 and 5 the
// inputs, and 6 and 7 the weights. At an edge a register steps back, and makes some sums again.
#pragma once

#include "kernels/microkernels/quantized/api.h"
#include "simd/amx.h"

#ifdef LITE_AMX

namespace lite::LITE_ISA {
namespace {

// Some rows of one operand.
struct AmxRows {
  const char* data;
  int64_t stride;
};

template <class Product>
LITE_INLINE void add_amx_step(const AmxRows (&a)[2], const AmxRows (&b)[2], int64_t run) {
  amx::load<4>(a[0].data + 4 * run, a[0].stride);
  amx::load<6>(b[0].data + run * b[0].stride, b[0].stride);
  Product::template add<0, 4, 6>();
  amx::load<7>(b[1].data + run * b[1].stride, b[1].stride);
  Product::template add<1, 4, 7>();
  amx::load<5>(a[1].data + 4 * run, a[1].stride);
  Product::template add<2, 5, 6>();
  Product::template add<3, 5, 7>();
}

// The last runs of a depth that is not whole steps, with zeros after them.
struct AmxTail {
  [[gnu::noinline]] AmxRows fill(const char* from, int64_t stride, int64_t rows, int64_t bytes) {
    _Pragma("GCC unroll 1") for (int64_t row = 0; row < amx::kRows; ++row) {
      for (int64_t at = 0; at < amx::kRowBytes / 4; at += kLanes) {
        const int lanes = int(row < rows ? larger(smaller(bytes / 4 - at, kLanes), 0) : 0);
        const auto words = reinterpret_cast<const float*>(from + row * stride) + at;
        store(data[row] + at, lanes ? load(words, Part(lanes)) : Vec{});
      }
    }
    return {reinterpret_cast<const char*>(data), amx::kRowBytes};
  }
  alignas(64) float data[amx::kRows][amx::kRowBytes / 4];
};

template <class Product>
void multiply_on_amx(const QuantizedGemm& p) {
  const int64_t runs = p.runs - p.unread_runs, step = larger(smaller(runs, amx::kRows), 1);
  const int64_t whole = runs / step * step, row_bytes = 4 * p.runs;
  const int64_t registers = (p.rows + 2 * amx::kRows - 1) / (2 * amx::kRows) * 2;
  const int64_t height = (p.rows + registers - 1) / registers;
  amx::Shapes shapes;
  LITE_UNROLL for (int i = 0; i < 8; ++i) {
    shapes.rows[i] = uint8_t(i < 6 ? height : step);
    shapes.row_bytes[i] = uint16_t(i == 4 || i == 5 ? 4 * step : amx::kRowBytes);
  }
  amx::configure(shapes);
  AmxTail input_tails[2], weight_tails[2];
  for (int64_t column = 0; column < p.columns; column += 2 * kPanel) {
    const int64_t columns[] = {column, column + kPanel < p.columns ? column + kPanel : column};
    AmxRows b[2], last_b[2] = {};
    LITE_UNROLL for (int i = 0; i < 2; ++i) {
      b[i] = {p.b + columns[i] * row_bytes, amx::kRowBytes};
      if (whole == runs) continue;
      last_b[i] = weight_tails[i].fill(b[i].data + whole * amx::kRowBytes, amx::kRowBytes,
                                       runs - whole, amx::kRowBytes);
    }
    for (int64_t row = 0; row < p.rows; row += 2 * height) {
      const int64_t rows[] = {smaller(row, p.rows - height),
                              smaller(row + height, p.rows - height)};
      AmxRows a[] = {{p.a + rows[0] * row_bytes, row_bytes},
                     {p.a + rows[1] * row_bytes, row_bytes}};
      amx::clear<0>(), amx::clear<1>(), amx::clear<2>(), amx::clear<3>();
      for (int64_t run = 0; run < whole; run += step) add_amx_step<Product>(a, b, run);
      if (whole < runs) {
        LITE_UNROLL for (int i = 0; i < 2; ++i) {
          a[i] = input_tails[i].fill(a[i].data + 4 * whole, row_bytes, height, 4 * (runs - whole));
        }
        add_amx_step<Product>(a, last_b, 0);
      }
      uint32_t *upper = p.c + rows[0] * p.c_stride, *lower = p.c + rows[1] * p.c_stride;
      amx::store<0>(upper + columns[0], 4 * p.c_stride);
      amx::store<1>(upper + columns[1], 4 * p.c_stride);
      amx::store<2>(lower + columns[0], 4 * p.c_stride);
      amx::store<3>(lower + columns[1], 4 * p.c_stride);
    }
  }
  amx::release();
}

}  // namespace
}  // namespace lite::LITE_ISA

#endif
