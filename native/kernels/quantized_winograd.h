#pragma once

#include "kernels/quantized_output.h"
#include "kernels/window.h"

namespace lite {

// A 3x3 convolution of codes with 2.25 times fewer multiplies, and the very same sums. Without dot
// products, the direct one would lose to float32's Winograd.
class QuantizedWinograd {
 public:
  // The most pixels that it hands to the output at once.
  static constexpr int64_t kMaxRows = 72;

  // Returns whether it suits the convolution. `loops` may be null.
  bool plan(const Geometry& geometry, const CodeWinograd* loops, size_t output_bytes,
            const ThreadPool& pool);
  size_t scratch_bytes() const { return threads_ * thread_bytes_; }
  void run(const Operands& operands, char* scratch, Span lines, QuantizedOutput& output,
           HostContext& context) const;

 private:
  struct Scratch {
    int64_t* held_block;
    uint8_t* padding;
    char *inputs, *weights, *sums;
    uint32_t* lines;
    char* output;
  };
  // Tiles are numbered through the batch, row by row.
  struct Place {
    int64_t image, y, x;
  };

  Scratch at(char* scratch, int thread) const;
  Place place_of(int64_t tile) const;
  void transform_inputs(const uint8_t* images, Span tiles, const Scratch& own) const;
  void multiply(const char* weights, int64_t tiles, Span columns, const Scratch& own) const;
  void finish(Span tiles, Span columns, const Scratch& own, int thread, QuantizedOutput& output,
              const VectorKernels& vector) const;

  Geometry g_;
  const CodeWinograd* loops_ = nullptr;
  int64_t down_ = 0, across_ = 0, block_tiles_ = 0, threads_ = 0;
  int64_t input_stride_ = 0, weight_stride_ = 0, sum_stride_ = 0;  // From point to point.
  size_t offsets_[7] = {}, thread_bytes_ = 0;
};

}  // namespace lite
