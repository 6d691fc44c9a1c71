// A GEMM or a convolution on low-precision weights. A block of rows is packed once in the form that
// the CPU multiplies fastest. Its sums are then made and requantized a piece at a time, in the L1
// cache.
#include <cstring>

#include "kernels/conv/im2col.h"
#include "kernels/gemm/blocking.h"
#include "kernels/isa.h"
#include "kernels/quantized/quantized_winograd.h"
#include "kernels/quantized/short_sum_plan.h"
#include "kernels/quantized/widened_winograd.h"
#include "kernels/quantized/window_table.h"
#include "kernels/row_kernel.h"
#include "simd/denormals.h"

namespace lite {
namespace {

constexpr int64_t kTileRows = 24, kStrip = 4 * kPanel, kTasksPerThread = 4;
constexpr double kTaskCycles = 200000;
// The rows of a piece. Weights that are widened for each, or planned in shorts, must meet more.
constexpr int64_t kPieceRows = QuantizedWinograd::kMaxRows, kTallRows = 144;
// Windows are sorted within a piece, which is therefore a whole block.
constexpr int64_t kWindowRows = 216;
// Rows that go through several steps of packing take them together, this many bytes at a time.
constexpr int64_t kChunkBytes = 16 << 10;
// With fewer rows, products of matrices are mostly idle.
constexpr int64_t kMatrixRows = 6;
constexpr int64_t kShallow = 192;
// Weights that stay in the L2 cache meet few rows at a time. Others are read once for many, and
// so are all that outgrow the L1 cache where the rows need no gathering.
constexpr int64_t kResidentBytes = 256 << 10, kBlockBytes = 256 << 10, kMaxBlockRows = 288;

class QuantizedConv : public HostKernel<QuantizedConv, QuantizedConvParam, WindowKernel> {
 public:
  static constexpr const char* kName = "narrow_gemm";
  static constexpr size_t kInputs = 3;

  std::string name() const override {
    if (widens_for_winograd_) return join("widening_winograd/", microkernels().name);
    if (uses_winograd()) return join("int8_winograd/", microkernels().name);
    if (reads_windows()) return join("int8_indirect/", microkernels().name);
    if (has_small_pairs_ && products_ == Products::kPlain) {
      return join("int8_pairs/", microkernels().name);
    }
    const char* kind = is_integer() ? "int8" : is_bfloat() ? "bf16" : "widening";
    const char* const forms[] = {"_gemm/", "_dot/", "_matrix/", "_float16/"};
    return join(kind, forms[int(products_)], microkernels().name);
  }

  void prepare(const Operands& operands) override {
    const Tensor& weights = *operands.inputs[1];
    products_ = products_for(0, weights.dtype);
    const auto microkernel = [&](GemmTypes types) {
      return microkernels().gemm_config(types, products_).multiply;
    };
    // The weights are read only on a CPU where the answer matters.
    has_small_pairs_ =
        is_integer() && weights.data &&
        microkernel(GemmTypes::kUint8BySmallPairs) != microkernel(GemmTypes::kUint8ByInt8) &&
        are_small_pairs(weights);
  }

