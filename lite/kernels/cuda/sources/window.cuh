// A sliding window over a channels-last image. A signal is an image of one row.

struct WindowAxis {
  int input, stride, dilation, pad;
  Divisor kernel, output;
};

INLINE bool is_inside(int position, const WindowAxis& axis) {
  return unsigned(position) < unsigned(axis.input);
}

// The image of an output pixel, and the input position of its first tap.
struct Corner {
  int image, top, left;
};

INLINE Corner corner_of(int pixel, const WindowAxis& rows, const WindowAxis& columns) {
  const Split x = split(pixel, columns.output), y = split(x.quotient, rows.output);
  return {y.quotient, y.remainder * rows.stride - rows.pad,
          x.remainder * columns.stride - columns.pad};
}

INLINE int pixel_at(int image, int y, int x, const WindowAxis& rows, const WindowAxis& columns) {
  return (image * rows.input + y) * columns.input + x;
}
