#version 450
#define REPORTS_FAULTS
#include "operands.glsl"
#include "moving.glsl"

#define INNER uint(arguments.sizes[1].x)
#define INDICES uint(arguments.sizes[1].y)
#define AXIS_SIZE arguments.sizes[1].z

uvec4 fetch(uint index) {
  const uint line = index / INNER, bytes = bytes_of(DTYPE(FORM_B));
  ivec2 chosen = ivec2(raw_element(FORM_B, B, line % INDICES, bytes).xy);
  if (bytes == 4) chosen.y = chosen.x >> 31;
  if (chosen.y != chosen.x >> 31 || chosen.x < -AXIS_SIZE || chosen.x >= AXIS_SIZE) {
    report_fault(uvec2(chosen));
    return uvec4(0);
  }
  const uint row = line / INDICES * uint(AXIS_SIZE) + uint(chosen.x + (AXIS_SIZE & chosen.y));
  return raw_element(FORM_A, A, row * INNER + index % INNER, UNIT);
}