  uint64_t plan(const Operands& operands) {
    const Tensor &x = *operands.inputs[0], &weights = *operands.inputs[1];
    plan_geometry(x, *operands.outputs[0]);
    const int64_t rows = g_.batch * g_.y.out * g_.x.out;
    const GemmTypes types = gemm_types_for(x.dtype, weights.dtype);
    products_ = products_for(rows, weights.dtype);
    config_ = microkernels().gemm_config(types, products_);
    runs_ = expect_runs(weights, param_.groups, depth_, outputs_);
    padded_depth_ = runs_ * weights.shape[4];
    row_bytes_ = round_up(runs_, config_.group) * weights.shape[4] * config_.packed_size +
                 config_.extra_bytes;
    column_bytes_ = padded_depth_ * item_size(weights.dtype);
    item_size_ = item_size(x.dtype);
    gathers_ = !is_pointwise() || param_.groups > 1 || (padded_depth_ != depth_ && !is_dynamic());
    im2col_.plan(g_, param_.groups, item_size_, padded_depth_);
    reads_windows_ = kReadsWindows && param_.arithmetic == Arithmetic::kInt8 &&
                     !param_.has_weight_zero_points && windows_.plan(g_, param_.groups, config_);
    // Sums that never leave the registers need no room in the cache.
    keeps_sums_ = config_.byte_strip && operands.outputs[0]->dtype == DType::kUint8 &&
                  !param_.has_addend && param_.epilogue.size() <= 1;
    const uint64_t output_bytes = output_.plan({param_.arithmetic, param_.has_weight_zero_points,
                                                param_.has_addend, param_.epilogue, piece_rows()},
                                               operands, context());
    widens_for_winograd_ =
        !is_gemm() && widened_winograd_.plan(g_, param_, operands, config_, context());
    if (widens_for_winograd_) return widened_winograd_.scratch_bytes();
    uses_winograd_ = kHasIntegerWinograd && param_.arithmetic == Arithmetic::kInt8 &&
                     winograd_.plan(g_, param_.groups, param_.has_weight_zero_points,
                                    config_.winograd, output_bytes, context());
    if (param_.has_weight_zero_points && !uses_winograd()) fill_with_ones(ones_, depth_, 1);
    const bool may_sum_in_shorts = !uses_winograd() && !param_.has_weight_zero_points;
    short_sums_.plan(may_sum_in_shorts ? config_.short_sums : nullptr, weights, depth_, outputs_,
                     rows);
    plan_blocks();
    return uses_winograd() ? winograd_.scratch_bytes() : plan_scratch(output_bytes);
  }

  int64_t grain() const override {
    return widens_for_winograd_ ? widened_winograd_.grain()
           : uses_winograd()    ? winograd_.grain()
                                : 1;
  }

  Reading reading(size_t input) const override {
    return input == 0 && is_gemm() ? Reading::kAligned : WindowKernel::reading(input);
  }

  void run_rows(const Operands& operands, char* scratch, Span out_rows, bool resumes) override {
    if (widens_for_winograd_)
      return widened_winograd_.run(operands, scratch, out_rows, resumes, context());
    output_.bind(operands);
    if (uses_winograd()) {
      winograd_.run(operands, scratch, out_rows, resumes, output_, context());
    } else {
      run_directly(operands, scratch, out_rows, resumes);
    }
    output_.check();
  }

 private:
  void run_directly(const Operands& operands, char* scratch, Span out_rows, bool resumes) {
    const Span rows{out_rows.begin * g_.x.out, out_rows.end * g_.x.out};
    const int64_t height = even_part(rows.size(), height_, 6);
    const int64_t down = ceil_div(rows.size(), height);
    const double cycles = (cycles_ + output_.cycles()) * share(out_rows);
    for (int thread = 0; thread < pool().threads(); ++thread) at(scratch, thread).held->block = -1;
    pool().for_ranges(param_.groups * down * across_, cycles,
                      [&](int64_t begin, int64_t end, int thread) {
                        FlushDenormals flush;
                        const Scratch own = at(scratch, thread);
                        for (int64_t task = begin; task < end; ++task) {
                          const int64_t block = task / across_, group = block / down;
                          const int64_t row = rows.begin + block % down * height,
                                        column = task % across_ * width_;
                          const Area area{row, std::min(height, rows.end - row), column,
                                          std::min(width_, outputs_ - column)};
                          if (own.held->block != block) {
                            const bool is_first = !resumes && own.held->block < 0;
                            *own.held = {block, pack(operands.inputs[0]->raw(), group, area, own),
                                         false, is_first};
                            if (short_sums_.config()) measure_inputs(area.rows, own);
                            if (param_.has_weight_zero_points) sum_windows(area.rows, own);
                          }
                          multiply(operands.inputs[1]->raw(), group, area, own, thread);
                        }
                      });
  }

