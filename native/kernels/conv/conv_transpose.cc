// Transposed convolution, an output row at a time. One GEMM gives what each input pixel adds
// at each kernel column, and those pieces are then added where they overlap.
#include <numeric>

#include "kernels/gemm/blocking.h"
#include "kernels/window.h"

namespace lite {
namespace {

constexpr int64_t kBlockPixels = 96;

class ConvTranspose : public HostKernel<ConvTranspose, ConvTransposeParam, WindowKernel> {
 public:
  static constexpr const char* kName = "row_gemm";
  static constexpr size_t kInputs = 2;

  uint64_t plan(const Operands& operands) {
    const int64_t groups = param_.groups;
    g_ = Geometry(param_.window, *operands.inputs[0], *operands.outputs[0]);
    expect_fit(groups > 0 && g_.inputs % groups == 0 && g_.outputs % groups == 0);
    inputs_ = g_.inputs / groups, outputs_ = g_.outputs / groups;
    depth_ = checked_product(g_.y.taps, inputs_), columns_ = checked_product(g_.x.taps, outputs_);
    expect_panels(*operands.inputs[1], groups, depth_, columns_);
    const Axis& x = g_.x;
    tiles_row_ = groups == 1 && x.taps == x.stride && x.dilation == 1 && x.pad == 0 &&
                 x.out == x.in * x.stride;
    dispatch_.plan(columns_, g_.y.taps, inputs_);
    epilogue_.plan(param_.epilogue, operands, kInputs, microkernels(),
                   tiles_row_ && !dispatch_.is_gemv());
    table_bytes_ = round_up(g_.y.taps * kBlockPixels * sizeof(float*), kAlignment);
    thread_bytes_ = table_bytes_ + (tiles_row_ ? 0 : kBlockPixels * columns_ * sizeof(float));
    return pool().threads() * thread_bytes_ + 4 * columns_ * sizeof(float);
  }

  Span source_rows(Span rows) const override {
    const Axis& y = g_.y;
    return source_span(rows, y.in, y.out, [&](int64_t row) {
      int64_t last = row + y.pad, first = last - (y.taps - 1) * y.dilation;
      return Span{ceil_div(first, y.stride), ceil_div(last + 1, y.stride)};
    });
  }

  void run_rows(const Operands& operands, char* scratch, Span rows, bool) override {
    double cycles = double(rows.size() * g_.x.in * param_.groups) *
                    double(depth_ / g_.y.stride + 1) * double(ceil_div(columns_, kPanel));
    epilogue_.bind(operands);
    float* repeated = reinterpret_cast<float*>(scratch + pool().threads() * thread_bytes_);
    if (tiles_row_) repeat_channelwise(repeated);
    cycles += epilogue_.cycles() * share(rows);
    // A signal is one row, which is cut to share it out.
    const int64_t width =
        round_up(ceil_div(g_.x.out, ceil_div(pool().threads(), rows.size())), g_.x.stride);
    const int64_t parts = ceil_div(g_.x.out, width);
    pool().for_ranges(rows.size() * parts, cycles, [&](int64_t begin, int64_t end, int thread) {
      FlushDenormals flush;
      for (int64_t task = begin; task < end; ++task) {
        const int64_t x = task % parts * width;
        run_part(operands, rows.begin + task / parts, {x, std::min(x + width, g_.x.out)},
                 scratch + thread * thread_bytes_);
      }
    });
    epilogue_.check();
  }

 private:
  // The blocks of input pixels lie where they would in a whole row, so no sum changes its order.
  void run_part(const Operands& operands, int64_t row, Span xs, char* scratch) const {
    const Axis& x = g_.x;
    float* out = operands.outputs[0]->floats() + row * x.out * g_.outputs;
    if (!tiles_row_) std::fill_n(out + xs.begin * g_.outputs, xs.size() * g_.outputs, 0.f);
    const int64_t nearest = xs.begin + x.pad - (x.taps - 1) * x.dilation;
    const int64_t first = ceil_div(std::max<int64_t>(nearest, 0), x.stride);
    const int64_t end = std::min(ceil_div(xs.end + x.pad, x.stride), x.in);
    for (int64_t group = 0; group < param_.groups; ++group) {
      for (Span block{first, first}; (block.begin = block.end) < end;) {
        block.end = std::min(round_up(block.begin + 1, kBlockPixels), end);
        add_block(operands, row, group, block, xs, out, scratch);
      }
    }
    epilogue_.run_rest({row * x.out + xs.begin, xs.size(), 0, g_.outputs});
  }

