// Runs an element-wise program on four neighbouring elements. program.cc is the other end.
//
// Each step is a specialization constant, so the driver folds all this into the program's own few
// instructions. It must first read through the rest, so a short program has a shorter shader.
#include "functions.glsl"

layout(constant_id = 41) const uint OPERAND_COUNT = 0;
layout(constant_id = 42) const uint STEP_COUNT = 0;
#define STEP(number) layout(constant_id = 43 + number) const uint STEP_##number = 0
STEP(0); STEP(1); STEP(2); STEP(3); STEP(4); STEP(5);
#ifdef LONG_PROGRAM
STEP(6); STEP(7); STEP(8); STEP(9); STEP(10); STEP(11); STEP(12); STEP(13); STEP(14);
STEP(15); STEP(16); STEP(17); STEP(18); STEP(19); STEP(20); STEP(21); STEP(22); STEP(23);
STEP(24); STEP(25); STEP(26); STEP(27); STEP(28); STEP(29); STEP(30); STEP(31);
#endif

// The bits of four floats, or the two halves of four integers of any type.
struct Value {
  uvec4 low, high;
};
Value values[48];  // The operands, and from 16 the steps.

Value of_floats(vec4 x) { return Value(floatBitsToUint(x), uvec4(0)); }
Value of_flags(bvec4 flags) { return Value(uvec4(flags), uvec4(0)); }
Value choose(bvec4 flags, Value a, Value b) {
  return Value(mix(b.low, a.low, flags), mix(b.high, a.high, flags));
}
bvec4 is_set(Value x) { return notEqual(x.low | x.high, uvec4(0)); }

Value wrapped(Value x, uint dtype) {
  if (dtype == LITE_INT64) return x;
  if (dtype == LITE_BOOL) return of_flags(is_set(x));
  if (dtype == LITE_UINT8) return Value(x.low & 255u, uvec4(0));
  const ivec4 low = dtype == LITE_INT8 ? ivec4(x.low) << 24 >> 24 : ivec4(x.low);
  return Value(uvec4(low), uvec4(low >> 31));
}

Value sum(Value a, Value b) {
  const uvec4 low = a.low + b.low;
  return Value(low, a.high + b.high + uvec4(lessThan(low, a.low)));
}

Value negated(Value x) { return sum(Value(~x.low, ~x.high), Value(uvec4(1), uvec4(0))); }
bvec4 is_negative(Value x) { return lessThan(ivec4(x.high), ivec4(0)); }
bvec4 is_less(Value a, Value b) {
  return mix(lessThan(ivec4(a.high), ivec4(b.high)), lessThan(a.low, b.low), equal(a.high, b.high));
}

// Bits that are shifted out leave a trace in the last one, so that the result is rounded once.
vec4 as_floats(Value x) {
  const Value size = choose(is_negative(x), negated(x), x);
  const uvec4 shift = uvec4(findMSB(size.high) + 1), half_shift = shift / 2;
  const uvec4 kept = size.low >> half_shift >> (shift - half_shift);
  const uvec4 trace = uvec4(notEqual(kept << half_shift << (shift - half_shift), size.low));
  const vec4 top = vec4(size.high << ((32u - shift) & 31u) | kept | trace);
  return mix(top, -top, is_negative(x)) * uintBitsToFloat((127u + shift) << 23);
}

