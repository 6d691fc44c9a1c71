#version 450
// B has a sample for each output row and then each column, since positions take float64 to find.
#include "operands.glsl"
#include "window.glsl"

layout(constant_id = 0) const bool IS_LINEAR = false;

// The near pixel, the far one, and the far one's share.
uvec3 sample_at(int number) { return raw_element(FORM_B, B, uint(number), 16).xyz; }

vec4 blend(vec4 near, vec4 far, uint share) {
  return near * (1 - uintBitsToFloat(share)) + far * uintBitsToFloat(share);
}

void main() {
  if (is_spare_workgroup() || invocation() >= INVOCATIONS) return;
  const Tile tile = own_tile(1);
  const uvec3 y = sample_at(tile.pixel.x), x = sample_at(OUTPUT_SIZE.x + tile.pixel.y);
  vec4 result = pixel_or(tile, ivec2(y.x, x.x), 0);
  if (IS_LINEAR) {
    const vec4 below = blend(pixel_or(tile, ivec2(y.y, x.x), 0), pixel_or(tile, ivec2(y.y, x.y), 0), x.z);
    result = blend(blend(result, pixel_or(tile, ivec2(y.x, x.y), 0), x.z), below, y.z);
  }
  store4(tile.index, result, CHANNELS - tile.channel);
}
