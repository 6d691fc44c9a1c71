// Runs a chain depth first. Each thread takes a band of the output, and of every value before it
// holds only a window of a few rows, which stays in its L2 cache.
#include <exception>
#include <utility>

#include "kernels/depth_first/row_pieces.h"
#include "kernels/depth_first/row_window.h"
#include "kernels/isa.h"
#include "runtime/schedule.h"

namespace lite {
namespace {

// Bands make the rows at their borders twice. Past this share, the threads share each op instead.
constexpr double kMaxRepeatedWork = 1.2;
// The ops of a small image share badly, so each that it has makes more repeated work worthwhile.
constexpr double kRepeatedWorkPerLayer = 0.07, kMaxSmallRepeatedWork = 1.45;
constexpr size_t kSharedBytes = 16 << 20;
constexpr double kWorthAllThreads = 1e9;
// About thrice the truth, since a chain is worth sharing sooner than an op: little of its data
// passes between the cores.
constexpr double kCyclesPerElement = 4;
// A ring's end cuts a step in two, which costs a GEMM over short rows more than sliding does.
constexpr int64_t kShortestRingRow = 24;

// One fused layer in one band.
struct BandLayer {
  std::unique_ptr<RowKernel> kernel;
  Tensor result;
  Operands operands;
  uint64_t scratch_bytes = 0;
  char* scratch = nullptr;
  RowWindow window;
  bool has_run = false;
};

struct Band {
  std::vector<BandLayer> stages;
  RowPieces pieces;
  std::exception_ptr failure;
};

// A clone of the kernel starts with none.
struct Bands : std::vector<Band> {
  Bands() = default;
  Bands(const Bands&) : std::vector<Band>() {}
};

class ConvChain : public HostKernel<ConvChain, ConvChainParam> {
 public:
  static constexpr const char* kName = "depth_first";
  static constexpr size_t kInputs = 1;

  [[gnu::cold]] void prepare(const Operands& operands) override {
    const size_t count = param_.layers.size(), inputs = operands.inputs.size();
    expect_fit(count > 0 && count <= kMaxFusedLayers);
    alone_ = std::make_shared<HostContext>(1, microkernels());
    for (KernelPtr& kernel : make_layers()) {
      const FusedLayer& layer = param_.layers[models_.size()];
      Tensor unshaped{nullptr, layer.dtype, {}};
      Operands own{{}, {&unshaped}};
      for (int64_t arg : layer.args) {
        expect_fit(arg >= 0 && uint64_t(arg) < inputs + models_.size());
        own.inputs.push_back(size_t(arg) < inputs ? operands.inputs[arg] : &unshaped);
      }
      expect_fit(layer.shape.size() == 4 && kernel->is_row_kernel());
      kernel->prepare(own);
      models_.push_back(std::move(kernel));
    }
  }

  uint64_t reshape(const Operands& operands, const std::vector<int64_t>& registers) override {
    registers_ = &registers;
    return HostKernel::reshape(operands, registers);
  }

  uint64_t plan(const Operands& operands) {
    expect_fit(!models_.empty());
    const Shape& out = operands.outputs[0]->shape;
    const int64_t rows = out.count(0, out.rank - 2);
    shape_band(own_, 0, *alone_, operands);
    schedule(own_[0], operands);
    stride_ = longest_stride(rows, level2_cache_bytes() / 2);
    const double alone = survey(rows, 1);
    const double elements = alone / double(item_size(operands.outputs[0]->dtype));
    const bool suits_bands =
        stride_ < rows || (rows >= 2 * pool().threads() &&
                           pool().threads_for(elements * kCyclesPerElement) == pool().threads());
    band_count_ = suits_bands ? size_t(pool().threads()) : 1;
    const double most_repeated =
        stride_ < rows ? kMaxRepeatedWork
                       : std::clamp(1 + kRepeatedWorkPerLayer * double(models_.size()),
                                    kMaxRepeatedWork, kMaxSmallRepeatedWork);
    shares_ops_ = pool().threads() > 1 &&
                  (band_count_ == 1 || survey(rows, band_count_) > most_repeated * alone);
    if (shares_ops_) {
      band_count_ = 1;
      shape_band(shared_, 0, context(), operands);
      schedule(shared_[0], operands);
      stride_ = longest_stride(rows, kSharedBytes);
      survey(rows, 1);
    }
    for (size_t index = 0; index < band_count_; ++index) {
      if (index) shape_band(own_, index, *alone_, operands);
      bands()[index].pieces = band_of(rows, index, band_count_);
    }
    band_bytes_ = 0;
    for (size_t layer = 0; layer < models_.size(); ++layer) {
      band_bytes_ += bands()[0].stages[layer].scratch_bytes + window_bytes(layer);
    }
    return band_count_ * band_bytes_;
  }

