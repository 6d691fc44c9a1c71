#version 450
#include "operands.glsl"
#include "teams.glsl"

vec4 power_at(Line line, uint at, vec4 largest) {
  const vec4 difference = read_line(line, at) - largest;
  return mix(exp(difference), difference, is_nan(difference));
}

void main() {
  if (is_spare_workgroup()) return;
  const Line line = own_line();
  const vec4 largest = reduce_line(LITE_REDUCE_KIND_MAX, line);
  vec4 total = vec4(0);
  for (uint at = line.begin; at < line.end; at += MEMBER_STEP) {
    total += within(line, at, power_at(line, at, largest), 0);
  }
  total = combine_team(LITE_REDUCE_KIND_SUM, total);
  for (uint at = line.begin; line.is_real && at < line.end; at += MEMBER_STEP) {
    store4(index_in(line, at), power_at(line, at, largest) / total, lanes_at(line, at));
  }
}
