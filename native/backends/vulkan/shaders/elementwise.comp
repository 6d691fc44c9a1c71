#version 450
// Each invocation makes four neighbouring elements, so it owns whole words even of bytes.
#include "operands.glsl"
#include "program.glsl"

void main() {
  const uint index = 4 * invocation(), last = arguments.launch.z;
  if (is_spare_workgroup() || index > last) return;
  const uint column = index % uint(arguments.sizes[0].x), count = last + 1 - index;
  const Value x = run_program(read_operand(FORM_0, 0, index, column), index, column);
  const uint bytes = bytes_of(DTYPE(FORM_OUTPUT)), at = arguments.launch.y + index;
  if (bytes == 4) {
    store4(index, x.low, count);
  } else if (bytes == 1) {
    words0[at / 4] = word_of(x.low);
  } else {
    [[unroll]] for (uint lane = 0; lane < 4; ++lane) {
      if (lane >= count) continue;
      words0[2 * (at + lane)] = x.low[lane];
      words0[2 * (at + lane) + 1] = x.high[lane];
    }
  }
}