  // The block whose rows a thread has packed.
  struct Held {
    int64_t block;
    const char* rows;
    bool sums_in_shorts = false;
    bool is_first = false;  // The thread has yet to read the weights.
    uint32_t centre = 0;    // What that takes off them.
  };
  struct Scratch {
    Held* held;
    char *gathered, *quantized, *packed, *row_params, *sums, *output;
    uint32_t* window_sums;
    char* short_sums;
    float* deep_panels;
  };

  bool uses_winograd() const { return kHasIntegerWinograd && uses_winograd_; }
  bool reads_windows() const { return kReadsWindows && reads_windows_; }
  bool is_gemm() const { return param_.window.kernel.empty(); }
  bool is_integer() const { return sums_integers(param_.arithmetic); }
  bool is_dynamic() const { return param_.arithmetic == Arithmetic::kInt8Dynamic; }
  bool is_bfloat() const { return param_.arithmetic == Arithmetic::kBfloat16; }
  bool sums_in_blocks() const { return !is_integer() && depth_ > kMaxChain; }
  bool widens_weights() const { return !is_integer() && products_ == Products::kPlain; }
  int64_t piece_rows() const {
    if (reads_windows()) return kWindowRows;
    if (widens_weights() || config_.short_sums) return kTallRows;
    return keeps_sums_ ? kMaxBlockRows : kPieceRows;
  }
  int64_t piece_columns(int64_t rows) const {
    return config_.short_sums && rows > kPieceRows ? kStrip / 2 : kStrip;
  }
  // A chain's layers would each have their own, so shallow ones share the stack.
  int64_t deep_panels() const { return depth_ > kShallow ? config_.deep_panels : 0; }
  bool is_pointwise() const {
    auto is_plain = [](const Axis& axis) {
      return axis.taps == 1 && axis.stride == 1 && axis.pad == 0 && axis.in == axis.out;
    };
    return is_plain(g_.y) && is_plain(g_.x);
  }
  Products products_for(int64_t rows, DType weights) const {
    if (param_.arithmetic == Arithmetic::kFloat32) {
      const bool may =
          param_.allows_float16_sums && weights == DType::kFloat16 && !sums_in_blocks();
      return may && has_float16_arithmetic(microkernels()) ? Products::kFloat16 : Products::kPlain;
    }
    const DotProducts kind = is_bfloat() ? DotProducts::kBfloat16 : DotProducts::kInt8;
    if (rows >= kMatrixRows && has_matrix_products(microkernels(), kind))
      return Products::kMatrices;
    return has_dot_products(microkernels(), kind) ? Products::kDots : Products::kPlain;
  }

  GemmTypes gemm_types_for(DType x, DType weights) const {
    expect_fit(x == input_type(param_.arithmetic));
    const bool widens = param_.arithmetic == Arithmetic::kFloat32;
    if (widens && weights == DType::kFloat16) return GemmTypes::kFloatsByFloat16;
    expect_fit(weights == (is_bfloat() ? DType::kUint16 : DType::kInt8));
    if (has_small_pairs_) return GemmTypes::kUint8BySmallPairs;
    return widens        ? GemmTypes::kFloatsByInt8
           : is_bfloat() ? GemmTypes::kBfloat16
                         : GemmTypes::kUint8ByInt8;
  }

  // A GEMM is a window of one tap, over rows as the chains count them.
  void plan_geometry(const Tensor& x, const Tensor& out) {
    if (is_gemm()) {
      g_ = {};
      g_.batch = out.shape.count(0, out.shape.rank - 2);
      g_.x.in = g_.x.out = out.shape.from_end(1);
      g_.inputs = x.shape.from_end(0), g_.outputs = out.shape.from_end(0);
      expect_fit(x.shape.count(0, x.shape.rank - 1) == g_.batch * g_.x.out);
    } else {
      g_ = Geometry(param_.window, x.shape, out.shape);
    }
    const int64_t groups = param_.groups;
    expect_fit(groups > 0 && g_.inputs % groups == 0 && g_.outputs % groups == 0);
    outputs_ = g_.outputs / groups;
    depth_ = checked_product(checked_product(g_.y.taps, g_.x.taps), g_.inputs / groups);
  }