  void run(const Operands& operands, char* scratch) override {
    // Before any thread starts, since every band's schedule reads the first band's operands.
    for (size_t index = 0; index < band_count_; ++index) {
      for (size_t layer = 0; layer < models_.size(); ++layer)
        connect(bands()[index], layer, operands);
      bands()[index].pieces.release();
    }
    auto run_bands = [&](int64_t begin, int64_t end, int) {
      for (int64_t index = begin; index < end; ++index) {
        try {
          run_band(index, operands, scratch + index * band_bytes_);
        } catch (...) {
          bands()[index].failure = std::current_exception();
        }
      }
    };
    pool().for_ranges(int64_t(band_count_), kWorthAllThreads, run_bands);
    std::exception_ptr failure;
    for (Band& band : bands()) {
      if (band.failure) failure = std::exchange(band.failure, nullptr);
    }
    if (failure) std::rethrow_exception(failure);
  }

 private:
  Bands& bands() { return shares_ops_ ? shared_ : own_; }

  std::vector<KernelPtr> make_layers() const {
    std::vector<KernelPtr> kernels;
    NameList missing;
    for (const FusedLayer& layer : param_.layers) {
      Op op;
      op.type = layer.type, op.param = layer.param;
      op.inputs.resize(layer.args.size()), op.outputs.resize(1);
      try {
        if (!kernels.emplace_back(make_host_kernel(op, *alone_))) missing.insert(layer.type);
      } catch (const MissingKernels& parts) {
        missing.insert(parts.names.text());
      }
    }
    if (!missing.empty()) throw MissingKernels(std::move(missing));
    return kernels;
  }

  void connect(Band& band, size_t layer, const Operands& operands) const {
    Operands& own = band.stages[layer].operands;
    const size_t inputs = operands.inputs.size();
    own.inputs.clear();
    for (size_t arg : param_.layers[layer].args) {
      own.inputs.push_back(arg < inputs ? operands.inputs[arg] : &band.stages[arg - inputs].result);
    }
    own.outputs.assign(1, &band.stages[layer].result);
  }

  void shape_band(Bands& bands, size_t index, HostContext& context, const Operands& operands) {
    if (index == bands.size()) {
      bands.emplace_back().stages.resize(models_.size());
      for (size_t layer = 0; layer < models_.size(); ++layer) {
        Kernel* kernel = models_[layer]->clone(context).release();
        bands[index].stages[layer].kernel.reset(static_cast<RowKernel*>(kernel));
      }
    }
    for (size_t layer = 0; layer < models_.size(); ++layer) {
      BandLayer& stage = bands[index].stages[layer];
      stage.result = {nullptr, param_.layers[layer].dtype, {4, {}}};
      std::copy_n(param_.layers[layer].shape.begin(), 4, stage.result.shape.dims);
      stage.result.shape.check();
      connect(bands[index], layer, operands);
      bool is_empty = stage.result.bytes() == 0;
      uint64_t bytes = is_empty ? 0 : stage.kernel->reshape(stage.operands, *registers_);
      stage.scratch_bytes = round_up(bytes, kAlignment);
    }
    const Tensor &last = bands[index].stages.back().result, &out = *operands.outputs[0];
    expect_fit(last.shape == out.shape && last.dtype == out.dtype);
  }

  void schedule(const Band& band, const Operands& operands) {
    schedule_.input_count = int64_t(operands.inputs.size());
    schedule_.layers.clear();
    for (const BandLayer& stage : band.stages) {
      const std::vector<int64_t>& args = param_.layers[schedule_.layers.size()].args;
      const Shape& shape = stage.result.shape;
      const RowKernel* kernel = shape.count() ? stage.kernel.get() : nullptr;
      size_t row_bytes = shape.count(2, 4) * item_size(stage.result.dtype);
      schedule_.add({kernel, &args, &stage.operands, shape[1], row_bytes});
    }
  }

  // The most output rows in a step whose new rows fit in `budget`, evened out over the steps.
  int64_t longest_stride(int64_t rows, size_t budget) const {
    double bytes = 1;
    for (size_t layer = 0; layer + 1 < models_.size(); ++layer) {
      bytes += double(schedule_.layers[layer].row_bytes) * double(schedule_.layers[layer].height);
    }
    double fitting = double(budget) / bytes * double(schedule_.layers.back().height);
    return ceil_div(rows, ceil_div(rows, int64_t(std::clamp(fitting, 1.0, double(rows)))));
  }

