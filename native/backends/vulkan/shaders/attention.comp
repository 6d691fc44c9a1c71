#version 450
// A workgroup takes 8 queries of one head through the keys, 32 at a time, and rescales its sums as
// the largest score grows. So scores never reach memory. Each of a query's 8 invocations finds 4 of
// a block's scores, and sums 4 * VECTORS of the result's columns.
#include "operands.glsl"
#include "program.glsl"

layout(constant_id = 0) const uint VECTORS = 1;
layout(constant_id = 1) const bool ZEROES_NAN = false;

#define QUERIES uint(arguments.sizes[0].x)
#define KEYS uint(arguments.sizes[0].y)
#define DEPTH uint(arguments.sizes[0].z)
#define WIDTH uint(arguments.sizes[0].w)
#define HEADS uint(arguments.sizes[1].x)
#define SHARERS uint(arguments.sizes[1].y)  // The query heads that share one of the keys'.
// For Q, K, V and the result, the strides of the batch, the heads and the tokens.
#define STRIDES(number) uvec3(arguments.sizes[2 + number].xyz)

const uint TEAM = 8;
shared float largest_scores[WORKGROUP];
shared vec4 powers[WORKGROUP];

uint start_of(uvec3 strides, uint batch, uint head, uint token) {
  return batch * strides.x + head * strides.y + token * strides.z;
}

void main() {
  if (is_spare_workgroup()) return;
  const uint local = gl_LocalInvocationID.x, member = local % TEAM, leader = local - member;
  const uint across = (WIDTH + 32 * VECTORS - 1) / (32 * VECTORS), down = (QUERIES + 7) / 8;
  const uint first_column = workgroup() % across * 32 * VECTORS + 4 * member;
  const uint number = workgroup() / across % down * 8 + local / TEAM;
  const uint query = min(number, QUERIES - 1), plane = workgroup() / across / down;
  const uint batch = plane / HEADS, head = plane % HEADS;
  const uint q = start_of(STRIDES(0), batch, head, query);
  const uint k = start_of(STRIDES(1), batch, head / SHARERS, 0);
  const uint v = start_of(STRIDES(2), batch, head / SHARERS, 0);

  vec4 sums[VECTORS];
  [[unroll]] for (uint i = 0; i < VECTORS; ++i) sums[i] = vec4(0);
  float largest = -INFINITY, total = 0;
  for (uint block = 0; block < KEYS; block += 4 * TEAM) {
    const uint key = block + 4 * member;
    vec4 scores = vec4(-INFINITY);
    if (key < KEYS) {
      const uvec4 keys = key + uvec4(0, 1, 2, 3), rows = k + min(keys, KEYS - 1) * STRIDES(1).z;
      vec4 products = vec4(0);
      // Without vectors, a load gives one element four times.
      const bool is_deep = LANES(FORM_A) == VECTOR;
      for (uint at = 0; at < DEPTH; at += is_deep ? 4 : 1) {
        const vec4 x = load4(FORM_A, A, q + at);
        [[unroll]] for (uint lane = 0; lane < 4; ++lane) {
          const vec4 y = load4(FORM_B, B, rows[lane] + at);
          products[lane] += is_deep ? dot(x, y) : x.x * y.x;
        }
      }
      products = epilogue(products, (plane * QUERIES + query) * KEYS + key, key);
      scores = mix(scores, products, lessThan(keys, uvec4(KEYS)));
    }
    const vec4 numbers = mix(scores, vec4(-INFINITY), is_nan(scores));
    largest_scores[local] = max(max(numbers.x, numbers.y), max(numbers.z, numbers.w));
    barrier();
    const float before = largest;
    [[unroll]] for (uint i = 0; i < TEAM; ++i) largest = max(largest, largest_scores[leader + i]);
    // While every score is minus infinity, every weight is 0.
    const float origin = floatBitsToUint(largest) == 0xFF800000u ? 0.0 : largest;
    powers[local] = keeping_nan(exp(scores - origin), scores - origin);
    barrier();
    const float decay = exp(before - origin);
    total *= decay;
    [[unroll]] for (uint i = 0; i < VECTORS; ++i) sums[i] *= decay;
    for (uint other = 0; other < TEAM && block + 4 * other < KEYS; ++other) {
      const vec4 weights = powers[leader + other];
      total += dot(weights, vec4(1));
      [[unroll]] for (uint lane = 0; lane < 4; ++lane) {
        const uint token = block + 4 * other + lane;
        [[unroll]] for (uint i = 0; i < VECTORS; ++i) {
          const uint column = first_column + 32 * i;
          if (token >= KEYS || column >= WIDTH) continue;
          sums[i] += weights[lane] * load4(FORM_C, C, v + token * STRIDES(2).z + column);
        }
      }
    }
  }

  const bool has_weights = !is_nan(vec4(total)).x && total > 0;
  const vec4 otherwise = vec4(ZEROES_NAN || KEYS == 0 ? 0.0 : NAN);
  const uint result = start_of(STRIDES(3), batch, head, query);
  [[unroll]] for (uint i = 0; i < VECTORS; ++i) {
    const uint column = first_column + 32 * i;
    if (number >= QUERIES || column >= WIDTH) continue;
    store4(result + column, has_weights ? sums[i] / total : otherwise, WIDTH - column);
  }
}
