// Batches of matrices. Follows a generated `kTransposeB`.

struct Operands {
  const float* a;
  const float* b;
  Walk a_batches, b_batches;
};

struct Problem {
  static constexpr bool kTransposedB = kTransposeB;
  const Sizes& sizes;
  const float *a, *b;
  const int batch;

  INLINE Problem(const Operands& of, const Sizes& sizes, int batch)
      : sizes(sizes),
        a(of.a + offset_of(batch, of.a_batches)),
        b(of.b + offset_of(batch, of.b_batches)),
        batch(batch) {}
  INLINE const float* row(int m) const { return a + m * sizes.depth; }
  INLINE float4 load_a(const float* row, int k) const {
    return load_quad(row + k, sizes.depth - k);
  }
  INLINE float4 load_b(int k, int n) const {
    return kTransposedB ? load_quad(b + n * sizes.depth + k, sizes.depth - k)
                        : load_quad(b + k * sizes.columns + n, sizes.columns - n);
  }
  INLINE Destination destination(int m) const {
    return {(batch * sizes.rows + m) * sizes.columns, 0};
  }
};
