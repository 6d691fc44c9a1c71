// Winograd convolution in integers.
#pragma once

#include "kernels/quantized/quantized_output.h"
#include "kernels/window.h"

namespace lite {

// A 3x3, 1x3 or 1x5 convolution of quantized values with up to four times fewer multiplies, and the
// very same sums.
class QuantizedWinograd {
 public:
  // The most pixels that it hands to the output at once.
  static constexpr int64_t kMaxRows = 72;

  // Returns whether it suits the convolution. `config` may be null.
  bool plan(const Geometry& geometry, int64_t groups, bool has_zero_points,
            const WinogradConfig* config, uint64_t output_bytes, const HostContext& context);
  uint64_t scratch_bytes() const { return threads_ * thread_bytes_; }
  int64_t grain() const { return (is_transposed_ ? scheme_->x : scheme_->y).outputs; }
  void run(const Operands& operands, char* scratch, Span rows, bool resumes,
           QuantizedOutput& output, HostContext& context) const;

 private:
  using Rules = QuantizedWinogradRules;

  // The block whose inputs a thread has transformed, and the strip whose weights.
  struct Held {
    int64_t block, column;
  };
  struct Scratch {
    Held* held;
    uint8_t* padding;
    char *inputs, *weights, *sums;
    uint32_t* pixels;
    char* output;
    uint32_t* window_sums;  // [tile][column][row], with `kPanel` rows.
  };
  // Tiles are numbered through the batch, row by row.
  struct Place {
    int64_t image, y, x;
  };

  bool choose_scheme(int64_t groups);
  Scratch at(char* scratch, int thread) const;
  Place place_of(int64_t tile) const;
  void transform_inputs(const uint8_t* images, Span tiles, const Scratch& own) const;
  void sum_windows(const uint8_t* const* pixels, uint32_t* sums) const;
  void transform_weights(const char* weights, Span columns, const Scratch& own) const;
  void multiply(int64_t tiles, Span columns, const Scratch& own) const;
  void transform_outputs(Span tiles, Span columns, const Scratch& own, int thread,
                         QuantizedOutput& output, const Microkernels& microkernels) const;

  Geometry g_;
  bool is_transposed_ = false;  // An image that is one column is taken as one row.
  bool has_zero_points_ = false;
  bool spends_weights_ = false;  // The sums overwrite the transformed weights, and not the inputs.
  const WinogradConfig* config_ = nullptr;
  const QuantizedScheme* scheme_ = nullptr;
  int64_t points_ = 0, down_ = 0, across_ = 0, block_tiles_ = 0, strip_ = 0, threads_ = 0;
  int64_t input_stride_ = 0, weight_stride_ = 0, sum_stride_ = 0;  // From point to point.
  uint64_t offsets_[8] = {}, thread_bytes_ = 0;
};

}  // namespace lite
