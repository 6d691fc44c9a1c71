// Indirect convolution: a GEMM whose left side is a table of pointers into the image.
#include <utility>

#include "kernels/conv/planar_conv.h"
#include "kernels/conv/winograd_conv.h"
#include "kernels/gemm/blocking.h"

namespace lite {
namespace {

constexpr bool kHasWinograd = is_built(LITE_BUILT_KERNELS, "winograd");
constexpr int64_t kBundleChannels = 128;

// Fills the pointers for a block of output pixels. A segment is one tap or, when there are few
// channels, a whole kernel row, which lies in one piece unless it reaches into the padding.
class Indirection {
 public:
  void plan(const Geometry& geometry, int64_t groups) {
    constexpr int64_t kFewChannels = 32;
    g_ = geometry;
    bool joins = groups == 1 && g_.x.dilation == 1 && g_.inputs < kFewChannels;
    joined_ = joins ? g_.x.taps : 1;
    across_ = g_.x.taps / joined_;
    depth_ = joined_ * (g_.inputs / groups);
  }

  void reserve(int64_t max_rows) {
    stride_ = max_rows;
    int64_t entries = checked_product(segments(), stride_);
    table_bytes_ = round_up(entries * sizeof(float*), kAlignment);
    copy_bytes_ = joined_ > 1 ? round_up(entries * depth_ * sizeof(float), kAlignment) : 0;
  }

  int64_t segments() const { return g_.y.taps * across_; }
  int64_t depth() const { return depth_; }
  int64_t stride() const { return stride_; }
  uint64_t bytes() const { return table_bytes_ + copy_bytes_; }

  // Returns the segments that meet anything but padding.
  Span fill(const float* images, const float* zeros, const Area& area, char* scratch) const {
    auto table = reinterpret_cast<const float**>(scratch);
    auto copies = reinterpret_cast<float*>(scratch + table_bytes_);
    Span used{segments(), 0};
    for (int64_t done = 0; done < area.rows;) {
      int64_t image_row = (area.row + done) / g_.x.out, x = (area.row + done) % g_.x.out;
      int64_t count = std::min(area.rows - done, g_.x.out - x);
      int64_t image = image_row / g_.y.out, y = image_row % g_.y.out;
      for (int64_t tap_y = 0, segment = 0; tap_y < g_.y.taps; ++tap_y) {
        int64_t source = g_.y.source(y, tap_y);
        for (int64_t tap_x = 0; tap_x < across_; ++tap_x, ++segment) {
          const float** entries = table + segment * stride_ + done;
          if (source < 0 || source >= g_.y.in) {
            std::fill_n(entries, count, zeros);
          } else if (fill_run(images + (image * g_.y.in + source) * g_.x.in * g_.inputs,
                              g_.x.source(x, tap_x), count, zeros, entries, copies)) {
            used = {std::min(used.begin, segment), std::max(used.end, segment + 1)};
          }
        }
      }
      done += count;
    }
    return used.end ? used : Span{0, 0};
  }

 private:
  // Fills the entries for pixels along one input row. Returns whether any of them meets it.
  bool fill_run(const float* row, int64_t first, int64_t count, const float* zeros,
                const float** entries, float*& copies) const {
    const int64_t stride = g_.x.stride, width = g_.x.in, channels = g_.inputs;
    bool meets = false;
    auto at_edge = [&](int64_t i) {
      int64_t start = first + i * stride;
      int64_t begin = std::max<int64_t>(start, 0), end = std::min(start + joined_, width);
      if (begin >= end) return zeros;
      meets = true;
      std::fill_n(copies, depth_, 0.f);
      std::copy(row + begin * channels, row + end * channels, copies + (begin - start) * channels);
      return static_cast<const float*>(std::exchange(copies, copies + depth_));
    };
    int64_t begin = 0, end = count;
    for (; begin < end && first + begin * stride < 0; ++begin) entries[begin] = at_edge(begin);
    for (; end > begin && first + (end - 1) * stride + joined_ > width; --end) {
      entries[end - 1] = at_edge(end - 1);
    }
    for (int64_t i = begin; i < end; ++i) entries[i] = row + (first + i * stride) * channels;
    return meets || begin < end;
  }

  Geometry g_;
  int64_t joined_ = 1, across_ = 1, depth_ = 0, stride_ = 0;
  uint64_t table_bytes_ = 0, copy_bytes_ = 0;
};

class Conv : public HostKernel<Conv, ConvParam, WindowKernel> {
 public:
  static constexpr const char* kName = "indirect_gemm";
  static constexpr size_t kInputs = 2;

