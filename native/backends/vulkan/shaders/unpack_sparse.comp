#version 450
// Writes sparse weights as panels. An invocation fills one channel's part of one block.
#include "operands.glsl"

const uint STRIP = 64, BLOCK = 128;
#define DEPTH uint(arguments.sizes[0].x)
#define CHANNELS uint(arguments.sizes[0].y)
#define BLOCKS uint(arguments.sizes[0].z)
#define STEPS uint(arguments.sizes[0].w)

// A, B and C are the values, the places and the pairs.
void main() {
  const uint sides = CHANNELS + CHANNELS % 2, block = invocation() / sides, side = invocation() % 2;
  if (is_spare_workgroup() || block >= BLOCKS) return;
  const uint first = raw_element(FORM_C, C, invocation() - side, 4).x;
  const uint word = raw_element(FORM_C, C, invocation() - side + 1, 4).x, count = word >> 16 & 255u;
  const uint channel = invocation() % sides / STRIP * STRIP + (word >> 8 * side & 255u);
  if (channel >= CHANNELS || first > STEPS || count > STEPS - first) return;
  const uint height = min(BLOCK, DEPTH - block * BLOCK);
  const uint top = arguments.launch.y + (channel / 16 * DEPTH + block * BLOCK) * 16 + channel % 16;
  for (uint k = 0; k < height; ++k) words0[top + 16 * k] = 0;
  for (uint at = 2 * first + side; at < 2 * (first + count); at += 2) {
    const uint k = raw_element(FORM_B, B, at, 1).x;
    if (k < height) words0[top + 16 * k] = raw_element(FORM_A, A, at, 4).x;
  }
}
