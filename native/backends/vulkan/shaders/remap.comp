#version 450
// Transposes, slices, expands and pads. B is what a constant padding holds.
#include "operands.glsl"
#include "moving.glsl"

layout(constant_id = 1) const uint RANK = 1;
layout(constant_id = 2) const bool IS_PADDED = false;
layout(constant_id = 3) const uint PAD_MODE = 0;

#define START arguments.sizes[1].x
// From the last axis: the output's size, the input's stride, the padding before, the input's size.
#define AXIS(number) arguments.sizes[2 + number]

int wrap(int position, int period) {
  return position < 0 ? period - 1 - (-1 - position) % period : position % period;
}

uvec4 fetch(uint index) {
  int source = START;
  bool is_filled = false;
  [[unroll]] for (uint axis = 0; axis < RANK; ++axis) {
    int position = int(axis == RANK - 1 ? index : index % uint(AXIS(axis).x));
    index /= uint(AXIS(axis).x);
    if (IS_PADDED) {
      const int size = AXIS(axis).w;
      position -= AXIS(axis).z;
      if (PAD_MODE == LITE_PAD_MODE_CONSTANT) is_filled = is_filled || uint(position) >= uint(size);
      if (PAD_MODE == LITE_PAD_MODE_EDGE) position = clamp(position, 0, size - 1);
      if (PAD_MODE == LITE_PAD_MODE_WRAP) position = wrap(position, size);
      if (PAD_MODE == LITE_PAD_MODE_REFLECT) {
        position = size - 1 - abs(wrap(position, max(2 * size - 2, 1)) - (size - 1));
      }
    }
    source += position * AXIS(axis).y;
  }
  if (!is_filled) return raw_element(FORM_A, A, uint(source), UNIT);
  const uvec4 fill = raw_element(FORM_B, B, 0, UNIT == 16 ? 4 : UNIT);
  return UNIT == 16 ? fill.xxxx : fill;
}
