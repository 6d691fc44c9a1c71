#version 450
// An invocation makes PIXELS neighbours, whose windows overlap, and reads each input pixel once.
#include "operands.glsl"
#include "program.glsl"
#include "window.glsl"

layout(constant_id = 0) const int PIXELS = 1;
// Only for more than one pixel, where there is no dilation along the row.
layout(constant_id = 1) const int COLUMNS = 1;
layout(constant_id = 2) const int STRIDE = 1;

void main() {
  if (is_spare_workgroup() || invocation() >= INVOCATIONS) return;
  const Tile tile = own_tile(uint(PIXELS));
  const ivec2 corner = tile.pixel * STRIDES - PADDING;
  uint weight = tile.channel / 16 * uint(KERNEL.x * KERNEL.y) * 16 + tile.channel % 16;
  vec4 sums[PIXELS];
  [[unroll]] for (int p = 0; p < PIXELS; ++p) sums[p] = vec4(0);
  for (int ky = 0; ky < KERNEL.x; ++ky) {
    if (PIXELS == 1) {
      for (int kx = 0; kx < KERNEL.y; ++kx, weight += 16) {
        sums[0] += pixel_or(tile, corner + ivec2(ky, kx) * DILATIONS, 0) * load4(FORM_B, B, weight);
      }
      continue;
    }
    vec4 x[(PIXELS - 1) * STRIDE + COLUMNS];
    [[unroll]] for (int i = 0; i < (PIXELS - 1) * STRIDE + COLUMNS; ++i) {
      x[i] = pixel_or(tile, corner + ivec2(ky * DILATIONS.x, i), 0);
    }
    [[unroll]] for (int kx = 0; kx < COLUMNS; ++kx, weight += 16) {
      const vec4 tap = load4(FORM_B, B, weight);
      [[unroll]] for (int p = 0; p < PIXELS; ++p) sums[p] += x[p * STRIDE + kx] * tap;
    }
  }
  [[unroll]] for (int p = 0; p < PIXELS; ++p) {
    if (tile.pixel.y + p >= OUTPUT_SIZE.y) continue;
    const uint index = tile.index + uint(p) * CHANNELS;
    store4(index, epilogue(sums[p], index, tile.channel), CHANNELS - tile.channel);
  }
}
