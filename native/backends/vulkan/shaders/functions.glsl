// Functions of floats. Vulkan leaves its own too loose, or undefined at the edges of their domains.

vec4 with_sign_of(vec4 size, vec4 x) {
  return uintBitsToFloat(floatBitsToUint(size) & 0x7FFFFFFFu | floatBitsToUint(x) & 0x80000000u);
}

vec4 keeping_nan(vec4 result, vec4 x) { return mix(result, x, is_nan(x)); }

// A NaN passes through, and is no bound.
vec4 clip(vec4 x, vec4 low, vec4 high) {
  precise vec4 raised = mix(x, low, lessThan(x, low));
  precise vec4 result = mix(raised, high, greaterThan(raised, high));
  return keeping_nan(result, x);
}

vec4 exp_less_one(vec4 x) {
  vec4 series = vec4(1.0 / 5040);
  series = ((series * x + 1.0 / 720) * x + 1.0 / 120) * x + 1.0 / 24;
  series = x + x * x * ((series * x + 1.0 / 6) * x + 0.5);
  return mix(exp(x) - 1, series, lessThan(abs(x), vec4(0.35)));
}

// x is m 2^n with m near 1, and log(m) is 2 atanh((m - 1) / (m + 1)), whose series is short.
vec4 logarithm(vec4 x) {
  const uvec4 size = floatBitsToUint(x) & 0x7FFFFFFFu;
  const bvec4 is_denormal = lessThan(size, uvec4(0x00800000u));
  const ivec4 bits = floatBitsToInt(mix(x, vec4(size), is_denormal));
  const ivec4 n = (bits - 0x3F3504F3) >> 23;
  const vec4 m = intBitsToFloat(bits - (n << 23)), ratio = (m - 1) / (m + 1), s = ratio * ratio;
  const vec4 series = (((s * (2.0 / 9) + 2.0 / 7) * s + 2.0 / 5) * s + 2.0 / 3) * s + 2;
  vec4 result = (vec4(n) - 149 * vec4(is_denormal)) * 0.69314718056 + ratio * series;
  result = mix(result, x, greaterThanEqual(size, uvec4(0x7F800000u)));
  result = mix(result, vec4(NAN), lessThan(floatBitsToInt(x), ivec4(0)));
  return mix(result, vec4(-INFINITY), equal(size, uvec4(0)));
}

// The quotient makes up for the rounding of 1 + x.
vec4 log_of_one_plus(vec4 x) {
  precise vec4 sum = 1 + x;
  precise vec4 kept = sum - 1;
  const vec4 ratio = mix(x / kept, vec4(1), greaterThan(x, vec4(1e7)));
  return mix(logarithm(sum) * ratio, x, equal(kept, vec4(0)));
}

vec4 sigmoid(vec4 x) {
  const vec4 small = exp(-abs(x));
  return keeping_nan(mix(vec4(1), small, lessThan(x, vec4(0))) / (1 + small), x);
}

vec4 hyperbolic_tangent(vec4 x) {
  const vec4 less_one = exp_less_one(-2 * abs(x));
  return keeping_nan(with_sign_of(less_one / (less_one + 2), x), x);
}

// log(erfc(z)) for z >= 0, by the polynomial of the host's microkernels.
vec4 log_erfc(vec4 z) {
  const vec4 near = min(z, 4.0);
  vec4 slope = (near * -4.06495567e-05 + 0.000380631014) * near - 0.00125085528;
  slope = ((slope * near - 0.000206749031) * near + 0.0193223131) * near - 0.102814572;
  slope = (slope * near - 0.63661648) * near - 1.12837921;
  return z * (slope - max(z - 4, 0.0));
}

vec4 error_function(vec4 x) {
  return keeping_nan(with_sign_of(exp_less_one(log_erfc(abs(x))), x), x);
}

vec4 gelu(vec4 x) {
  const vec4 tail = 0.5 * exp(log_erfc(abs(x) * 0.70710678119));
  return x * mix(1 - tail, tail, lessThan(x, vec4(0)));
}