  void plan_blocks() {
    const int64_t rows = g_.batch * g_.y.out * g_.x.out, strips = ceil_div(outputs_, kStrip);
    const int64_t row_bytes = std::max<int64_t>(row_bytes_, 1);
    const double vectors = double(param_.groups) * double(ceil_div(outputs_, kPanel));
    cycles_ = vectors * double(std::max<int64_t>(rows, 3)) * (double(row_bytes) / 4 + 4);
    // The pool shares even a smaller op, if the last one has spread the data over the cores.
    const int threads = pool().threads_for(3 * cycles_);
    const int64_t each =
        std::clamp<int64_t>(int64_t(cycles_ / threads / kTaskCycles), 1, kTasksPerThread);
    const int64_t tasks = ceil_div<int64_t>(threads > 1 ? threads * each : 1, param_.groups);
    const bool is_wide = is_integer() && !gathers_ && strips > 1;
    streams_ = outputs_ * column_bytes_ > (is_wide ? kChunkBytes * 2 : kResidentBytes);
    // Each block plans its sums in shorts anew, and so is as tall as if it streamed.
    const bool is_tall = streams_ || short_sums_.config();
    const int64_t fitting =
        (is_tall ? kBlockBytes : kChunkBytes << (keeps_sums_ && !gathers_)) / row_bytes / 6 * 6;
    height_ = std::clamp(fitting, widens_weights() ? kTallRows : kTileRows,
                         streams_ ? kMaxBlockRows : piece_rows());
    if (reads_windows()) height_ = piece_rows();
    // Threads that share a block's columns each pack its rows, and so share rows if they can.
    const bool by_columns = threads > 1 && shares_by_channels(rows, outputs_, threads) &&
                            (!reads_windows() || shares_fairly(outputs_, kStrip, threads));
    // A tall block takes a thread's whole share of rows, but weights are widened only once.
    const bool keeps_rows_whole = by_columns || (streams_ && !is_integer());
    const int64_t bands = keeps_rows_whole ? 1 : is_tall ? threads : tasks;
    const int64_t fair = round_up(ceil_div(rows, bands), 6);
    height_ = std::min(height_, std::max(fair, strips > 1 ? kTileRows : 6));
    const int64_t down = ceil_div(rows, height_);
    // Few columns are shared evenly only in panels, but windows meet only whole strips.
    const int64_t unit = by_columns && strips < tasks && !reads_windows() ? kPanel : kStrip;
    const int64_t parts = ceil_div(unit == kStrip ? tasks : ceil_div<int64_t>(tasks, 2), down);
    width_ = round_up(ceil_div(outputs_, parts), unit);
    across_ = ceil_div(outputs_, width_);
    const bool has_steps = gathers_ + is_dynamic() + bool(config_.pack) > 1;
    const int64_t chunk = std::max<int64_t>(kChunkBytes / (padded_depth_ * item_size_ + 1), 1);
    chunk_ = has_steps ? std::min(round_up(chunk, config_.group), height_) : height_;
  }

  // Each step of packing writes a chunk, but the last writes to its place among the packed rows.
  uint64_t plan_scratch(uint64_t output_bytes) {
    const bool is_packed = gathers_ || is_dynamic() || config_.pack;
    const int64_t chunk = checked_product(chunk_, padded_depth_);
    const int64_t sizes[] = {
        sizeof(Held),
        gathers_ && (is_dynamic() || config_.pack) ? chunk * item_size_ : 0,
        is_dynamic() && config_.pack ? chunk : 0,
        reads_windows() ? windows_.scratch_bytes(height_)
        : is_packed     ? checked_product(height_, row_bytes_) + 128
                        : 0,
        height_ * int64_t(sizeof(QuantizationParams)),
        (1 + sums_in_blocks()) * piece_rows() * piece_columns(piece_rows()) *
            int64_t(sizeof(uint32_t)),
        int64_t(output_bytes),
        param_.has_weight_zero_points * height_ * kPanel * int64_t(sizeof(uint32_t)),
        short_sums_.scratch_bytes(),
        deep_panels() * int64_t(sizeof(float))};
    thread_bytes_ = lay_out(sizes, offsets_);
    return pool().threads() * thread_bytes_;
  }

