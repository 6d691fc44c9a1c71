#version 450
// Dense layers, matrix multiplications and convolutions, which gather their rows as they go.
//
// An invocation keeps a tile of ROWS pixels by 4 * VECTORS channels in registers, and reads both
// operands as vectors straight from their buffers. On Mali, shared memory is no faster than that.
// Weights are read from the file's panels, where neighbouring invocations share each cache line.
#include "operands.glsl"
#include "program.glsl"
#ifdef INTEGERS
#include "requantize.glsl"
#define SUM ivec4
#else
#define SUM vec4
#endif

const uint DENSE = 0, CONV = 1, TRANSPOSED_CONV = 2;
layout(constant_id = 0) const uint KIND = DENSE;
// How the weights lie: [N / 16][K][16], [N / 16][K / 4][16][4], [K][N] or [N][K].
const uint PANELS = 0, PANELS_IN_RUNS = 1, BY_ROW = 2, BY_COLUMN_ORDER = 3;
layout(constant_id = 1) const uint LAYOUT = PANELS;
layout(constant_id = 2) const uint ROWS = 4;
layout(constant_id = 3) const uint VECTORS = 2;
// With few rows of floats, this many invocations share each tile's depth.
layout(constant_id = 4) const uint SPLIT = 1;
layout(constant_id = 5) const bool HAS_SCALES = false;
// Whether the depth is taken four at a time.
layout(constant_id = 6) const bool IS_DEEP = false;

// A plane is one group, one matrix of a batch, or one group and phase of a transposed convolution.
#define PLANE_ROWS uint(arguments.sizes[0].x)
#define DEPTH uint(arguments.sizes[0].y)  // Of one tap.
#define WIDTH uint(arguments.sizes[0].z)
#define GROUPS uint(arguments.sizes[0].w)
#define INPUT_SIZE arguments.sizes[1].xy
#define OUTPUT_SIZE arguments.sizes[1].zw
#define PLANE_SIZE arguments.sizes[2].xy
#define KERNEL arguments.sizes[2].zw
#define STRIDES arguments.sizes[3].xy
#define DILATIONS arguments.sizes[3].zw
#define PADDING arguments.sizes[4].xy
#define PANEL_DEPTH uint(arguments.sizes[4].z)
#define GROUP_PANELS uint(arguments.sizes[4].w)
// The tiles across a workgroup, and a plane's workgroups across and down.
#define BLOCKS uvec3(arguments.sizes[5].xyz)

const uint TILES = WORKGROUP / SPLIT;
shared SUM partial_sums[SPLIT > 1 ? WORKGROUP : 1];

uint weight_index(uint plane, uint k, uint n) {
  if (LAYOUT == BY_ROW) return (plane * DEPTH + k) * WIDTH + n;
  if (LAYOUT == BY_COLUMN_ORDER) return (plane * WIDTH + n) * DEPTH + k;
  const uint panel = plane * GROUP_PANELS + n / 16;
  if (LAYOUT == PANELS) return (panel * PANEL_DEPTH + k) * 16 + n % 16;
  return (panel * PANEL_DEPTH + k - k % 4) * 16 + n % 16 * 4 + k % 4;
}

const bool VECTORS_GO_DOWN = LAYOUT == PANELS_IN_RUNS || LAYOUT == BY_COLUMN_ORDER;

// Four columns' weights at one depth. None is read past the column `last`.
vec4 weight_row(uint plane, uint k, uint n, uint last) {
  if (LANES(FORM_B) == VECTOR && !VECTORS_GO_DOWN) return load4(FORM_B, B, weight_index(plane, k, n));
  vec4 row;
  [[unroll]] for (uint lane = 0; lane < 4; ++lane) {
    row[lane] = load(FORM_B, B, weight_index(plane, k, min(n + lane, last)));
  }
  return row;
}

mat4 weight_block(uint plane, uint k, uint n, uint last) {
  const bool goes_down = LANES(FORM_B) == VECTOR && VECTORS_GO_DOWN;
  mat4 block;
  [[unroll]] for (uint i = 0; i < 4; ++i) {
    if (goes_down) {
      block[i] = load4(FORM_B, B, weight_index(plane, k, min(n + i, last)));
    } else {
      block[i] = weight_row(plane, k + i, n, last);
    }
  }
  return goes_down ? transpose(block) : block;
}

