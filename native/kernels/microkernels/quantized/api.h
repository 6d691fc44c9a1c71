// The arguments of the microkernels for quantized values and low-precision weights.
#pragma once

#include "kernels/microkernels/api.h"
#include "kernels/microkernels/winograd_generated.h"

namespace lite {

// The types of a GEMM's two sides. A small pair is two int8 weights whose sum is at most 128 in
// size, so that their products with any uint8 inputs add up to an int16.
enum class GemmTypes {
  kUint8ByInt8,
  kUint8BySmallPairs,
  kFloatsByInt8,
  kFloatsByFloat16,
  kBfloat16
};

// The instructions with which a CPU may extend its set. kFloat16 is only for float16 weights.
enum class Products { kPlain, kDots, kMatrices, kFloat16 };

// What a GEMM needs in order to sum small pairs in shorts. short_sums.h says how.
struct ShortSums {
  static constexpr int kStretch = 16, kChainBytes = 96;  // The first is of the depth.

  int64_t stretches;  // At least two.
  uint32_t centre;    // It comes off each input.
  // One for each stretch of the rows, and of each panel.
  uint32_t* input_sizes;
  const uint16_t* weight_sizes;
  uint32_t usual_weight_size;
  void* chains;  // Scratch, for each stretch and one more.
};

struct Requantization;

// A row of a convolution's GEMM, whose taps are read where they lie.
struct ImageWindow {
  uintptr_t origin;  // Of its first tap, even if that is padding.
  uint32_t inside;   // A bit for each tap that is not.
  uint32_t row;      // Of its sums.
};
struct ImageWindows {
  static constexpr int kTileRows = 6;

  const ImageWindow* windows;  // In any order, and then a tile of copies of the last.
  const int64_t* tap_offsets;
  const char* padding;
  int64_t channels;
  uint32_t joined_taps;  // Those that the next tap follows in memory.
  uint32_t kept_taps;    // A tile leaves out any other that is padding in all its windows.
};

// c = a b, as int32 for uint8 inputs and else as floats. `b` is in panels of `runs` runs each, and
// the rows of `a` are packed and as long. Whole vectors of `c` are written.
struct QuantizedGemm {
  int64_t rows, columns, runs;
  const char *a, *b;
  bool prefetch_b;
  uint32_t* c;
  int64_t c_stride;
  int64_t unread_runs = 0;  // So many fewer are summed, for a block that `a` and `b` start at.
  const ShortSums* short_sums = nullptr;
  // A job to be done as well: one that only `scales_to_bytes`, for a config with a `byte_strip`, or
  // one that the config `finishes`. `c` is then scratch for one strip.
  const Requantization* output = nullptr;
  const char* next_a = nullptr;           // As many rows to prefetch, in place of weights.
  const ImageWindows* windows = nullptr;  // For `multiply_windows`, in place of `a`.
  float* deep_panels = nullptr;           // What the config asks for, or null.
};

struct ShortSumConfig {
  void (*measure_weights)(const char* panel, int64_t stretches, uint16_t* sizes);
  // Returns false, and gives up, if they are too few or too large for shorts to gain.
  bool (*measure_inputs)(const char* a, int64_t rows, int64_t stride, const ShortSums&);
  void (*multiply)(const QuantizedGemm&);  // For at least five rows.
};

// The transforms for one size of kernel and of tile.
struct QuantizedScheme {
  static constexpr int kMaxPoints = 36;
  struct Side {
    int64_t taps, outputs;
    int64_t points() const { return taps + outputs - 1; }
  };
  int64_t points() const { return y.points() * x.points(); }

  Side y, x;
  int64_t max_inputs;  // With more channels, a sum could outgrow its bits.
  // Of `runs` runs of the pixels that a tile reads. Points lie `stride` bytes apart, here and
  // below.
  void (*input)(const uint8_t* const* pixels, int64_t runs, char* points, int64_t stride);
  // Of one panel, which has `runs` runs for each tap.
  void (*weights)(const char* panel, int64_t runs, char* points, int64_t stride);
  // From `tiles` rows of `columns` sums to the tiles' rows of pixels, one after the other.
  void (*output)(const char* points, int64_t stride, int64_t tiles, int64_t columns,
                 uint32_t* pixels);
};

// Winograd's method on quantized values. Its points are pairs of shorts, so its sums are exact.
struct WinogradConfig {
  static constexpr int kSchemes = sizeof QuantizedWinogradRules::kTiles / sizeof(WinogradTile);

