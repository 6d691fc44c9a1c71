#version 450
// A word of weights holds four rows of one channel's kernel column.
#define INTEGERS
#include "operands.glsl"
#include "program.glsl"
#include "requantize.glsl"
#include "window.glsl"

void main() {
  if (is_spare_workgroup() || invocation() >= INVOCATIONS) return;
  const Tile tile = own_tile(1);
  const ivec2 corner = tile.pixel * STRIDES - PADDING;
  const float padding = float(input_zero_point());
  const uint panel = tile.channel / 16 * uint((KERNEL.x + 3) / 4 * KERNEL.y);
  ivec4 sums = ivec4(0), input_sums = ivec4(0);
  for (int ky = 0; ky < KERNEL.x; ++ky) {
    for (int kx = 0; kx < KERNEL.y; ++kx) {
      const uint line = panel + uint(ky / 4 * KERNEL.y + kx);
      const uvec4 words = raw_element(FORM_B, B, line * 4 + tile.channel % 16 / 4, 16);
      const ivec4 x = ivec4(pixel_or(tile, corner + ivec2(ky, kx) * DILATIONS, padding));
      sums += x * bitfieldExtract(ivec4(words), ky % 4 * 8, 8);
      input_sums += x;
    }
  }
  requantize(sums, input_sums, tile.index, tile.channel, CHANNELS - tile.channel);
}
