// Decides whether an int8 GEMM sums in shorts, and keeps the sizes of its weights.
#pragma once

#include <numeric>

#include "kernels/host_kernel.h"
#include "kernels/microkernels/quantized/api.h"

namespace lite {

class ShortSumPlan {
 public:
  // The weights must be constant. They are measured when a shape first gains from it.
  void plan(const ShortSumConfig* config, const Tensor& weights, int64_t depth, int64_t columns,
            int64_t rows) {
    // With fewer, measuring the inputs or summing their centre would take what shorts save.
    constexpr int64_t kMinStretches = 8, kMinColumns = 48, kMinRows = 2 * ShortSums::kRows;
    const int64_t stretches = depth / ShortSums::kStretch;
    if (stretches != stretches_) stretches_ = stretches, sizes_.clear();
    config_ = stretches_ >= kMinStretches && columns >= kMinColumns && rows >= kMinRows ? config
                                                                                        : nullptr;
    if (!config_) return;
    const int64_t panels = weights.shape[0] * weights.shape[1], bytes = weights.bytes() / panels;
    if (!sizes_.empty()) return;
    sizes_ = std::vector<uint16_t>(panels * stride());
    for (int64_t panel = 0; panel < panels; ++panel) {
      config->measure_weights(weights.raw() + panel * bytes, stretches_, &sizes_[panel * stride()]);
    }
    const int64_t total = std::accumulate(sizes_.begin(), sizes_.end(), int64_t{0});
    usual_size_ = uint32_t(total / (panels * stretches_));
  }

  // Null if it does not.
  const ShortSumConfig* config() const { return config_; }

  int64_t scratch_bytes(int64_t rows) const {
    return config_ ? centre_bytes() + ceil_div(rows, ShortSums::kRows) * stride() * 2 : 0;
  }

  // For the rows of a block from `row` on, and the weights from `panel` on.
  ShortSums at(char* scratch, uint32_t centre, int64_t row, int64_t panel) const {
    auto input_sizes = reinterpret_cast<uint16_t*>(scratch + centre_bytes());
    return {stretches_,
            stride(),
            centre,
            input_sizes + row / ShortSums::kRows * stride(),
            &sizes_[panel * stride()],
            usual_size_,
            scratch};
  }

 private:
  int64_t stride() const { return round_up(stretches_, ShortSums::kBatch); }
  int64_t centre_bytes() const { return 64 * (stretches_ + 1); }

  const ShortSumConfig* config_ = nullptr;
  int64_t stretches_ = 0;
  std::vector<uint16_t> sizes_;
  uint32_t usual_size_ = 0;
};

}  // namespace lite
