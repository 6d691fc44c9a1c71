// The arguments of a kernel that slides a window over each channel by itself.
#define CHANNELS uint(arguments.sizes[0].x)
#define INVOCATIONS uint(arguments.sizes[0].y)
#define INPUT_SIZE arguments.sizes[1].xy
#define OUTPUT_SIZE arguments.sizes[1].zw
#define KERNEL arguments.sizes[2].zw
#define STRIDES arguments.sizes[3].xy
#define DILATIONS arguments.sizes[3].zw
#define PADDING arguments.sizes[4].xy

// An invocation's four channels of a few pixels in a row. Neighbours take the next channels.
struct Tile {
  uint image, channel, index;  // `index` is the first output's.
  ivec2 pixel;
};

Tile own_tile(uint width) {
  const uint vectors = (CHANNELS + 3) / 4, across = (uint(OUTPUT_SIZE.y) + width - 1) / width;
  const uint place = invocation() / vectors, line = place / across;
  const uint column = place % across * width, channel = invocation() % vectors * 4;
  return Tile(line / uint(OUTPUT_SIZE.x), channel,
              (line * uint(OUTPUT_SIZE.y) + column) * CHANNELS + channel,
              ivec2(line % uint(OUTPUT_SIZE.x), column));
}

bool is_inside(ivec2 pixel) { return all(lessThan(uvec2(pixel), uvec2(INPUT_SIZE))); }

vec4 pixel_or(Tile tile, ivec2 pixel, float padding) {
  if (!is_inside(pixel)) return vec4(padding);
  const uint line = tile.image * uint(INPUT_SIZE.x) + uint(pixel.x);
  return load4(FORM_A, A, (line * uint(INPUT_SIZE.y) + uint(pixel.y)) * CHANNELS + tile.channel);
}
