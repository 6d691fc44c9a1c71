// Binds a quantized op's scales, zero point and epilogue, and checks its weights.
#include "kernels/quantized/quantized_output.h"

#include <cmath>

#include "kernels/window.h"

namespace lite {

int64_t expect_runs(const Tensor& weights, int64_t groups, int64_t depth, int64_t columns) {
  const int64_t run = weights.dtype == DType::kInt8 ? 4 : weights.dtype == DType::kUint16 ? 2 : 1;
  const Shape wanted{5, {groups, ceil_div(columns, kPanel), ceil_div(depth, run), kPanel, run}};
  expect_fit(weights.shape == wanted);
  return wanted[2];
}

void fill_with_ones(std::vector<char>& panel, int64_t rows, int64_t columns) {
  const int64_t run_bytes = 4 * kPanel * columns;
  panel.assign(ceil_div(rows, 4) * run_bytes, 1);
  for (size_t i = rows / 4 * run_bytes; i < panel.size(); ++i) panel[i] = int64_t(i % 4) < rows % 4;
}

bool are_small_pairs(const Tensor& weights) {
  constexpr size_t kBlock = 4096;
  const auto* pairs = static_cast<const int16_t*>(weights.data);
  const size_t count = weights.bytes() / sizeof(int16_t);
  for (size_t first = 0; first < count; first += kBlock) {
    int16_t low = 0, high = 0;
    for (size_t i = first; i < std::min(first + kBlock, count); ++i) {
      const auto sum = int16_t(int8_t(pairs[i]) + (pairs[i] >> 8));
      low = std::min(low, sum), high = std::max(high, sum);
    }
    if (low < -128 || high > 128) return false;
  }
  return true;
}

const Operands& QuantizedOutput::view(int thread, const Operands& operands, void* floats) {
  View& own = views_[thread];
  own.floats = {floats, DType::kFloat32, operands.outputs[0]->shape};
  own.operands.inputs = operands.inputs;
  own.operands.outputs.assign(1, &own.floats);
  return own.operands;
}

// Returns the number of the channelwise input that the step applies to the one before, or else 0.
size_t QuantizedOutput::take_last_step(Fn fn, std::vector<Step>& steps, const Operands& operands,
                                       size_t first_extra) {
  const int64_t extras = operands.inputs.size() - first_extra, before = extras + steps.size() - 1;
  const Step& step = steps.back();
  if (steps.size() < 2 || step.fn != fn || step.args.size() != 2 || step.dtype != DType::kFloat32 ||
      step.args[0] != before || step.args[1] < 1 || step.args[1] > extras)
    return 0;
  const size_t input = first_extra + step.args[1] - 1;
  const Shape& shape = operands.inputs[input]->shape;
  if (shape.count() != shape.from_end(0)) return 0;
  steps.pop_back();
  return input;
}

[[gnu::cold]] uint64_t QuantizedOutput::plan(const Form& form, const Operands& operands,
                                             HostContext& context) {
  const Tensor& out = *operands.outputs[0];
  const int64_t channels = out.shape.from_end(0);
  size_t next = 2;
  auto take = [&](DType dtype, int64_t count, int64_t or_count) {
    expect_fit(next < operands.inputs.size());
    const Tensor& input = *operands.inputs[next];
    const int64_t own = input.shape.count();
    expect_fit(input.dtype == dtype && (own == count || own == or_count));
    return next++;
  };
  take(DType::kFloat32, channels, 1);
  if (sums_integers(form.arithmetic)) sums_ = take(DType::kInt32, channels, channels);
  if (input_type(form.arithmetic) == DType::kUint8) zero_point_ = take(DType::kFloat32, 1, 1);
  if (form.has_weight_zero_points) {
    expect_fit(zero_point_ > 0);
    weight_zero_points_ = take(DType::kInt8, channels, channels);
  }
  if (form.has_addend) {
    addend_ = take(DType::kUint8, out.shape.count(), out.shape.count());
    expect_fit(operands.inputs[addend_]->shape == out.shape);
    take(DType::kFloat32, channels, channels);
  }
  expect_fit(out.dtype == DType::kFloat32 || out.dtype == DType::kUint8);

  microkernels_ = &context.microkernels;
  views_.resize(context.pool.threads());
  epilogues_.resize(views_.size());
  epilogues_[0].plan(form.epilogue, view(0, operands, nullptr), next, *microkernels_);
  is_buffered_ = out.dtype == DType::kUint8 && epilogues_[0].has_rest();
  if (is_buffered_) {
    std::vector<Step> steps = form.epilogue;
    last_shift_ = take_last_step(Fn::kAdd, steps, operands, next);
    last_scale_ = take_last_step(Fn::kMul, steps, operands, next);
    for (size_t thread = 0; thread < views_.size(); ++thread) {
      epilogues_[thread].plan(steps, view(int(thread), operands, nullptr), next, *microkernels_);
    }
  }
  // With room for the last row's last vector.
  const uint64_t floats = checked_product(form.max_rows, channels) + kPanel;
  return is_buffered_ ? round_up(floats * sizeof(float), kAlignment) : 0;
}

void QuantizedOutput::bind(const Operands& operands) {
  const Tensor &out = *operands.outputs[0], &scales = *operands.inputs[2];
  operands_ = &operands;
  if (!is_buffered_) epilogues_[0].bind(view(0, operands, out.data));
  requantization_ = {};
  requantization_.scales = {scales.floats(), scales.shape.count() > 1};
  if (sums_)
    requantization_.weight_sums = static_cast<const int32_t*>(operands.inputs[sums_]->data);
  if (zero_point_) {
    const float zero_point = *operands.inputs[zero_point_]->floats();
    requantization_.zero_point =
        zero_point > 0 ? uint32_t(std::rint(std::min(zero_point, 255.f))) : 0;
  }
  if (addend_) {
    requantization_.addend = static_cast<const uint8_t*>(operands.inputs[addend_]->data);
    requantization_.addend_scales = operands.inputs[addend_ + 1]->floats();
  }
  requantization_.quantizes = out.dtype == DType::kUint8 && !is_buffered_;
  requantization_.out = out.data;
  requantization_.stride = out.shape.from_end(0);
  requantization_.fault = &fault_;
  fault_ = Fault::kNone;
}

Requantization QuantizedOutput::open(const Area& area, int thread, char* scratch) {
  const Requantization& all = requantization_;
  const int64_t first = area.row * all.stride + area.column;
  void* out = all.out;
  if (is_buffered_) {
    // The tensor starts where row 0 would lie if the block were the whole.
    out = reinterpret_cast<void*>(uintptr_t(scratch) - area.row * all.stride * sizeof(float));
    epilogues_[thread].bind(view(thread, *operands_, out));
  }
  return {sums_ ? all.weight_sums + area.column : nullptr,
          all.zero_point,
          nullptr,
          {all.scales.data + area.column * all.scales.step, all.scales.step},
          addend_ ? all.addend + first : nullptr,
          addend_ ? all.addend_scales + area.column : nullptr,
          epilogues_[is_buffered_ ? thread : 0].register_part_at(area.row, area.column),
          all.quantizes,
          static_cast<char*>(out) + first * (all.quantizes ? 1 : sizeof(float)),
          all.stride,
          all.fault};
}

void QuantizedOutput::close(const Area& area, int thread, char* scratch) {
  const Epilogue& epilogue = epilogues_[is_buffered_ ? thread : 0];
  epilogue.run_rest(area);
  if (!is_buffered_) return;
  if (epilogue.fault() != Fault::kNone) report(&fault_, epilogue.fault());
  Requantization job{};
  auto values = [&](size_t input) -> Channelwise {
    const Tensor& own = *operands_->inputs[input];
    const int64_t step = own.shape.count() > 1;
    return {own.floats() + area.column * step, step};
  };
  if (last_scale_) job.scales = values(last_scale_);
  if (last_shift_) job.epilogue.bias = values(last_shift_);
  job.quantizes = true;
  job.fault = &fault_;
  job.stride = requantization_.stride;
  job.out = static_cast<char*>(requantization_.out) + area.row * job.stride + area.column;
  auto floats = reinterpret_cast<const uint32_t*>(scratch) + area.column;
  microkernels_->requantize(job, {floats, job.stride, area.rows, area.columns});
}

void QuantizedOutput::check() const {
  if (!is_buffered_) epilogues_[0].check();
  expect_no_fault(fault_);
}

}  // namespace lite
