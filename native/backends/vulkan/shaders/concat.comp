#version 450
#include "operands.glsl"
#include "moving.glsl"

layout(constant_id = 1) const uint PARTS = 1;

#define PART(n)                                                                    \
  if (n < PARTS) {                                                                 \
    const uint width = uint(arguments.sizes[1 + n / 4][n % 4]);                    \
    if (column < width) return raw_element(FORM_##n, n, row * width + column, UNIT); \
    column -= width;                                                               \
  }

uvec4 fetch(uint index) {
  uint row = index / COLUMNS, column = index % COLUMNS;
  PART(0) PART(1) PART(2) PART(3) PART(4) PART(5) PART(6) PART(7)
  PART(8) PART(9) PART(10) PART(11) PART(12) PART(13) PART(14) PART(15)
  return uvec4(0);
}
