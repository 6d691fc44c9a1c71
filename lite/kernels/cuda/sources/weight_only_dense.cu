// A thread makes one channel's sums for a few rows, so it dequantizes each weight once for them
// all. Follows an epilogue, and the constants kBits, kHasZeroPoints and kRows.

struct WeightOnlyArgs {
  float* y;
  const float* x;
  const u32* weights;
  int rows, channels, depth, block, blocks;
  Program epilogue;
};

KERNEL(weight_only_dense, WeightOnlyArgs) {
  const int channel = thread_index() % args.channels, top = thread_index() / args.channels * kRows;
  if (top >= args.rows) return;
  const int lines = 1 + kHasZeroPoints + args.block * kBits / 32;
  const u32* words = args.weights + channel / 16 * args.blocks * lines * 16 + channel % 16;
  float sums[kRows] = {};
  for (int first = 0; first < args.depth; first += args.block, words += lines * 16) {
    const float scale = __int_as_float(words[0]);
    const float zero = kHasZeroPoints ? __int_as_float(words[16]) : 1 << (kBits - 1);
    float parts[kRows] = {};
    for (int k = 0; k < args.block && first + k < args.depth; ++k) {
      const u32 word = words[(1 + kHasZeroPoints + k * kBits / 32) * 16];
      const float weight = (float(word >> k * kBits % 32 & ((1 << kBits) - 1)) - zero) * scale;
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        if (top + i < args.rows) parts[i] += args.x[(top + i) * args.depth + first + k] * weight;
      }
    }
#pragma unroll
    for (int i = 0; i < kRows; ++i) sums[i] += parts[i];
  }
#pragma unroll
  for (int i = 0; i < kRows; ++i) {
    const int index = (top + i) * args.channels + channel;
    if (top + i < args.rows) args.y[index] = evaluate(args.epilogue, index, channel, sums[i]);
  }
}