  Scratch at(char* scratch, int thread) const {
    char* own = scratch + thread * thread_bytes_;
    return {reinterpret_cast<Held*>(own),
            own + offsets_[1],
            own + offsets_[2],
            own + offsets_[3],
            own + offsets_[4],
            own + offsets_[5],
            own + offsets_[6],
            reinterpret_cast<uint32_t*>(own + offsets_[7]),
            own + offsets_[8],
            deep_panels() ? reinterpret_cast<float*>(own + offsets_[9]) : nullptr};
  }

  // The weights past the depth are zeros, but a float times zero can be NaN.
  void clear_tails(char* rows, int64_t count) const {
    const int64_t size = item_size_;
    static constexpr char kZeros[4 * sizeof(float)] = {};
    microkernels().copy_bytes({kZeros, rows + depth_ * size, 0, padded_depth_ * size, count,
                               (padded_depth_ - depth_) * size});
  }

  const char* pack(const char* x, int64_t group, const Area& area, const Scratch& own) const {
    if (reads_windows()) {
      windows_.fill(x, {area.row, area.row + area.rows}, output_.zero_point(), own.packed);
      return own.packed;
    }
    const bool is_changed = is_dynamic() || config_.pack;
    if (!gathers_ && !is_changed) return x + area.row * depth_ * item_size_;
    for (int64_t done = 0; done < area.rows; done += chunk_) {
      const int64_t first = area.row + done, count = std::min(chunk_, area.rows - done);
      char* last = own.packed + done * row_bytes_;
      const char* rows = x + first * depth_ * item_size_;
      if (gathers_) {
        char* to = is_changed ? own.gathered : last;
        im2col_.copy(microkernels(), x, group, {first, first + count}, output_.zero_point(), to);
        if (!is_integer()) clear_tails(to, count);
        rows = to;
      }
      if (is_dynamic()) {
        char* to = config_.pack ? own.quantized : last;
        microkernels().quantize_rows(reinterpret_cast<const float*>(rows),
                                     gathers_ ? padded_depth_ : depth_, count, depth_,
                                     reinterpret_cast<uint8_t*>(to), padded_depth_,
                                     reinterpret_cast<QuantizationParams*>(own.row_params) + done);
        rows = to;
      }
      if (config_.pack) config_.pack(rows, count, padded_depth_, last);
    }
    return own.packed;
  }

  void measure_inputs(int64_t rows, const Scratch& own) const {
    uint32_t total = 0;
    const auto params = reinterpret_cast<const QuantizationParams*>(own.row_params);
    for (int64_t row = 0; row < rows && is_dynamic(); ++row)
      total += uint8_t(params[row].zero_point);
    const uint32_t centre = is_dynamic() ? total / uint32_t(rows) : output_.zero_point();
    const ShortSums sizes = short_sums_.at(own.short_sums, centre, 0);
    if (short_sums_.config()->measure_inputs(own.held->rows, rows, row_bytes_, sizes)) {
      own.held->sums_in_shorts = true, own.held->centre = centre;
    }
  }

  void sum_windows(int64_t rows, const Scratch& own) const {
    config_.multiply(
        {rows, 1, runs_, own.held->rows, ones_.data(), false, own.window_sums, kPanel});
  }

