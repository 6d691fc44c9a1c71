// Fills the output with units of UNIT bytes, which the shader's `fetch` finds.
layout(constant_id = 0) const uint UNIT = 4;

#define UNITS uint(arguments.sizes[0].x)
// A dispatch fills COLUMNS units of each row of the output, from FIRST_COLUMN.
#define COLUMNS uint(arguments.sizes[0].y)
#define FIRST_COLUMN uint(arguments.sizes[0].z)
#define ROW uint(arguments.sizes[0].w)

uvec4 fetch(uint index);

void main() {
  // An invocation owns a whole word, since it cannot write less.
  const uint count = UNIT < 4 ? 4 / UNIT : 1, first = invocation() * count;
  if (is_spare_workgroup() || first >= UNITS) return;
  uvec4 bits = uvec4(0);
  [[unroll]] for (uint i = 0; i < count; ++i) bits |= fetch(min(first + i, UNITS - 1)) << (8 * UNIT * i);
  uint at = arguments.launch.y + first;
  if (COLUMNS != ROW) at += first / COLUMNS * (ROW - COLUMNS) + FIRST_COLUMN;
  if (UNIT == 16) {
    fours0[at] = bits;
  } else {
    words0[at * UNIT / 4] = bits.x;
    if (UNIT == 8) words0[at * 2 + 1] = bits.y;
  }
}