  RowPieces band_of(int64_t rows, int64_t index, int64_t count) const {
    Span band{schedule_.border_at(rows * index / count),
              schedule_.border_at(rows * (index + 1) / count)};
    return {schedule_, band, stride_, count > 1};
  }

  // Sizes the windows, and returns the bytes that the busiest band makes, times the bands.
  double survey(int64_t rows, size_t count) {
    std::fill_n(window_rows_, models_.size(), 0);
    double most = 0;
    for (size_t index = 0; index < count; ++index) {
      const RowPieces pieces = band_of(rows, index, count);
      LayerSteps own;
      double made = 0;
      for (int piece = 0; piece < pieces.count(); ++piece) {
        made += survey_piece(pieces[piece], own);
        if (LayerSteps helper; piece) survey_piece(pieces[piece], helper);
      }
      most = std::max(most, made);
    }
    return most * double(count);
  }

  double survey_piece(Span rows, LayerSteps& steps) {
    double made = 0;
    schedule_.walk(rows, stride_, steps, [&](size_t layer, const LayerStep& step) {
      made += double(step.made.size() * schedule_.layers[layer].row_bytes);
      if (layer + 1 < models_.size())
        window_rows_[layer] = std::max(window_rows_[layer], step.made.end - step.kept);
    });
    return made;
  }

  void run_band(size_t index, const Operands& operands, char* scratch) {
    Band& band = bands()[index];
    for (BandLayer& stage : band.stages) stage.has_run = false;
    for (size_t turn = 0; turn < band_count_; ++turn) {
      RowPieces& pieces = bands()[(index + turn) % band_count_].pieces;
      LayerSteps steps;
      // Its own pieces carry on from each other. Each of another's starts afresh.
      for (int i = 0; i < pieces.count() - (turn > 0); ++i) {
        const int piece = turn ? pieces.count() - 1 - i : i;
        if (!pieces.claim(piece)) break;
        if (turn || !i) steps = {}, empty_windows(band, operands, scratch);
        run_piece(band, pieces[piece], steps);
      }
    }
  }

  void empty_windows(Band& band, const Operands& operands, char* scratch) const {
    for (size_t layer = 0; layer < models_.size(); ++layer) {
      BandLayer& stage = band.stages[layer];
      stage.scratch = std::exchange(scratch, scratch + stage.scratch_bytes);
      const LayerNode& node = schedule_.layers[layer];
      if (layer + 1 == models_.size()) {
        stage.window = {operands.outputs[0]->raw(), INT64_MAX, node.row_bytes, false};
        break;
      }
      const bool suits_ring =
          node.kernel && node.kernel->grain() == 1 && stage.result.shape[2] >= kShortestRingRow;
      const bool is_ring = node.only_reader && band.stages[node.only_reader].kernel->wrap_source(
                                                   suits_ring ? window_rows_[layer] : 0);
      stage.result.data = std::exchange(scratch, scratch + window_bytes(layer));
      stage.window = {stage.result.raw(), window_rows_[layer], node.row_bytes, is_ring};
    }
  }

  void run_piece(Band& band, Span piece, LayerSteps& steps) const {
    schedule_.walk(piece, stride_, steps, [&](size_t layer, const LayerStep& step) {
      BandLayer& stage = band.stages[layer];
      stage.window.fill(step, stage.result, [&](Span rows) {
        bool resumes = std::exchange(stage.has_run, true);
        stage.kernel->run_rows(stage.operands, stage.scratch, rows, resumes);
      });
    });
  }

  size_t window_bytes(size_t layer) const {
    return round_up(window_rows_[layer] * schedule_.layers[layer].row_bytes, kAlignment);
  }

  std::shared_ptr<HostContext> alone_;  // Has one thread, and so no state to race on.
  std::vector<std::shared_ptr<const Kernel>> models_;
  const std::vector<int64_t>* registers_ = nullptr;
  Bands own_, shared_;
  RowSchedule schedule_;
  bool shares_ops_ = false;
  int64_t stride_ = 0, window_rows_[kMaxFusedLayers] = {};
  size_t band_count_ = 0;
  uint64_t band_bytes_ = 0;
};

}  // namespace

KernelPtr make_conv_chain(const Op& op, HostContext& context) {
  return ConvChain::make(op, context);
}

}  // namespace lite