Value integer_step(uint fn, Value a, Value b, Value c) {
  Value product;
  switch (fn) {
    case LITE_FN_NEG: return negated(a);
    case LITE_FN_ABS: return choose(is_negative(a), negated(a), a);
    case LITE_FN_NOT: return of_flags(not(is_set(a)));
    case LITE_FN_ADD: return sum(a, b);
    case LITE_FN_SUB: return sum(a, negated(b));
    case LITE_FN_MUL:
      umulExtended(a.low, b.low, product.high, product.low);
      return Value(product.low, product.high + a.low * b.high + a.high * b.low);
    case LITE_FN_MIN: return choose(is_less(a, b), a, b);
    case LITE_FN_MAX: return choose(is_less(a, b), b, a);
    case LITE_FN_EQUAL: return of_flags(not(is_set(Value(a.low ^ b.low, a.high ^ b.high))));
    case LITE_FN_LESS: return of_flags(is_less(a, b));
    case LITE_FN_LESS_EQUAL: return of_flags(not(is_less(b, a)));
    case LITE_FN_AND: case LITE_FN_BIT_AND: return Value(a.low & b.low, a.high & b.high);
    case LITE_FN_OR: case LITE_FN_BIT_OR: return Value(a.low | b.low, a.high | b.high);
    case LITE_FN_BIT_XOR: return Value(a.low ^ b.low, a.high ^ b.high);
    case LITE_FN_CLIP:
      a = choose(is_less(a, b), b, a);
      return choose(is_less(c, a), c, a);
  }
  return a;
}

// `precise` keeps a product from merging with the next step's sum, as in the reference.
vec4 float_step(uint fn, vec4 a, vec4 b, vec4 c) {
  precise vec4 result = a;
  switch (fn) {
    case LITE_FN_NEG: result = -a; break;
    case LITE_FN_ADD: result = a + b; break;
    case LITE_FN_SUB: result = a - b; break;
    case LITE_FN_MUL: result = a * b; break;
    case LITE_FN_DIV: result = a / b; break;
    case LITE_FN_PRELU: result = mix(a, a * b, lessThan(a, vec4(0))); break;
    case LITE_FN_DEQUANTIZE: result = (a - c) * b; break;
    case LITE_FN_ABS: return abs(a);
    case LITE_FN_SIGN: return keeping_nan(sign(a), a);
    case LITE_FN_FLOOR: return floor(a);
    case LITE_FN_CEIL: return ceil(a);
    case LITE_FN_ROUND: return roundEven(a);
    case LITE_FN_SQRT: return mix(sqrt(a), vec4(NAN), lessThan(a, vec4(0)));
    case LITE_FN_EXP: return keeping_nan(exp(a), a);
    case LITE_FN_LOG: return logarithm(a);
    case LITE_FN_LOG1P: return log_of_one_plus(a);
    case LITE_FN_EXPM1: return keeping_nan(exp_less_one(a), a);
    case LITE_FN_TANH: return hyperbolic_tangent(a);
    case LITE_FN_ERF: return error_function(a);
    case LITE_FN_SIGMOID: return sigmoid(a);
    case LITE_FN_SOFTPLUS: return keeping_nan(max(a, 0.0) + log_of_one_plus(exp(-abs(a))), a);
    case LITE_FN_SILU: return a * sigmoid(a);
    case LITE_FN_HARD_SWISH: return a * clamp(a * (1.0 / 6) + 0.5, 0.0, 1.0);
    case LITE_FN_GELU: return gelu(a);
    case LITE_FN_GELU_TANH: return a * sigmoid(a * (a * a * 0.0713548163 + 1.59576912));
    case LITE_FN_MIN: return smaller(a, b);
    case LITE_FN_MAX: return larger(a, b);
    case LITE_FN_CLIP: return clip(a, b, c);
  }
  return result;
}

