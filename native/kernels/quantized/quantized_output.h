// The output stage of the quantized ops: requantization and the epilogue.
#pragma once

#include "kernels/elementwise/epilogue.h"
#include "kernels/host_kernel.h"
#include "kernels/microkernels/quantized/api.h"

namespace lite {

// What the quantized ops share: their operands from the scales on, and the way from sums to output.
class QuantizedOutput {
 public:
  struct Form {
    Arithmetic arithmetic;
    bool has_weight_zero_points, has_addend;
    const std::vector<Step>& epilogue;
    int64_t max_rows;  // In a block.
  };
  // Returns the bytes of scratch that each thread needs.
  uint64_t plan(const Form& form, const Operands& operands, HostContext& context);
  void bind(const Operands& operands);

  uint8_t zero_point() const { return uint8_t(requantization_.zero_point); }
  // Null if there are none.
  const int8_t* weight_zero_points() const {
    return weight_zero_points_
               ? static_cast<const int8_t*>(operands_->inputs[weight_zero_points_]->data)
               : nullptr;
  }
  double cycles() const { return epilogues_[0].cycles(); }

  // A block of the output is made by running the `Requantization` that `open` gives, and then
  // `close`.
  Requantization open(const Area& area, int thread, char* scratch);
  void close(const Area& area, int thread, char* scratch);
  void check() const;

 private:
  // The operands as the epilogue sees them, whose output is floats.
  struct View {
    Tensor floats;
    Operands operands;
  };
  const Operands& view(int thread, const Operands& operands, void* floats);
  size_t take_last_step(Fn fn, std::vector<Step>& steps, const Operands& operands,
                        size_t first_extra);

  // Inputs' numbers, or 0 if they are absent.
  size_t sums_ = 0, zero_point_ = 0, weight_zero_points_ = 0, addend_ = 0;
  // An epilogue that does not fit in registers runs on a block of floats before they are quantized.
  // It is then bound to each thread's own block.
  bool is_buffered_ = false;
  // The inputs by which that block is last scaled and shifted, which is done as it is quantized.
  size_t last_scale_ = 0, last_shift_ = 0;
  Fault fault_ = Fault::kNone;
  std::vector<Epilogue> epilogues_;
  std::vector<View> views_;
  const Operands* operands_ = nullptr;
  const Microkernels* microkernels_ = nullptr;
  Requantization requantization_{};
};

// Puts buffers of these sizes one after another, and returns the bytes of them all.
template <size_t kCount>
uint64_t lay_out(const int64_t (&sizes)[kCount], uint64_t (&offsets)[kCount]) {
  uint64_t total = 0;
  for (size_t i = 0; i < kCount; ++i) offsets[i] = total, total += round_up(sizes[i], kAlignment);
  return total;
}

// Checks that `weights` are `groups` matrices in panels, and returns a column's runs.
int64_t expect_runs(const Tensor& weights, int64_t groups, int64_t depth, int64_t columns);
// A panel of int8 weights whose products are the sums of what a window reads. Its depth is `rows`
// ones, and zeros that fill the last run, with each run repeated `columns` times.
void fill_with_ones(std::vector<char>& panel, int64_t rows, int64_t columns);
// For int8 weights in runs. See `GemmTypes`.
bool are_small_pairs(const Tensor& weights);

}  // namespace lite
