// Depthwise convolution in float32, an output row at a time.
#include "kernels/gemm/blocking.h"
#include "kernels/isa.h"
#include "kernels/microkernels/conv/depthwise_pair.h"
#include "kernels/window.h"

namespace lite {
namespace {

constexpr int64_t kShortestPhase = 4;

class DepthwiseConv : public HostKernel<DepthwiseConv, DepthwiseConvParam, RingBufferKernel> {
 public:
  static constexpr const char* kName = "depthwise_rows";
  static constexpr size_t kInputs = 2;

  uint64_t plan(const Operands& operands) {
    g_ = Geometry(param_.window, *operands.inputs[0], *operands.outputs[0]);
    expect_fit(g_.inputs == g_.outputs);
    expect_panels(*operands.inputs[1], 1, checked_product(g_.y.taps, g_.x.taps), g_.outputs);
    epilogue_.plan(param_.epilogue, operands, kInputs, microkernels());
    const double pixel_bytes = double(g_.y.taps + 1) * double(g_.x.stride) * double(g_.inputs) * 4;
    cached_width_ = round_up(int64_t(double(level2_cache_bytes() / 2) / pixel_bytes) + 1, 8);
    phases_ = g_.x.stride == 1 && g_.x.dilation * kShortestPhase <= g_.x.out ? g_.x.dilation : 1;
    is_cold_ = outgrows_cache(g_.y.in * g_.x.in * g_.inputs);
    table_bytes_ = round_up((g_.y.taps + kPairsRows) * sizeof(float*), kAlignment);
    return pool().threads() * table_bytes_;
  }

  void run_rows(const Operands& operands, char* scratch, Span rows, bool) override {
    const double vectors = double(operands.outputs[0]->shape.count()) / kPanel;
    const double cycles = vectors * double(g_.y.taps * g_.x.taps + 4) + epilogue_.cycles();
    epilogue_.bind(operands);
    // The channels are shared as the layers on either side share them, which keeps them cached.
    const int threads = pool().threads();
    const bool by_channels = shares_by_channels(rows.size() * g_.x.out, g_.outputs, threads);
    const int64_t depth = round_up(ceil_div(g_.outputs, by_channels ? threads : 1), kPanel);
    // Tasks go down one strip and then the next. A lone row is cut only to share it out.
    const int64_t width =
        rows.size() > 1 || by_channels ? cached_width_ : round_up(ceil_div(g_.x.out, threads), 8);
    const int64_t runs = ceil_div(g_.x.out, width) * rows.size();
    const int64_t tasks = runs * ceil_div(g_.outputs, depth);
    pool().for_ranges(tasks, cycles * share(rows), [&](int64_t begin, int64_t end, int thread) {
      FlushDenormals flush;
      auto sources = reinterpret_cast<const float**>(scratch + thread * table_bytes_);
      for (int64_t task = begin; task < end; ++task) {
        const int64_t x = task % runs / rows.size() * width, channel = task / runs * depth;
        const int64_t row = rows.begin + task % rows.size();
        const bool may_pair = kPairsRows && task + 1 < end && row + 1 < rows.end;
        task += run_row(operands, row, may_pair, {x, std::min(x + width, g_.x.out)},
                        {channel, std::min(channel + depth, g_.outputs)}, sources);
      }
    });
    epilogue_.check();
  }

 private:
  static bool is_plain(const Axis& axis) { return axis.stride == 1 && axis.dilation == 1; }

  // With a dilation of n, every nth output is a plain convolution of every nth input.
  // Returns whether it has made the next row too.
  bool run_row(const Operands& operands, int64_t row, bool may_pair, Span xs, Span some,
               const float** sources) const {
    const int64_t image = row / g_.y.out, y = row % g_.y.out, channels = g_.outputs;
    const Span inside = g_.y.taps_inside(y);
    bool pairs = may_pair && is_plain(g_.x) && is_plain(g_.y) && y + 1 < g_.y.out &&
                 g_.y.taps == g_.x.taps && inside.size() == g_.y.taps &&
                 g_.y.taps_inside(y + 1).size() == g_.y.taps;
    DepthwiseRow job{sources, inside.size(), is_cold_ && phases_ == 1, some.size(),
                     phases_ * channels};
    job.taps = g_.x.taps, job.stride = g_.x.stride, job.dilation = g_.x.dilation / phases_;
    job.panel_stride = g_.y.taps * g_.x.taps * kPanel;
    job.weights = operands.inputs[1]->floats() + some.begin / kPanel * job.panel_stride +
                  inside.begin * g_.x.taps * kPanel;
    for (int64_t x = xs.begin; x < std::min(xs.begin + phases_, xs.end); ++x) {
      const int64_t first = g_.x.source(x, 0), phase = (first % phases_ + phases_) % phases_;
      const int64_t pixel = row * g_.x.out + x;
      for (int64_t i = 0; i < inside.size() + pairs; ++i) {
        int64_t source = source_row(image, g_.y.source(y, inside.begin + i));
        sources[i] =
            operands.inputs[0]->floats() + (source * g_.x.in + phase) * channels + some.begin;
      }
      job.pad = (phase - first) / phases_;
      job.width = ceil_div(g_.x.in - phase, phases_);
      job.out_width = ceil_div(xs.end - x, phases_);
      job.out = operands.outputs[0]->floats() + pixel * channels + some.begin;
      job.epilogue = epilogue_.register_part_at(pixel, some.begin);
      pairs = pairs && microkernels().depthwise_pair(job, g_.x.out * channels);
      if (!pairs) microkernels().depthwise(job);
    }
    for (int64_t own = row; own <= row + pairs; ++own) {
      epilogue_.run_rest({own * g_.x.out + xs.begin, xs.size(), some.begin, some.size()});
    }
    return pairs;
  }

  int64_t cached_width_ = 0;  // Of a strip whose input rows are still cached for the next row.
  int64_t phases_ = 1;
  bool is_cold_ = false;
  uint64_t table_bytes_ = 0;
  Epilogue epilogue_;
};

}  // namespace

KernelPtr make_depthwise_conv(const Op& op, HostContext& context) {
  return DepthwiseConv::make(op, context);
}

}  // namespace lite
