#version 450
#include "operands.glsl"
#include "window.glsl"

layout(constant_id = 0) const uint KIND = 0;
#define PADDING_AFTER arguments.sizes[4].zw

void main() {
  if (is_spare_workgroup() || invocation() >= INVOCATIONS) return;
  const Tile tile = own_tile(1);
  const bool takes_max = KIND == LITE_POOL_KIND_MAX;
  const float padding = takes_max ? -INFINITY : 0.0;
  vec4 result = vec4(padding);
  uint count = 0;
  for (int ky = 0; ky < KERNEL.x; ++ky) {
    for (int kx = 0; kx < KERNEL.y; ++kx) {
      const ivec2 pixel = tile.pixel * STRIDES - PADDING + ivec2(ky, kx) * DILATIONS;
      const vec4 x = pixel_or(tile, pixel, padding);
      result = takes_max ? larger(result, x) : result + x;
      const bool is_padded = all(lessThan(pixel, INPUT_SIZE + PADDING_AFTER));
      count += uint(KIND == LITE_POOL_KIND_AVERAGE ? is_inside(pixel) : is_padded);
    }
  }
  if (!takes_max && DTYPE(FORM_OUTPUT) == LITE_FLOAT32) {
    result = count == 0 ? vec4(NAN) : result / float(count);
  } else if (!takes_max) {
    // In integers, since a float's quotient may miss a tie. Those go to the even neighbour.
    const uvec4 whole = uvec4(result) / max(count, 1u), rest = uvec4(result) - whole * count;
    result = vec4(whole + uvec4(greaterThan(2 * rest + (whole & 1u), uvec4(count))));
  }
  if (DTYPE(FORM_OUTPUT) == LITE_FLOAT32) {
    store4(tile.index, result, CHANNELS - tile.channel);
  } else {
    store_bytes(tile.index, saturate_bytes(result), CHANNELS - tile.channel);
  }
}