  void multiply(const char* weights, int64_t group, const Area& area, const Scratch& own,
                int thread) {
    weights += group * round_up(outputs_, kPanel) * column_bytes_;
    auto sums = reinterpret_cast<uint32_t*>(own.sums);
    const int64_t height = even_part(area.rows, piece_rows(), 6);
    const bool may_finish = !reads_windows() && !param_.has_weight_zero_points && !sums_in_blocks();
    // Bytes that come straight from the registers need no narrow pieces.
    const bool makes_bytes = may_finish && config_.byte_strip && !is_dynamic() &&
                             output_.open(area, thread, own.output).scales_to_bytes();
    const int64_t width = makes_bytes ? area.columns : piece_columns(height);
    for (int64_t column = area.column, end = column + area.columns; column < end; column += width) {
      for (int64_t done = 0; done < area.rows; done += height) {
        const Area piece{area.row + done, std::min(height, area.rows - done),
                         group * outputs_ + column, std::min(width, end - column)};
        const int64_t stride = makes_bytes ? config_.byte_strip : round_up(piece.columns, kPanel);
        QuantizedGemm gemm{piece.rows,
                           piece.columns,
                           runs_,
                           own.held->rows + done * row_bytes_,
                           weights + column * column_bytes_,
                           done == 0 && (streams_ || own.held->is_first),
                           sums,
                           stride};
        gemm.deep_panels = own.deep_panels;
        Requantization job = output_.open(piece, thread, own.output);
        job.zero_point -= config_.input_shift + own.held->centre;
        if (is_dynamic())
          job.row_params = reinterpret_cast<const QuantizationParams*>(own.row_params) + done;
        if (makes_bytes || (may_finish && config_.finishes &&
                            piece.rows >= GemmConfig::kRowsToFinish && config_.finishes(job)))
          gemm.output = &job;
        if (own.held->sums_in_shorts) {
          const int64_t panel = group * ceil_div(outputs_, kPanel) + column / kPanel;
          const ShortSums sizes = short_sums_.at(own.short_sums, own.held->centre, panel);
          gemm.short_sums = &sizes;
          short_sums_.config()->multiply(gemm);
        } else if (reads_windows()) {
          gemm.windows = reinterpret_cast<const ImageWindows*>(own.held->rows);
          config_.multiply_windows(gemm);
        } else {
          sums_in_blocks() ? multiply_in_blocks(gemm) : config_.multiply(gemm);
        }
        if (const int8_t* zero_points = output_.weight_zero_points()) {
          microkernels().take_off_zero_points(sums, stride, piece.rows, piece.columns,
                                              zero_points + piece.column,
                                              own.window_sums + done * kPanel);
        }
        if (!gemm.output) microkernels().requantize(job, {sums, stride, piece.rows, piece.columns});
        output_.close(piece, thread, own.output);
      }
    }
  }

  // Each block after the first is summed behind `c`, and added to it.
  void multiply_in_blocks(QuantizedGemm p) const {
    const int64_t run = padded_depth_ / runs_, runs = block_length(depth_) / run;
    uint32_t *totals = p.c, *block = p.c + piece_rows() * kStrip;
    const int64_t count = p.rows * p.c_stride;
    for (int64_t left = runs_;; left -= runs, p.c = block) {
      p.unread_runs = runs_ - std::min(runs, left);
      config_.multiply(p);
      if (p.c == block) {
        microkernels().step(int(Fn::kAdd))({1, count, {{totals, 0, 1}, {block, 0, 1}}, totals, 0});
      }
      if (left <= runs) break;
      p.a += runs * run * config_.packed_size * config_.group;
      p.b += runs * kPanel * (column_bytes_ / runs_);
    }
  }

  int64_t outputs_ = 0, depth_ = 0;  // Of one group.
  int64_t runs_ = 0, padded_depth_ = 0, row_bytes_ = 0, column_bytes_ = 0, item_size_ = 0;
  int64_t height_ = 0, width_ = 0, across_ = 0, chunk_ = 0;
  bool gathers_ = false, streams_ = false, uses_winograd_ = false, has_small_pairs_ = false;
  bool widens_for_winograd_ = false, keeps_sums_ = false, reads_windows_ = false;
  double cycles_ = 0;
  uint64_t offsets_[10] = {}, thread_bytes_ = 0;
  Products products_ = Products::kPlain;
  GemmConfig config_{};
  std::vector<char> ones_;
  Im2col im2col_;
  WindowTable windows_;
  ShortSumPlan short_sums_;
  QuantizedWinograd winograd_;
  WidenedWinograd widened_winograd_;
  QuantizedOutput output_;
};

}  // namespace

KernelPtr make_quantized_conv(const Op& op, HostContext& context) {
  return QuantizedConv::make(op, context);
}

}  // namespace lite
