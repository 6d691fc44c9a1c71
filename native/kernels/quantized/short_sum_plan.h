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
    constexpr int64_t kMinStretches = 4, kMinColumns = 48, kMinRows = 12;
    const int64_t stretches = depth / ShortSums::kStretch;
    if (stretches != stretches_) stretches_ = stretches, sizes_.clear();
    config_ = stretches_ >= kMinStretches && columns >= kMinColumns && rows >= kMinRows ? config
                                                                                        : nullptr;
    if (!config_) return;
    const int64_t panels = weights.shape[0] * weights.shape[1], bytes = weights.bytes() / panels;
    if (!sizes_.empty()) return;
    sizes_ = std::vector<uint16_t>(panels * stretches_);
    for (int64_t panel = 0; panel < panels; ++panel) {
      config->measure_weights(weights.raw() + panel * bytes, stretches_,
                              &sizes_[panel * stretches_]);
    }
    const int64_t total = std::accumulate(sizes_.begin(), sizes_.end(), int64_t{0});
    usual_size_ = uint32_t(total / (panels * stretches_));
  }

  // Null if it does not.
  const ShortSumConfig* config() const { return config_; }

  int64_t scratch_bytes() const { return config_ ? chain_bytes() + stretches_ * 4 : 0; }

  // For the weights from `panel` on.
  ShortSums at(char* scratch, uint32_t centre, int64_t panel) const {
    auto input_sizes = reinterpret_cast<uint32_t*>(scratch + chain_bytes());
    return {stretches_, centre, input_sizes, &sizes_[panel * stretches_], usual_size_, scratch};
  }

 private:
  int64_t chain_bytes() const { return ShortSums::kChainBytes * (stretches_ + 1); }

  const ShortSumConfig* config_ = nullptr;
  int64_t stretches_ = 0;
  std::vector<uint16_t> sizes_;
  uint32_t usual_size_ = 0;
};

}  // namespace lite
