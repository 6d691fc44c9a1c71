#version 450
#include "operands.glsl"
#include "program.glsl"
#include "teams.glsl"

layout(constant_id = 2) const bool CENTRES = true;
#define EPSILON intBitsToFloat(arguments.sizes[0].w)

void main() {
  if (is_spare_workgroup()) return;
  const Line line = own_line();
  // Taking the first element off first keeps a large offset out of the sums.
  const float origin = CENTRES ? load(FORM_A, A, line.start) : 0.0;
  vec4 mean = vec4(0), squares = vec4(0);
  if (CENTRES) {
    for (uint at = line.begin; at < line.end; at += MEMBER_STEP) {
      precise vec4 x = read_line(line, at) - origin;
      mean += within(line, at, x, 0);
    }
    mean = combine_team(LITE_REDUCE_KIND_SUM, mean) / float(LENGTH);
  }
  for (uint at = line.begin; at < line.end; at += MEMBER_STEP) {
    precise vec4 centred = read_line(line, at) - origin - mean;
    squares += within(line, at, centred * centred, 0);
  }
  const vec4 deviation = sqrt(combine_team(LITE_REDUCE_KIND_SUM, squares) / float(LENGTH) + EPSILON);
  for (uint at = line.begin; line.is_real && at < line.end; at += MEMBER_STEP) {
    precise vec4 centred = read_line(line, at) - origin - mean;
    const uint index = index_in(line, at);
    store4(index, epilogue(centred / deviation, index, at), lanes_at(line, at));
  }
}
