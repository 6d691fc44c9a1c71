// Where a dispatch's operands lie, and how to read them. dispatch.h is the other end.
//
// Vulkan promises a shader only four storage buffers, and neither 8-bit nor 64-bit types. So the
// operands share three buffers of words, and a specialization constant for each says where it lies
// and what it holds. The driver folds those, which leaves one plain load for each read.
#extension GL_EXT_control_flow_attributes : require

#ifdef SUBGROUPS
#extension GL_KHR_shader_subgroup_arithmetic : require
#endif

#ifdef DOT_PRODUCTS
#extension GL_EXT_spirv_intrinsics : require
#endif
#ifdef INTEGERS
#define REPORTS_FAULTS
#endif

#include "enums.glsl"

const uint WORKGROUP = 64;
layout(local_size_x = 64) in;

// Operands 0 to 15 are a program's, or a list of parts. These are the kernel's own.
const uint A = 16, B = 17, C = 18;
const uint WEIGHT_SUMS = 19, ZERO_POINT = 20, WEIGHT_ZERO_POINTS = 21, ADDEND = 22;
const uint ADDEND_SCALES = 23;

struct Operand {
  uvec4 head;  // Its first element in its buffer, its last index, and a scalar's two words.
  // For each run of axes that it does not broadcast: index / divisor % size * stride.
  uvec4 divisors, sizes, strides;
};

layout(std140, binding = 4) uniform Arguments {
  uvec4 launch;  // The workgroups, and the output's first element and last index.
  ivec4 sizes[16];
  Operand operands[24];
} arguments;

layout(std430, binding = 0) buffer Words0 { uint words0[]; };
layout(std430, binding = 0) writeonly buffer Fours0 { uvec4 fours0[]; };
layout(std430, binding = 1) readonly buffer Words1 { uint words1[]; };
layout(std430, binding = 1) readonly buffer Fours1 { uvec4 fours1[]; };
layout(std430, binding = 2) readonly buffer Words2 { uint words2[]; };
layout(std430, binding = 2) readonly buffer Fours2 { uvec4 fours2[]; };
#ifdef REPORTS_FAULTS
#include "faults.glsl"
#else
layout(std430, binding = 3) readonly buffer Words3 { uint words3[]; };
layout(std430, binding = 3) readonly buffer Fours3 { uvec4 fours3[]; };
#endif

#define FORM(number) layout(constant_id = 16 + number) const uint FORM_##number = 0
FORM(0); FORM(1); FORM(2); FORM(3); FORM(4); FORM(5); FORM(6); FORM(7);
FORM(8); FORM(9); FORM(10); FORM(11); FORM(12); FORM(13); FORM(14); FORM(15);
layout(constant_id = 32) const uint FORM_A = 0;
layout(constant_id = 33) const uint FORM_B = 0;
layout(constant_id = 34) const uint FORM_C = 0;
layout(constant_id = 35) const uint FORM_WEIGHT_SUMS = 0;
layout(constant_id = 36) const uint FORM_ZERO_POINT = 0;
layout(constant_id = 37) const uint FORM_WEIGHT_ZERO_POINTS = 0;
layout(constant_id = 38) const uint FORM_ADDEND = 0;
layout(constant_id = 39) const uint FORM_ADDEND_SCALES = 0;
layout(constant_id = 40) const uint FORM_OUTPUT = 0;

// The fields of a form. Slot 0 stands for a scalar that lies in the arguments.
#define SLOT(form) ((form) & 3u)
#define DTYPE(form) ((form) >> 2 & 15u)
#define LANES(form) ((form) >> 6 & 3u)
#define RUNS(form) ((form) >> 8 & 7u)
#define INDEXING(form) ((form) >> 11 & 3u)
// Four neighbours are read one by one, as one aligned vector, or as one element.
const uint SEPARATE = 0, VECTOR = 1, SPLAT = 2;
const uint BY_RUNS = 0, BY_INDEX = 1, BY_COLUMN = 2;

#define NAN uintBitsToFloat(0x7FC00000u)
#define INFINITY uintBitsToFloat(0x7F800000u)

// By its bits, since a driver may take isnan to be false.
bvec4 is_nan(vec4 x) { return greaterThan(floatBitsToUint(x) & 0x7FFFFFFFu, uvec4(0x7F800000u)); }
bvec4 either(bvec4 a, bvec4 b) { return bvec4(uvec4(a) | uvec4(b)); }
vec4 larger(vec4 a, vec4 b) { return mix(max(a, b), vec4(NAN), either(is_nan(a), is_nan(b))); }
vec4 smaller(vec4 a, vec4 b) { return mix(min(a, b), vec4(NAN), either(is_nan(a), is_nan(b))); }

// The grid has a second axis only because the first may end at 65,535.
uint workgroup() { return gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x; }
bool is_spare_workgroup() { return workgroup() >= arguments.launch.x; }
uint invocation() { return workgroup() * WORKGROUP + gl_LocalInvocationID.x; }