// A step holds its function, three arguments, the first one's type and its own.
Value run_step(uint step) {
  const uint fn = step & 63u, from = step >> 24 & 15u, to = step >> 28;
  const Value a = values[step >> 6 & 63u], b = values[step >> 12 & 63u];
  const Value c = values[step >> 18 & 63u];
  if (fn == LITE_FN_WHERE) return choose(is_set(a), b, c);
  if (from != LITE_FLOAT32 && to != LITE_FLOAT32) return wrapped(integer_step(fn, a, b, c), to);
  const vec4 x = from == LITE_FLOAT32 ? uintBitsToFloat(a.low) : as_floats(a);
  const vec4 y = uintBitsToFloat(b.low);
  if (to == LITE_FLOAT32) return of_floats(float_step(fn, x, y, uintBitsToFloat(c.low)));
#ifdef REPORTS_FAULTS
  if (fn == LITE_FN_QUANTIZE) {
    // An infinite scale is a fault too, but not 0 / 0: a pruned channel may have a scale of 0.
    const bvec4 is_unbounded = greaterThanEqual(b.low << 1, uvec4(0xFF000000u));
    if (any(either(is_nan(x), is_unbounded))) report_fault(uvec2(0));
    return Value(saturate_bytes(roundEven(x / y) + uintBitsToFloat(c.low)), uvec4(0));
  }
#endif
  if (fn == LITE_FN_CAST) return Value(min(a.low << 1, 1u), uvec4(0));
  bvec4 holds = lessThanEqual(x, y);
  if (fn == LITE_FN_EQUAL) holds = equal(x, y);
  if (fn == LITE_FN_LESS) holds = lessThan(x, y);
  return Value(uvec4(holds) & uvec4(not(either(is_nan(x), is_nan(y)))), uvec4(0));
}

// An operand's elements for four neighbours from `index`, which is in `column` of the last axis.
Value read_operand(uint form, uint operand, uint index, uint column) {
  const uint dtype = DTYPE(form);
  uint first = INDEXING(form) == BY_COLUMN ? column : index;
  if (INDEXING(form) == BY_RUNS) first = broadcast_index(form, operand, index);
  if (LANES(form) == VECTOR) {
    const uint at = (arguments.operands[operand].head.x + first) / 4;
    if (dtype == LITE_FLOAT16) return of_floats(load4(form, operand, first));
    if (dtype == LITE_FLOAT32) return Value(four_in(SLOT(form), at), uvec4(0));
    const uvec4 low = dtype == LITE_INT32 ? four_in(SLOT(form), at) : bytes_in(word_in(SLOT(form), at));
    return wrapped(Value(low, uvec4(0)), dtype);
  }
  Value result;
  [[unroll]] for (uint lane = 0; lane < 4; ++lane) {
    uint own = first;
    if (LANES(form) == SEPARATE) own = broadcast_index(form, operand, index + lane);
    const uvec4 bits = raw_element(form, operand, own, bytes_of(dtype));
    result.low[lane] = dtype == LITE_FLOAT16 ? floatBitsToUint(unpackHalf2x16(bits.x).x) : bits.x;
    result.high[lane] = bits.y;
  }
  return dtype == LITE_FLOAT32 || dtype == LITE_FLOAT16 ? result : wrapped(result, dtype);
}

#define READ(n) if (n < OPERAND_COUNT) values[n] = read_operand(FORM_##n, n, index, column)
#define RUN(n) if (n < STEP_COUNT) last = values[16 + n] = run_step(STEP_##n)

Value run_program(Value first, uint index, uint column) {
  Value last = values[0] = first;
  READ(1); READ(2); READ(3); READ(4); READ(5);
#ifdef LONG_PROGRAM
  READ(6); READ(7); READ(8); READ(9); READ(10); READ(11); READ(12); READ(13); READ(14); READ(15);
#endif
  RUN(0); RUN(1); RUN(2); RUN(3); RUN(4); RUN(5);
#ifdef LONG_PROGRAM
  RUN(6); RUN(7); RUN(8); RUN(9); RUN(10); RUN(11); RUN(12); RUN(13); RUN(14);
  RUN(15); RUN(16); RUN(17); RUN(18); RUN(19); RUN(20); RUN(21); RUN(22); RUN(23);
  RUN(24); RUN(25); RUN(26); RUN(27); RUN(28); RUN(29); RUN(30); RUN(31);
#endif
  return last;
}

vec4 epilogue(vec4 result, uint index, uint column) {
  return uintBitsToFloat(run_program(of_floats(result), index, column).low);
}