  QuantizedScheme schemes[kSchemes];  // One for each of those tiles, in their order.
  void (*multiply)(const QuantizedGemm&);
  double slowdown;  // A multiply-add's time, over its time in the direct GEMM.
  int64_t strip;    // The columns to take at a time.
};

// How this CPU multiplies one pair of types.
struct GemmConfig {
  void (*multiply)(const QuantizedGemm&);
  // Packs the inputs in the form that `multiply` reads, and may write two vectors too many. Null
  // if they need no change.
  void (*pack)(const void* in, int64_t rows, int64_t depth, char* out);
  int packed_size;                           // Of one element.
  uint32_t input_shift;                      // What packing subtracts from each uint8.
  const WinogradConfig* winograd = nullptr;  // If that can be faster than `multiply`.
  // Packing interleaves this many rows, and pads them to a multiple of as many runs.
  int64_t group = 1;
  int64_t extra_bytes = 0;                     // Of each packed row.
  const ShortSumConfig* short_sums = nullptr;  // If that can be faster than `multiply`.
  int byte_strip = 0;                          // The columns of a strip, if it can make bytes.
  // For float inputs: some runs of a panel times their 16 scales, as a panel of floats.
  void (*widen)(const char* from, int64_t runs, const float* scales, float* to) = nullptr;
  // Whether `multiply` takes this job as its `output`, given enough rows. Or null.
  static constexpr int kRowsToFinish = 20;
  bool (*finishes)(const Requantization&) = nullptr;
  int64_t deep_panels = 0;  // The floats of scratch that speed up a deep GEMM.
  void (*multiply_windows)(const QuantizedGemm&) = nullptr;  // Of whole strips.
};

// Whether any config has a `winograd`, or a `multiply_windows`. Other builds leave out their plans.
#if defined(__x86_64__)
constexpr bool kHasIntegerWinograd = true, kReadsWindows = true;
#elif defined(__wasm__)
constexpr bool kHasIntegerWinograd = true, kReadsWindows = false;
#else
constexpr bool kHasIntegerWinograd = false, kReadsWindows = false;
#endif

struct QuantizationParams {
  float scale;
  uint32_t zero_point;
};

// out = epilogue((sums - zero_point * weight_sums) * scales + addend * addend_scales). The addend
// and the residuals are laid out like the output.
struct Requantization {
  const int32_t* weight_sums;  // Null if the sums are floats.
  uint32_t zero_point;
  const QuantizationParams*
      row_params;  // If not null, each row's own zero point is added, and its scale applies.
  Channelwise scales;
  const uint8_t* addend;
  const float* addend_scales;
  RegisterEpilogue epilogue;
  bool quantizes;
  void* out;
  int64_t stride;
  Fault* fault;  // For a NaN that is to be quantized.

  // Whether the scale, the bias and an addend are all that lie between integer sums and bytes.
  [[gnu::always_inline]] bool is_plain() const {
    const RegisterEpilogue& f = epilogue;
    return weight_sums && quantizes && !row_params && !f.residual_before && !f.slope.data &&
           f.activation == Activation::kNone && !f.scale.data && !f.shift.data && !f.residual_after;
  }
  [[gnu::always_inline]] bool scales_to_bytes() const { return is_plain() && !addend; }
  [[gnu::always_inline]] bool suits_rows() const { return !addend && !epilogue.slope.data; }
};

// Whole vectors are read.
struct SumBlock {
  const uint32_t* data;
  int64_t stride, rows, columns;
};

// Some output rows of a depthwise convolution of quantized values.
constexpr int kDepthwisePixels = 8;
struct QuantizedDepthwiseRows {
  const uint8_t* const* rows;  // One for each kernel row, of each output row in turn.
  int64_t row_count, width, channels;
  int64_t taps, stride, dilation, pad;  // Along the row.
  const char* weights;
  int64_t out_rows, out_width;
  char* scratch;  // Of 128 bytes for each column that `kDepthwisePixels` read.
  Requantization requantization;
  const int8_t* zero_points;  // The weights', or null.
  const char* ones;           // With those, a panel of weights that are all 1.
};

}  // namespace lite