uint word_in(uint slot, uint at) {
  if (slot == 1) return words1[at];
#ifndef REPORTS_FAULTS
  if (slot == 3) return words3[at];
#endif
  return words2[at];
}

uvec4 four_in(uint slot, uint at) {
  if (slot == 1) return fours1[at];
#ifndef REPORTS_FAULTS
  if (slot == 3) return fours3[at];
#endif
  return fours2[at];
}

// An element of 1, 2, 4, 8 or 16 bytes, in the low bits.
uvec4 raw_element(uint form, uint operand, uint index, uint bytes) {
  if (SLOT(form) == 0) return uvec4(arguments.operands[operand].head.zw, 0, 0);
  const uint at = arguments.operands[operand].head.x + index, slot = SLOT(form);
  if (bytes == 16) return four_in(slot, at);
  const uint word = word_in(slot, at * bytes / 4);
  if (bytes == 8) return uvec4(word, word_in(slot, at * 2 + 1), 0, 0);
  if (bytes == 4) return uvec4(word, 0, 0, 0);
  return uvec4(bitfieldExtract(word, int(at * bytes % 4 * 8), int(bytes * 8)), 0, 0, 0);
}

uint bytes_of(uint dtype) {
  if (dtype == LITE_INT64) return 8u;
  if (dtype == LITE_FLOAT32 || dtype == LITE_INT32) return 4u;
  return dtype == LITE_FLOAT16 ? 2u : 1u;
}

uvec4 bytes_in(uint word) { return uvec4(word) >> uvec4(0, 8, 16, 24) & 255u; }
uint word_of(uvec4 bytes) {
  const uvec4 placed = (bytes & 255u) << uvec4(0, 8, 16, 24);
  return placed.x | placed.y | placed.z | placed.w;
}

// The nearest uint8, with ties to even. A NaN gives 0.
uvec4 saturate_bytes(vec4 x) {
  return uvec4(roundEven(clamp(mix(x, vec4(0), is_nan(x)), 0.0, 255.0)));
}

// These two read float32, float16, int8 and uint8 as floats.
float load(uint form, uint operand, uint index) {
  const uint bits = raw_element(form, operand, index, bytes_of(DTYPE(form))).x;
  if (DTYPE(form) == LITE_FLOAT16) return unpackHalf2x16(bits).x;
  if (DTYPE(form) == LITE_INT8) return float(bitfieldExtract(int(bits), 0, 8));
  return DTYPE(form) == LITE_UINT8 ? float(bits) : uintBitsToFloat(bits);
}

// Lanes past the operand's end repeat its last element.
vec4 load4(uint form, uint operand, uint index) {
  if (LANES(form) == SPLAT) return vec4(load(form, operand, index));
  if (LANES(form) == SEPARATE) {
    vec4 result;
    [[unroll]] for (uint lane = 0; lane < 4; ++lane) {
      result[lane] = load(form, operand, min(index + lane, arguments.operands[operand].head.y));
    }
    return result;
  }
  const uint at = (arguments.operands[operand].head.x + index) / 4, slot = SLOT(form);
  if (DTYPE(form) == LITE_FLOAT16) {
    return vec4(unpackHalf2x16(word_in(slot, 2 * at)), unpackHalf2x16(word_in(slot, 2 * at + 1)));
  }
  if (DTYPE(form) == LITE_INT8) return vec4(ivec4(word_in(slot, at)) << ivec4(24, 16, 8, 0) >> 24);
  if (DTYPE(form) == LITE_UINT8) return vec4(bytes_in(word_in(slot, at)));
  return uintBitsToFloat(four_in(slot, at));
}

// The element of an operand that is broadcast to this index.
uint broadcast_index(uint form, uint operand, uint index) {
  uint own = 0;
  [[unroll]] for (uint run = 0; run < RUNS(form); ++run) {
    own += index / arguments.operands[operand].divisors[run] %
           arguments.operands[operand].sizes[run] * arguments.operands[operand].strides[run];
  }
  return own;
}

// Writes the first `count` lanes, or all four if there are more.
void store4(uint index, uvec4 bits, uint count) {
  const uint at = arguments.launch.y + index;
  if (LANES(FORM_OUTPUT) == VECTOR) {
    fours0[at / 4] = bits;
    return;
  }
  [[unroll]] for (uint lane = 0; lane < 4; ++lane) {
    if (lane < count) words0[at + lane] = bits[lane];
  }
}

void store4(uint index, vec4 values, uint count) { store4(index, floatBitsToUint(values), count); }

// Bytes that do not fill a word share it with another invocation's, hence the atomics.
void store_bytes(uint index, uvec4 bytes, uint count) {
  const uint at = arguments.launch.y + index;
  if (LANES(FORM_OUTPUT) == VECTOR) {
    words0[at / 4] = word_of(bytes);
    return;
  }
  [[unroll]] for (uint lane = 0; lane < 4; ++lane) {
    if (lane >= count) continue;
    const uint shift = (at + lane) % 4 * 8;
    atomicAnd(words0[(at + lane) / 4], ~(255u << shift));
    atomicOr(words0[(at + lane) / 4], bytes[lane] << shift);
  }
}