  // A row of the GEMM spans several output pixels, so it needs each channel's values again.
  void repeat_channelwise(float* to) {
    repeated_ = epilogue_.register_part_at(0, 0);
    for (Channelwise* values :
         {&repeated_.bias, &repeated_.slope, &repeated_.scale, &repeated_.shift}) {
      if (!values->step) continue;
      for (int64_t tap = 0; tap < g_.x.taps; ++tap) to = std::copy_n(values->data, outputs_, to);
      values->data = to - columns_;
    }
  }

  void add_block(const Operands& operands, int64_t row, int64_t group, Span block, Span xs,
                 float* out, char* scratch) const {
    const int64_t x = block.begin, pixels = block.size();
    const float* panels =
        operands.inputs[1]->floats() + group * round_up(columns_, kPanel) * depth_;
    auto table = reinterpret_cast<const float**>(scratch);
    Gemm p = panel_gemm(panels, depth_, {0, pixels, 0, columns_});
    p.depth = inputs_, p.segments = 0, p.table = table, p.a_stride = kBlockPixels;
    // The kernel rows that reach one output row are evenly spaced.
    p.segment_stride = g_.y.stride / std::gcd(g_.y.stride, g_.y.dilation) * inputs_ * kPanel;
    for (int64_t tap = 0; tap < g_.y.taps; ++tap) {
      int64_t shifted = row % g_.y.out + g_.y.pad - tap * g_.y.dilation;
      if (shifted < 0 || shifted % g_.y.stride || shifted / g_.y.stride >= g_.y.in) continue;
      if (p.segments == 0) p.b += tap * inputs_ * kPanel;
      int64_t first = (row / g_.y.out * g_.y.in + shifted / g_.y.stride) * g_.x.in + x;
      const float* in = operands.inputs[0]->floats() + first * g_.inputs + group * inputs_;
      table[p.segments++ * kBlockPixels] = in;
    }
    if (p.segments == 1) {
      p.a = *table, p.table = nullptr, p.a_stride = g_.inputs;
    } else {
      for (const float** run = table; run < table + p.segments * kBlockPixels;
           run += kBlockPixels) {
        for (int64_t i = 1; i < pixels; ++i) run[i] = *run + i * g_.inputs;
      }
    }
    if (tiles_row_) {
      p.epilogue = epilogue_.register_part_at(row * g_.x.out + x * g_.x.stride, 0);
      p.epilogue.bias = repeated_.bias, p.epilogue.scale = repeated_.scale;
      p.epilogue.slope = repeated_.slope, p.epilogue.shift = repeated_.shift;
    }
    p.c = tiles_row_ ? out + x * columns_ : reinterpret_cast<float*>(scratch + table_bytes_);
    p.c_stride = columns_;
    dispatch_.run(microkernels(), p);
    if (!tiles_row_) add_overlaps(p.c, x, pixels, xs, out + group * outputs_);
  }

  void add_overlaps(const float* pieces, int64_t x, int64_t pixels, Span xs, float* out) const {
    const Axis& axis = g_.x;
    TileFunction add = microkernels().step(int(Fn::kAdd));
    for (int64_t tap = 0; tap < axis.taps; ++tap) {
      int64_t begin = 0, end = pixels;
      while (begin < end && axis.source(x + begin, tap) < xs.begin) ++begin;
      while (end > begin && axis.source(x + end - 1, tap) >= xs.end) --end;
      if (begin == end) continue;
      float* to = out + axis.source(x + begin, tap) * g_.outputs;
      StridedView sums{to, axis.stride * g_.outputs, 1};
      StridedView piece{pieces + begin * columns_ + tap * outputs_, columns_, 1};
      add({end - begin, outputs_, {sums, piece}, to, sums.row_stride});
    }
  }

  int64_t inputs_ = 0, outputs_ = 0, depth_ = 0, columns_ = 0;  // Of one group.
  bool tiles_row_ = false;  // The pieces lie side by side, so the GEMM writes the output row.
  uint64_t table_bytes_ = 0, thread_bytes_ = 0;
  Epilogue epilogue_;
  GemmDispatch dispatch_;
  RegisterEpilogue repeated_{};
};

}  // namespace

KernelPtr make_conv_transpose(const Op& op, HostContext& context) {
  return ConvTranspose::make(op, context);
}

}  // namespace lite
