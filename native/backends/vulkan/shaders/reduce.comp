#version 450
#include "operands.glsl"
#include "teams.glsl"

layout(constant_id = 2) const uint KIND = 0;
#define DIVISOR arguments.sizes[0].w

// A team has one member here. Ties go to the first index, and a NaN beats any number.
void find_index(Line line) {
  const float direction = KIND == LITE_REDUCE_KIND_ARG_MAX ? 1.0 : -1.0;
  vec4 best = read_line(line, 0) * direction;
  uvec4 found = uvec4(0);
  for (uint at = 1; at < line.end; ++at) {
    const vec4 x = read_line(line, at) * direction;
    const bvec4 wins = mix(either(greaterThan(x, best), is_nan(x)), bvec4(false), is_nan(best));
    best = mix(best, x, wins), found = mix(found, uvec4(at), wins);
  }
  for (uint lane = 0; line.is_real && lane < min(line.lanes, 4); ++lane) {
    const uint at = 2 * (arguments.launch.y + line.result + lane);
    words0[at] = found[lane], words0[at + 1] = 0;
  }
}

void main() {
  if (is_spare_workgroup()) return;
  const Line line = own_line();
  if (KIND == LITE_REDUCE_KIND_ARG_MAX || KIND == LITE_REDUCE_KIND_ARG_MIN) {
    find_index(line);
    return;
  }
  const bool is_mean = KIND == LITE_REDUCE_KIND_MEAN;
  vec4 result = reduce_line(is_mean ? LITE_REDUCE_KIND_SUM : KIND, line);
  if (is_mean) result = DIVISOR == 0 ? vec4(NAN) : result / float(DIVISOR);
  if (line.is_real && line.is_leader) store4(line.result, result, line.lanes);
}
