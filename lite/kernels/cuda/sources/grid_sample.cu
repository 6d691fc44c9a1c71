// A thread takes four channels of one point.

struct GridSampleArgs {
  float* y;
  const float* x;
  const float* rows;
  const float* columns;
  int count, height, width, channels;
  Divisor points, quads;
};

KERNEL(grid_sample, GridSampleArgs) {
  const int i = blockIdx.x * kThreads + threadIdx.x;
  if (i >= args.count) return;
  const Split quad = split(i, args.quads);
  const int point = quad.quotient, channel = 4 * quad.remainder, channels = args.channels - channel;
  const int image = split(point, args.points).quotient;
  const float top = floorf(args.rows[point]), left = floorf(args.columns[point]);
  const float down = args.rows[point] - top, across = args.columns[point] - left;
  float4 sum = zero_quad();
#pragma unroll
  for (int corner = 0; corner < 4; ++corner) {
    const float row = top + corner / 2, column = left + corner % 2;
    const float weight = (corner / 2 ? down : 1 - down) * (corner % 2 ? across : 1 - across);
    float4 pixel = zero_quad();
    if (row >= 0 && row < args.height && column >= 0 && column < args.width) {
      const int at = (image * args.height + int(row)) * args.width + int(column);
      pixel = load_quad(args.x + at * args.channels + channel, channels);
    }
    sum.x += pixel.x * weight, sum.y += pixel.y * weight;
    sum.z += pixel.z * weight, sum.w += pixel.w * weight;
  }
  store_quad(args.y + point * args.channels + channel, sum, channels);
}
