// Turns a quantized layer's integer sums into its output. requantize.cc is the other end.
layout(constant_id = 14) const bool HAS_ADDEND = false;
layout(constant_id = 15) const bool HAS_WEIGHT_ZERO_POINTS = false;

#define OWN(name) read_operand(FORM_##name, name, index, column).low

// What the input's padding holds.
uint input_zero_point() {
  const uint index = 0, column = 0;
  return saturate_bytes(uintBitsToFloat(OWN(ZERO_POINT))).x;
}

// `sums` are of each input times its weight, and `input_sums` of the inputs alone.
void requantize(ivec4 sums, ivec4 input_sums, uint index, uint column, uint count) {
  sums -= int(input_zero_point()) * ivec4(OWN(WEIGHT_SUMS));
  if (HAS_WEIGHT_ZERO_POINTS) sums -= input_sums * ivec4(OWN(WEIGHT_ZERO_POINTS));
  vec4 result = vec4(sums) * uintBitsToFloat(OWN(C));
  if (HAS_ADDEND) result += vec4(OWN(ADDEND)) * uintBitsToFloat(OWN(ADDEND_SCALES));
  result = epilogue(result, index, column);
  if (DTYPE(FORM_OUTPUT) == LITE_FLOAT32) {
    store4(index, result, count);
    return;
  }
  if (any(mix(bvec4(false), is_nan(result), lessThan(uvec4(0, 1, 2, 3), uvec4(count))))) {
    report_fault(uvec2(0));
  }
  store_bytes(index, saturate_bytes(result), count);
}