#ifdef DOT_PRODUCTS
// OpSUDot, on words of four packed bytes.
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019], id = 4452)
int packed_dot(int signed_bytes, uint unsigned_bytes, spirv_literal int format);
int byte_dot(uint weights, uint inputs) { return packed_dot(int(weights), inputs, 0); }
#else
int byte_dot(uint weights, uint inputs) {
  const ivec4 products = (ivec4(weights) << ivec4(24, 16, 8, 0) >> 24) * ivec4(bytes_in(inputs));
  return products.x + products.y + products.z + products.w;
}
#endif

void main() {
  if (is_spare_workgroup()) return;
  const uint tile = gl_LocalInvocationID.x % TILES, member = gl_LocalInvocationID.x / TILES;
  const uint block_row = workgroup() / BLOCKS.y, plane = block_row / BLOCKS.z;
  const uint first_column = (workgroup() % BLOCKS.y * BLOCKS.x + tile % BLOCKS.x) * 4 * VECTORS;
  const uint first_row = (block_row % BLOCKS.z * (TILES / BLOCKS.x) + tile / BLOCKS.x) * ROWS;
  if (SPLIT == 1 && (first_column >= WIDTH || first_row >= PLANE_ROWS)) return;

  const bool is_batched = LAYOUT == BY_ROW || LAYOUT == BY_COLUMN_ORDER;
  const uint group = plane % GROUPS, part = plane / GROUPS;
  const uint weight_plane = is_batched ? broadcast_index(FORM_B, B, part) : group;
  const ivec2 phase = ivec2(part / uint(STRIDES.y), part % uint(STRIDES.y));

  // For each row: its input's first pixel or its image's, its window's corner, and its output.
  uint starts[ROWS];
  ivec2 corners[ROWS];
  int outputs[ROWS];
  [[unroll]] for (uint r = 0; r < ROWS; ++r) {
    const uint row = min(first_row + r, PLANE_ROWS - 1);
    bool is_stored = first_row + r < PLANE_ROWS;
    if (KIND == DENSE) {
      starts[r] = broadcast_index(FORM_A, A, part) * PLANE_ROWS + row;
      outputs[r] = int(part * PLANE_ROWS + row);
    } else {
      const uint line = row / uint(PLANE_SIZE.y), image = line / uint(PLANE_SIZE.x);
      const ivec2 position = ivec2(line % uint(PLANE_SIZE.x), row % uint(PLANE_SIZE.y));
      const ivec2 pixel = KIND == CONV ? position : position * STRIDES + phase;
      starts[r] = image * uint(INPUT_SIZE.x * INPUT_SIZE.y);
      corners[r] = KIND == CONV ? position * STRIDES - PADDING : position;
      outputs[r] = (int(image) * OUTPUT_SIZE.x + pixel.x) * OUTPUT_SIZE.y + pixel.y;
      is_stored = is_stored && all(lessThan(pixel, OUTPUT_SIZE));
    }
    if (!is_stored) outputs[r] = -1;
  }

  SUM sums[ROWS * VECTORS];
  [[unroll]] for (uint i = 0; i < ROWS * VECTORS; ++i) sums[i] = SUM(0);
#ifdef INTEGERS
  int input_sums[ROWS];
  [[unroll]] for (uint r = 0; r < ROWS; ++r) input_sums[r] = 0;
  const uint padding = input_zero_point() * (IS_DEEP ? 0x01010101u : 1u);
#endif
  const ivec2 taps = KIND == DENSE ? ivec2(1) : KERNEL;
  for (int ky = 0; ky < taps.x; ++ky) {
    for (int kx = 0; kx < taps.y; ++kx) {
      ivec2 shift = ivec2(ky, kx) * DILATIONS;
      uint first_k = uint(ky * taps.y + kx) * DEPTH, first_n = 0;
      if (KIND == TRANSPOSED_CONV) {
        // A tile's pixels have one phase, so the same taps reach them all.
        const ivec2 distance = phase + PADDING - shift;
        shift = sign(distance) * (abs(distance) / STRIDES);
        if (shift * STRIDES != distance) continue;
        first_k = uint(ky) * DEPTH, first_n = uint(kx) * WIDTH;
      }
      uint sources[ROWS];
      bool is_inside[ROWS];
      [[unroll]] for (uint r = 0; r < ROWS; ++r) {
        uint pixel = starts[r];
        is_inside[r] = true;
        if (KIND != DENSE) {
          const uvec2 at = uvec2(corners[r] + shift);
          is_inside[r] = all(lessThan(at, uvec2(INPUT_SIZE)));
          pixel += is_inside[r] ? at.x * uint(INPUT_SIZE.y) + at.y : 0u;
        }
        sources[r] = (pixel * GROUPS + group) * DEPTH;
      }
      const uint step = IS_DEEP ? 4 : 1, last = first_n + WIDTH - 1;
      for (uint k = member * step; k < DEPTH; k += SPLIT * step) {
#ifdef INTEGERS
        // A word holds four depths. A lone input is shifted to face its weight.
        uint x[ROWS];
        [[unroll]] for (uint r = 0; r < ROWS; ++r) {
          x[r] = is_inside[r] ? raw_element(FORM_A, A, (sources[r] + k) / step, step).x : padding;
          x[r] <<= IS_DEEP ? 0 : (first_k + k) % 4 * 8;
          if (HAS_WEIGHT_ZERO_POINTS) input_sums[r] += byte_dot(0x01010101u, x[r]);
        }
        [[unroll]] for (uint v = 0; v < VECTORS; ++v) {
          const uint n = min(first_column + 4 * v, (WIDTH - 1) & ~3u);
          const uvec4 words = raw_element(FORM_B, B, weight_index(group, first_k + k, n) / 16, 16);
          [[unroll]] for (uint r = 0; r < ROWS; ++r) {
            [[unroll]] for (uint i = 0; i < 4; ++i) sums[r * VECTORS + v][i] += byte_dot(words[i], x[r]);
          }
        }
#else
        vec4 x[ROWS];
        [[unroll]] for (uint r = 0; r < ROWS; ++r) {
          x[r] = mix(vec4(0), load4(FORM_A, A, sources[r] + k), bvec4(is_inside[r]));
        }
        [[unroll]] for (uint v = 0; v < VECTORS; ++v) {
          const uint n = first_n + min(first_column + 4 * v, (WIDTH - 1) & ~3u);
          if (IS_DEEP) {
            const mat4 block = weight_block(weight_plane, first_k + k, n, last);
            [[unroll]] for (uint r = 0; r < ROWS; ++r) {
              [[unroll]] for (uint i = 0; i < 4; ++i) sums[r * VECTORS + v] += block[i] * x[r][i];
            }
          } else {
            const vec4 row = weight_row(weight_plane, first_k + k, n, last);
            [[unroll]] for (uint r = 0; r < ROWS; ++r) sums[r * VECTORS + v] += row * x[r].x;
          }
        }
#endif
      }
    }
  }

  if (SPLIT > 1) {
    partial_sums[gl_LocalInvocationID.x] = sums[0];
    barrier();
    if (member != 0) return;
    for (uint other = 1; other < SPLIT; ++other) sums[0] += partial_sums[other * TILES + tile];
  }
  [[unroll]] for (uint i = 0; i < ROWS * VECTORS; ++i) {
    const uint n = first_column + 4 * (i % VECTORS), column = group * WIDTH + n;
    if (outputs[i / VECTORS] < 0 || n >= WIDTH) continue;
    const uint index = uint(outputs[i / VECTORS]) * GROUPS * WIDTH + column;
#ifdef INTEGERS
    requantize(sums[i], ivec4(input_sums[i / VECTORS]), index, column, WIDTH - n);
#else
    vec4 result = sums[i];
    if (HAS_SCALES) result *= uintBitsToFloat(read_operand(FORM_C, C, index, column).low);
    store4(index, epilogue(result, index, column), WIDTH - n);
#endif
  }
}