  uint64_t plan(const Operands& operands) {
    const int64_t groups = param_.groups;
    const Geometry& g = g_ = Geometry(param_.window, *operands.inputs[0], *operands.outputs[0]);
    expect_fit(groups > 0 && g.inputs % groups == 0 && g.outputs % groups == 0);
    inputs_ = g.inputs / groups, outputs_ = g.outputs / groups;
    depth_ = checked_product(checked_product(g.y.taps, g.x.taps), inputs_);
    expect_panels(*operands.inputs[1], groups, depth_, outputs_);
    indirection_.plan(g, groups);
    if (groups == 1) dispatch_.plan(outputs_, indirection_.segments(), indirection_.depth());
    epilogue_.plan(param_.epilogue, operands, kInputs, microkernels(), !dispatch_.is_gemv());
    const bool may_tile = !dispatch_.is_gemv();
    uses_winograd_ = kHasWinograd && may_tile && winograd_.plan(g, groups, context());
    // Planes give the GEMM's bits, so instruction sets agree although only some have them.
    uses_planes_ = kHasPlanarConv && may_tile && !uses_winograd_ &&
                   planar_.plan(g, groups, context()) &&
                   planar_.pixel_cycles() < pixel_cycles(planar_.lanes());
    if (uses_planes_) return planar_.scratch_bytes();
    if (uses_winograd_) return winograd_.scratch_bytes();
    bundle_ = std::clamp<int64_t>(kBundleChannels / std::max(inputs_, outputs_), 1, groups);
    blocking_.plan(ceil_div(groups, bundle_), g.batch * g.y.out * g.x.out, outputs_,
                   depth_ * bundle_, epilogue_.cycles(), pool());
    indirection_.reserve(blocking_.max_rows());
    return pool().threads() * indirection_.bytes() + bundle_ * indirection_.depth() * sizeof(float);
  }

  std::string name() const override {
    const char* method = kHasPlanarConv && uses_planes_ ? "planar"
                         : uses_winograd_               ? "winograd"
                                                        : kName;
    return join(method, "/", microkernels().name);
  }
  int64_t grain() const override { return uses_winograd_ ? winograd_.grain() : 1; }

  void run_rows(const Operands& operands, char* scratch, Span rows, bool resumes) override {
    epilogue_.bind(operands);
    if (kHasPlanarConv && uses_planes_) {
      planar_.run({operands.inputs[0]->floats(), operands.inputs[1]->floats(),
                   operands.outputs[0]->floats(), scratch, epilogue_},
                  rows, pool());
    } else if (kHasWinograd && uses_winograd_) {
      winograd_.run(
          {operands.inputs[0]->floats(), operands.inputs[1]->floats(),
           operands.outputs[0]->floats(), reinterpret_cast<float*>(scratch), epilogue_, context()},
          rows, resumes);
    } else {
      run_directly(operands, scratch, {rows.begin * g_.x.out, rows.end * g_.x.out});
    }
    epilogue_.check();
  }

 private:
  // The GEMM's. A tile that is one vector wide waits for its loads.
  double pixel_cycles(int lanes) const {
    constexpr double kLeastStep = 0.62, kPerSegment = 1.7, kPerGroup = 3;
    const double step = std::max(0.5 * double(ceil_div(outputs_, lanes)), kLeastStep);
    return double(param_.groups) *
           (double(depth_) * step + double(indirection_.segments()) * kPerSegment + kPerGroup);
  }

  void run_directly(const Operands& operands, char* scratch, Span pixels) {
    const Tensor &x = *operands.inputs[0], &weights = *operands.inputs[1];
    const int64_t channels = g_.outputs;
    auto zeros = reinterpret_cast<float*>(scratch + pool().threads() * indirection_.bytes());
    std::fill_n(zeros, bundle_ * indirection_.depth(), 0.f);
    blocking_.run(pool(), pixels, [&](int64_t bundle, Area area, int thread) {
      const int64_t first = bundle * bundle_, count = std::min(bundle_, param_.groups - first);
      const int64_t group_floats = round_up(outputs_, kPanel) * depth_;
      char* own = scratch + thread * indirection_.bytes();
      Span used = indirection_.fill(x.floats() + first * inputs_, zeros, area, own);
      const float* panels = weights.floats() + first * group_floats;
      Gemm p = panel_gemm(panels, depth_, area);
      p.depth = indirection_.depth();
      p.segments = used.size();
      p.skipped_before = used.begin, p.skipped_after = indirection_.segments() - used.end;
      p.segment_stride = p.depth * kPanel;
      p.a_stride = indirection_.stride();
      p.table = reinterpret_cast<const float**>(own) + used.begin * p.a_stride;
      p.b += used.begin * p.segment_stride;
      p.prefetch_b = blocking_.streams() || area.row == 0;
      p.prefetch_c = blocking_.writes_far(pixels.size() * channels);
      p.c_stride = channels;
      area.column += first * outputs_;
      for (int64_t i = 0; i < count; ++i, p.b += group_floats, p.table_offset += inputs_) {
        const int64_t column = area.column + i * outputs_;
        p.c = operands.outputs[0]->floats() + area.row * channels + column;
        p.epilogue = epilogue_.register_part_at(area.row, column);
        dispatch_.run(microkernels(), p);
      }
      area.columns *= count;  // A bundle's groups are too small to be cut.
      epilogue_.run_rest(area);
    });
  }

  int64_t inputs_ = 0, outputs_ = 0, depth_ = 0;  // Of one group.
  int64_t bundle_ = 1;                            // Small groups that share a table of pointers.
  Indirection indirection_;
  Epilogue epilogue_;
  Blocking blocking_;
  GemmDispatch dispatch_;
  bool uses_winograd_ = false, uses_planes_ = false;
  WinogradConv winograd_;
  PlanarConv planar_;
};

}  // namespace

KernelPtr make_conv(const Op& op, HostContext& context) { return Conv::make(op, context); }

}  // namespace lite
