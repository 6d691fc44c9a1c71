// float32 Winograd convolution on weights of 8 or 16 bits. Each thread widens a strip of them into
// its own cache as it needs them, unless so few tiles meet them that they are widened in registers.
#pragma once

#include "kernels/conv/winograd_conv.h"
#include "kernels/microkernels/quantized/api.h"

namespace lite {

class WidenedWinograd : WinogradConv::Panels {
 public:
  // Returns whether it suits the convolution, whose operands from the fourth on are the epilogue's.
  bool plan(const Geometry& g, const QuantizedConvParam& param, const Operands& operands,
            const GemmConfig& config, HostContext& context) {
    constexpr bool kIsBuilt = is_built(LITE_BUILT_KERNELS, "winograd");
    const bool is_plain = !param.has_addend && operands.outputs[0]->dtype == DType::kFloat32;
    if (!kIsBuilt || !is_plain || !config.widen || !winograd_.plan(g, param.groups, context)) {
      return false;
    }
    widen_ = config.widen, columns_ = g.outputs;
    epilogue_.plan(param.epilogue, operands, 3, context.microkernels);
    const Shape& weights = operands.inputs[1]->shape;
    depth_ = g.y.taps * g.x.taps * g.inputs, runs_ = weights[2];
    // A panel's last run may go past the depth.
    own_floats_ = winograd_.strip() * depth_ + weights[4] * kPanel;
    scratch_bytes_ = round_up(winograd_.scratch_bytes(), kAlignment) +
                     context.pool.threads() * own_floats_ * sizeof(float);
    return true;
  }
  uint64_t scratch_bytes() const { return scratch_bytes_; }
  int64_t grain() const { return winograd_.grain(); }

  void run(const Operands& operands, char* scratch, Span rows, bool resumes, HostContext& context) {
    weights_ = operands.inputs[1], scales_ = operands.inputs[2];
    strips_ = reinterpret_cast<float*>(scratch + round_up(winograd_.scratch_bytes(), kAlignment));
    epilogue_.bind(operands);
    winograd_.run({operands.inputs[0]->floats(), nullptr, operands.outputs[0]->floats(),
                   reinterpret_cast<float*>(scratch), epilogue_, context, this},
                  rows, resumes);
    epilogue_.check();
  }

 private:
  const char* panel_at(int64_t column) const {
    return weights_->raw() + column / kPanel * (weights_->bytes() / weights_->shape[1]);
  }

  void copy_scales(int64_t column, float* to) const {
    const bool has_own_scales = scales_->shape.count() > 1;
    for (int64_t i = 0; i < kPanel; ++i) {
      to[i] = scales_->floats()[has_own_scales * std::min(column + i, columns_ - 1)];
    }
  }

  const float* make(Span columns, int thread) const override {
    float* strip = strips_ + thread * own_floats_;
    for (int64_t column = columns.begin; column < columns.end; column += kPanel) {
      float scales[kPanel];
      copy_scales(column, scales);
      widen_(panel_at(column), runs_, scales, strip + (column - columns.begin) * depth_);
    }
    return strip;
  }

  void for_few_tiles(Span columns, int thread, FilterPanel* panels) const override {
    const float* widened = depth_ % weights_->shape[4] ? make(columns, thread) : nullptr;
    for (int64_t done = 0; done < columns.size(); done += kPanel, ++panels) {
      if (widened) {
        *panels = {widened + done * depth_, sizeof(float), nullptr};
        continue;
      }
      float* scales = strips_ + thread * own_floats_ + done;
      copy_scales(columns.begin + done, scales);
      *panels = {panel_at(columns.begin + done), int(item_size(weights_->dtype)), scales};
    }
  }

  WinogradConv winograd_;
  Epilogue epilogue_;
  decltype(GemmConfig::widen) widen_ = nullptr;
  int64_t columns_ = 0, depth_ = 0, runs_ = 0, own_floats_ = 0;
  uint64_t scratch_bytes_ = 0;
  const Tensor *weights_ = nullptr, *scales_ = nullptr;
  float* strips_ = nullptr;
};

}  // namespace lite
