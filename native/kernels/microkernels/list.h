// The name and type of each microkernel. It is included wherever LITE_MICROKERNEL is defined.
// A new one needs a line here, and a definition in namespace lite::LITE_ISA.
// clang-format off
LITE_MICROKERNEL(gemm, void(const Gemm&))
// For one or two columns, which are the whole of `c`'s rows. It has no `epilogue`.
LITE_MICROKERNEL(gemv, void(const Gemm&))
LITE_MICROKERNEL(typed_gemm, void(const TypedGemm&, int dtype))
LITE_MICROKERNEL(sparse_tile, SparseTile())
// Writes some rows as [depth][rows], with both rounded up to whole vectors. It gives true only if
// all their numbers are finite.
LITE_MICROKERNEL(transpose_tile, bool(const float* in, int rows, int depth, float* out))
LITE_MICROKERNEL(sparse_gemm, void(const SparseGemm&))
LITE_MICROKERNEL(depthwise, void(const DepthwiseRow&))
// For a square window with steps of 1, also the next output row, which lies `row_stride` on. There
// is one more of the `rows`. It returns false, and does nothing, where that would be no quicker.
LITE_MICROKERNEL(depthwise_pair, bool(const DepthwiseRow&, int64_t row_stride))
LITE_MICROKERNEL(planar_kernels, PlanarKernels())
LITE_MICROKERNEL(winograd_inputs, void(const TileSource&))
LITE_MICROKERNEL(winograd_outputs, void(const TileTarget&))
// From [depth][16] weights for each tap to as many for each point. A row of five may have a
// `count` of fewer, and then ends in zeros.
LITE_MICROKERNEL(winograd_weights,
    void(Scheme, const float* taps, int64_t tap_stride, int count, int64_t depth, float* points,
         int64_t point_stride))
// The GEMMs at the points of 3x3 tiles, with some panels of weights that are not yet transformed.
LITE_MICROKERNEL(winograd_gemm,
    void(const FilterPanel*, int count, int64_t depth, const Points& in, int64_t tiles,
         const Points& out))
// The float32 form of an element-wise function (a `Fn`), or null.
LITE_MICROKERNEL(step, TileFunction(int fn))
LITE_MICROKERNEL(reduce, void(const Reduction&))
// A reduction of kind `kSum`, in float64.
LITE_MICROKERNEL(long_sum, void(const Reduction&))
LITE_MICROKERNEL(reduce_row, float(ReduceOp, const float* in, int64_t count))
// For each column, the first row that holds a NaN, or else the greatest of `sign` times its numbers.
LITE_MICROKERNEL(find_extremes,
    void(const float* in, int64_t stride, int32_t rows, int64_t columns, float sign, int64_t* out))
// Each row of the output lies between two of the input, as its sample says.
LITE_MICROKERNEL(blend_rows,
    void(const float* in, int64_t in_stride, const Sample*, int64_t rows, int64_t columns,
         float* out))
LITE_MICROKERNEL(sample_points, void(const SampledPoints&))
// Whether its intersection over union with any of some boxes exceeds a limit. Each of their five
// numbers has a plane.
LITE_MICROKERNEL(overlaps_any,
    bool(const Box&, const float* planes, int64_t stride, int64_t count, float margin, float limit))
LITE_MICROKERNEL(blend_pixel_pairs, void(const PixelPairs&))
LITE_MICROKERNEL(store_pixel_row, void(const PixelRow&))
LITE_MICROKERNEL(softmax_rows, void(const float* in, float* out, int64_t rows, int64_t length))
LITE_MICROKERNEL(softmax_columns,
    void(const float* in, float* out, int64_t length, int64_t columns, int64_t stride))
LITE_MICROKERNEL(layer_norm,
    void(const float* in, float* out, int64_t rows, int64_t length, float epsilon, bool centres,
         const RegisterEpilogue&))
LITE_MICROKERNEL(weigh_scores, void(const ScoreRows&))
LITE_MICROKERNEL(divide_rows,
    void(float* data, int64_t stride, int64_t rows, int64_t length, const float* divisors))
LITE_MICROKERNEL(attend_span, void(const AttentionSpan&))
// One query's result, from its sums over some spans, which lie `stride` apart.
LITE_MICROKERNEL(merge_spans,
    void(const float* sums, int64_t spans, int64_t stride, int64_t width, int64_t head_size,
         float* out))
// Into one slot of the head's first block. False if a number is too large for its type.
LITE_MICROKERNEL(write_position,
    bool(const CachedHead&, int64_t slot, const float* key, const float* value))
LITE_MICROKERNEL(rotate_heads,
    void(const float* in, float* out, int64_t heads, int64_t head_size, const float* cosines,
         const float* sines, int64_t pairs, bool interleaved))
// out[column * out_stride + row] = in[row * in_stride + column]
LITE_MICROKERNEL(transpose,
    void(const float* in, int64_t in_stride, float* out, int64_t out_stride, int64_t rows,
         int64_t columns))
LITE_MICROKERNEL(copy_rows, void(const RowCopy&))
LITE_MICROKERNEL(gemm_config, GemmConfig(GemmTypes, Products))
LITE_MICROKERNEL(block_config, BlockConfig(int bits, bool has_dot_products))
// Each block has this many `lines` of codes.
LITE_MICROKERNEL(dequantize_panel,
    void(const uint32_t* words, int64_t blocks, int64_t lines, int bits, bool has_zero_points,
         float* out))
LITE_MICROKERNEL(requantize, void(const Requantization&, const SumBlock&))
// From each sum, its column's zero point times its row's window sum. Those lie `kPanel` apart.
LITE_MICROKERNEL(take_off_zero_points,
    void(uint32_t* sums, int64_t stride, int64_t rows, int64_t columns, const int8_t* zero_points,
         const uint32_t* window_sums))
LITE_MICROKERNEL(quantized_depthwise, void(const QuantizedDepthwiseRows&, bool has_dot_products))
// The form of an element-wise function (a `Fn` of a `DType`) between floats and a smaller type.
LITE_MICROKERNEL(mixed_type_step, TileFunction(int fn, int from))
// Quantizes each row to its own range, which is widened to include zero.
LITE_MICROKERNEL(quantize_rows,
    void(const float* in, int64_t in_stride, int64_t rows, int64_t length, uint8_t* out,
         int64_t out_stride, QuantizationParams*))
LITE_MICROKERNEL(look_up_bytes,
    void(const uint8_t (&table)[256], const uint8_t* in, int64_t count, uint8_t* out))
LITE_MICROKERNEL(copy_bytes, void(const ByteCopy&))
// A sum or a maximum of uint8 values, which stand in for the reduction's own `in` and `out`.
LITE_MICROKERNEL(reduce_quantized, void(const Reduction&, const uint8_t* in, uint8_t* out))
// Runs independent multiply-adds from registers, and returns how many floating-point operations.
LITE_MICROKERNEL(peak, double(int64_t rounds))
