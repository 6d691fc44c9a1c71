// Non-maximum suppression. A box is compared only with the kept boxes that lie near it.
#include <cmath>

#include "kernels/host_kernel.h"
#include "kernels/selection/ranking.h"

namespace lite {
namespace {

// The boxes that have been kept, in bins by their first coordinate. Exporters suppress all classes
// at once by moving each far from the others, and then nearly all of many thousand pairs are apart.
class KeptBoxes {
 public:
  static uint64_t bytes(int64_t candidates) { return 5 * stride_for(candidates) * sizeof(float); }

  // With a negative limit, boxes that are apart suppress each other too.
  KeptBoxes(const float* boxes, const Ranked* items, int64_t size, int64_t most_kept, float limit,
            float* planes)
      : planes_(planes), stride_(stride_for(size)) {
    starts_[0] = ends_[0] = 0;
    if (most_kept < 2 * kBoxesPerBin || limit < 0) return;
    double low = INFINITY, high = -INFINITY;
    for (int64_t i = 0; i < size; ++i) {
      const float* box = boxes + 4 * items[i].index;
      if (!std::isfinite(box[2] - box[0])) return;
      low = std::min<double>(low, box[0]), high = std::max<double>(high, box[0]);
      widest_ = std::max(widest_, double(box[2]) - box[0]);
    }
    if (high <= low + widest_) return;
    bins_ = int(std::min<double>(
        {kMostBins, double(most_kept / kBoxesPerBin), 4 * (high - low) / widest_}));
    origin_ = low, scale_ = bins_ / (high - low);
    std::fill_n(ends_, bins_, 0);
    for (int64_t i = 0; i < size; ++i) ++ends_[bin_of(boxes[4 * items[i].index])];
    for (int64_t bin = 0, start = 0; bin < bins_; ++bin) {
      starts_[bin] = start, start += ends_[bin], ends_[bin] = starts_[bin];
    }
  }

  bool overlap(const Box& box, float margin, float limit, const Microkernels& microkernels) const {
    // The last factor covers the rounding of the widths.
    const int last = bin_of(box.sides[2]);
    for (int bin = bin_of(box.sides[0] - widest_ * (1 + 1e-9)); bin <= last; ++bin) {
      if (microkernels.overlaps_any(box, planes_ + starts_[bin], stride_, ends_[bin] - starts_[bin],
                                    margin, limit)) {
        return true;
      }
    }
    return false;
  }

  void add(const Box& box, float first_coordinate) {
    float* to = planes_ + ends_[bin_of(first_coordinate)]++;
    for (int i = 0; i < 4; ++i) to[i * stride_] = box.sides[i];
    to[4 * stride_] = box.area;
  }

 private:
  static constexpr int kMostBins = 256, kBoxesPerBin = 64;

  static int64_t stride_for(int64_t candidates) { return round_up(candidates, kPanel); }
  int bin_of(double at) const {
    return bins_ > 1 ? int(std::clamp<double>((at - origin_) * scale_, 0, bins_ - 1)) : 0;
  }

  float* planes_;
  int64_t stride_;
  int bins_ = 1;
  double origin_ = 0, scale_ = 0, widest_ = 0;
  int64_t starts_[kMostBins], ends_[kMostBins];
};

class Nms : public HostKernel<Nms, NmsParam> {
 public:
  static constexpr const char* kName = "greedy";
  static constexpr size_t kInputs = 4;

  uint64_t plan(const Operands& operands) {
    for (const Tensor* input : operands.inputs) expect_float32(*input);
    const Shape &boxes = operands.inputs[0]->shape, &scores = operands.inputs[1]->shape;
    const Tensor& out = *operands.outputs[0];
    expect_fit(scores.rank == 3 && boxes == Shape{3, {scores[0], scores[2], 4}} &&
               out.shape == Shape{3, {scores[0], scores[1], param_.count}} &&
               out.dtype == DType::kInt64 && operands.inputs[2]->shape.count() == 1 &&
               operands.inputs[3]->shape.count() == 1 && param_.candidates >= 0);
    // The kept boxes take the place that the sort no longer needs.
    thread_bytes_ = scores[2] * sizeof(Ranked) + KeptBoxes::bytes(scores[2]);
    return pool().threads() * thread_bytes_;
  }

  void run(const Operands& operands, char* scratch) override {
    const Tensor& scores = *operands.inputs[1];
    const int64_t classes = scores.shape[1], size = scores.shape[2];
    const float floor = *operands.inputs[3]->floats();
    auto indices = static_cast<int64_t*>(operands.outputs[0]->data);
    double cycles = 10.0 * double(scores.shape.count());
    pool().for_ranges(
        scores.shape[0] * classes, cycles, [&](int64_t begin, int64_t end, int thread) {
          Ranked* items = reinterpret_cast<Ranked*>(scratch + thread * thread_bytes_);
          for (int64_t row = begin; row < end; ++row) {
            int64_t found = 0;
            for (int64_t i = 0; i < size; ++i) {
              float score = scores.floats()[row * size + i];
              if (score > floor) items[found++] = {~key_of(score), i};
            }
            const int64_t considered = std::min<int64_t>(found, param_.candidates);
            sort_first(items, found, considered, items + size);
            suppress(operands.inputs[0]->floats() + row / classes * size * 4, items, considered,
                     *operands.inputs[2]->floats(), reinterpret_cast<float*>(items + size),
                     indices + row * param_.count);
          }
        });
  }

 private:
  void suppress(const float* boxes, const Ranked* items, int64_t size, float limit, float* planes,
                int64_t* indices) const {
    const int64_t most = std::min<int64_t>(size, param_.count);
    KeptBoxes kept(boxes, items, size, most, param_.decay < 0 ? -1 : limit, planes);
    int64_t count = 0;
    for (int64_t i = 0; i < size && count < most; ++i) {
      const float* sides = boxes + 4 * items[i].index;
      const Box box = measured(sides);
      if (kept.overlap(box, float(param_.margin), limit, microkernels())) continue;
      kept.add(box, sides[0]);
      indices[count++] = items[i].index;
      if (limit > 0.5f) limit *= float(param_.decay);
    }
    std::fill(indices + count, indices + param_.count, -1);
  }

  // A box with a NaN in it meets no other.
  Box measured(const float* sides) const {
    const float height = sides[2] - sides[0], width = sides[3] - sides[1];
    const float margin = float(param_.margin);
    if (!(height >= 0 && width >= 0)) return {{INFINITY, INFINITY, -INFINITY, -INFINITY}, 0};
    return {{sides[0], sides[1], sides[2], sides[3]}, (height + margin) * (width + margin)};
  }

  uint64_t thread_bytes_ = 0;
};

}  // namespace

KernelPtr make_nms(const Op& op, HostContext& context) { return Nms::make(op, context); }

}  // namespace lite
