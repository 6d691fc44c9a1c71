// The ops that shaders/gemm.comp does.
#include "kernels/program.h"
#include "kernels/table.h"
#include "kernels/window.h"

namespace lite_vulkan {
namespace {

enum Kind : uint32_t { kDense, kConv, kTransposedConv };
enum Layout : uint32_t { kPanels, kPanelsInRuns, kByRow, kByColumn };
enum { kKindId, kLayoutId, kRowsId, kVectorsId, kSplitId, kHasScalesId, kIsDeepId };
constexpr int64_t kPanel = 16;

// Each of `planes` is a `rows` by `width` result.
struct Problem {
  int64_t planes, rows, width, groups, taps, depth;
};

// Larger tiles read less for each product, but a GPU needs thousands of invocations to be busy.
void launch_tiles(Dispatch& dispatch, const Problem& problem, bool is_deep, Plan& plan) {
  constexpr int64_t kBusy = 2048;
  const auto tiles = [&](int64_t rows, int64_t vectors) {
    return problem.planes * ceil_div(problem.rows, rows) * ceil_div(problem.width, 4 * vectors);
  };
  const int64_t steps = is_deep ? problem.depth / 4 : problem.depth;
  const int64_t vectors = problem.width > 4 && problem.rows >= 4 && tiles(4, 2) >= kBusy ? 2 : 1;
  const int64_t rows = problem.rows >= 4 && tiles(4, 1) >= kBusy / 8 ? 4 : 1;
  const int64_t split = rows == 1 && steps >= 32 && tiles(1, 1) < kBusy ? 8 : 1;
  const int64_t in_group = kWorkgroup / split, columns = ceil_div(problem.width, 4 * vectors);
  const int64_t row_tiles = ceil_div(problem.rows, rows);
  const int64_t widest = in_group / power_of_two_from(row_tiles, 8);
  // No wider than wastes a quarter of the invocations, unless there are too few rows to go down.
  int64_t across = power_of_two_from(columns, widest);
  while (row_tiles >= 8 && round_up(columns, across) * 3 > columns * 4) across /= 2;
  const int64_t blocks_across = ceil_div(columns, across);
  const int64_t blocks_down = ceil_div(row_tiles, in_group / across);

  Constants& constants = dispatch.constants;
  constants[kRowsId] = uint32_t(rows), constants[kVectorsId] = uint32_t(vectors);
  constants[kSplitId] = uint32_t(split), constants[kIsDeepId] = is_deep;
  dispatch.arguments.sizes[0] = four(problem.rows, problem.depth, problem.width, problem.groups);
  dispatch.arguments.sizes[5] = four(across, blocks_across, blocks_down);
  dispatch.loops = uint64_t(problem.taps) * uint64_t(ceil_div(steps, split) + 2);
  plan.launch(std::move(dispatch), product(problem.planes, product(blocks_across, blocks_down)));
}

// Returns whether the shader can take the depth four at a time.
bool read_rows(Dispatch& dispatch, const lite_value& x, int64_t depth) {
  const bool is_deep = read(dispatch, kA, x, depth % 4 == 0);
  if (!is_deep) dispatch.set_form(kA, x.dtype, Lanes::kSplat);
  return is_deep;
}

// A dense layer or a convolution, on float32 weights or on narrower ones with scales.
class Layer final : public Kernel {
 public:
  Layer(const lite_op& op, Kind kind, const Window& window, int64_t channels, int64_t groups,
        lite_list epilogue, bool has_scales)
      : kind_(kind),
        window_(window),
        channels_(channels),
        groups_(groups),
        has_scales_(has_scales),
        epilogue_(Program::epilogue(epilogue, op, 2 + has_scales)) {
    const lite_dtype weights = op.inputs[1]->dtype;
    require(op.inputs[0]->dtype == LITE_FLOAT32 && groups > 0 && channels % groups == 0);
    require(has_scales ? weights == LITE_FLOAT16 || weights == LITE_INT8 : weights == LITE_FLOAT32);
    require(!has_scales || op.inputs[2]->dtype == LITE_FLOAT32);
  }

  const char* name() const override { return kind_ == kDense ? "tiled_gemm" : "implicit_gemm"; }

  void plan(const Operands& operands, Plan& plan) const override {
    const lite_value &x = operands[0], &weights = operands[1], &y = operands.output;
    expect_fit(x.rank && from_end(y, 0) == channels_ && from_end(x, 0) % groups_ == 0);
    const int64_t depth = from_end(x, 0) / groups_, width = channels_ / groups_;
    Problem problem{groups_, count_of(y) / channels_, width, groups_, window_.taps(), depth};
    Dispatch dispatch(epilogue_.is_long() ? shaders::gemm_long : shaders::gemm);
    auto* sizes = dispatch.arguments.sizes;
    if (kind_ == kDense) {
      expect_fit(count_of(x, 0, x.rank - 1) == problem.rows);
      sizes[3] = four(1, 1);
    } else {
      window_.describe(dispatch, x, y, plan);
      int64_t height = height_of(y), row = width_of(y);
      if (kind_ == kTransposedConv) {
        height = ceil_div(height, window_.strides[0]), row = ceil_div(row, window_.strides[1]);
        problem.planes = product(groups_, window_.strides[0] * window_.strides[1]);
        problem.rows = y.shape[0] * height * row;
      }
      sizes[2][0] = narrow(height), sizes[2][1] = narrow(row);
    }

    // A transposed convolution's kernel columns lie side by side in its matrix.
    const int64_t beside = kind_ == kTransposedConv ? window_.kernel[1] : 1;
    const bool is_in_runs = weights.dtype == LITE_INT8;
    const int64_t panels = ceil_div(product(beside, width), kPanel);
    const int64_t panel_depth = round_up(product(problem.taps / beside, depth), is_in_runs ? 4 : 1);
    expect_fit(count_of(weights) == product(product(groups_, panels), panel_depth * kPanel));
    sizes[4][2] = narrow(panel_depth), sizes[4][3] = narrow(panels);
    dispatch.constants[kKindId] = kind_, dispatch.constants[kHasScalesId] = has_scales_;
    dispatch.constants[kLayoutId] = is_in_runs ? kPanelsInRuns : kPanels;

    const bool is_deep = read_rows(dispatch, x, depth), in_fours = width % 4 == 0;
    read(dispatch, kB, weights, in_fours || beside == 1);
    if (has_scales_) read_broadcast(dispatch, kC, operands[2], shape_of(y), in_fours);
    write(dispatch, y, in_fours);
    epilogue_.bind(dispatch, operands, shape_of(y), in_fours);
    launch_tiles(dispatch, problem, is_deep, plan);
  }

 private:
  Kind kind_;
  Window window_;
  int64_t channels_, groups_;
  bool has_scales_;
  Program epilogue_;
};

class MatMul final : public Kernel {
 public:
  MatMul(const lite_op& op, const lite_matmul_param& param)
      : transposes_(param.transpose_b), epilogue_(Program::epilogue(param.epilogue, op, 2)) {
    require(op.inputs[0]->dtype == LITE_FLOAT32 && op.inputs[1]->dtype == LITE_FLOAT32);
  }

  const char* name() const override { return "tiled_gemm"; }

  void plan(const Operands& operands, Plan& plan) const override {
    const lite_value &a = operands[0], &b = operands[1], &y = operands.output;
    const int64_t rows = from_end(y, 1), width = from_end(y, 0), depth = from_end(a, 0);
    expect_fit(a.rank >= 2 && b.rank >= 2 && y.rank >= 2 && from_end(a, 1) == rows &&
               from_end(b, !transposes_) == depth && from_end(b, transposes_) == width);
    Dispatch dispatch(epilogue_.is_long() ? shaders::gemm_long : shaders::gemm);
    dispatch.constants[kLayoutId] = transposes_ ? kByColumn : kByRow;
    dispatch.arguments.sizes[3] = four(1, 1);
    const bool is_deep = read_rows(dispatch, a, depth), in_fours = width % 4 == 0;
    const bool has_vectors = read(dispatch, kB, b, transposes_ ? depth % 4 == 0 : in_fours);
    const auto runs_of = [&](size_t operand, const lite_value& x) {
      return describe_broadcast(dispatch.arguments.operands[operand],
                                {x.shape, x.shape + x.rank - 2}, {y.shape, y.shape + y.rank - 2});
    };
    dispatch.set_form(kA, a.dtype, is_deep ? Lanes::kVector : Lanes::kSplat, runs_of(kA, a));
    dispatch.set_form(kB, b.dtype, has_vectors ? Lanes::kVector : Lanes::kSeparate, runs_of(kB, b));
    write(dispatch, y, in_fours);
    epilogue_.bind(dispatch, operands, shape_of(y), in_fours);
    launch_tiles(dispatch, {count_of(y, 0, y.rank - 2), rows, width, 1, 1, depth}, is_deep, plan);
  }

 private:
  bool transposes_;
  Program epilogue_;
};

}  // namespace

KernelPtr make_dense(const lite_op& op) {
  const auto param = read_table(lite_read_dense_param, lite_param_of(&op), 2);
  return std::make_unique<Layer>(op, kDense, Window(), param.channels, 1, param.epilogue, false);
}

KernelPtr make_conv(const lite_op& op) {
  const auto param = read_table(lite_read_conv_param, lite_param_of(&op), 4);
  return std::make_unique<Layer>(op, kConv, Window(lite_param_of(&op)), param.channels,
                                 param.groups, param.epilogue, false);
}

KernelPtr make_conv_transpose(const lite_op& op) {
  const auto param = read_table(lite_read_conv_transpose_param, lite_param_of(&op), 4);
  return std::make_unique<Layer>(op, kTransposedConv, Window(lite_param_of(&op)), param.channels,
                                 param.groups, param.epilogue, false);
}

KernelPtr make_quantized_conv(const lite_op& op) {
  const auto param = read_table(lite_read_quantized_conv_param, lite_param_of(&op), 8);
  require(param.arithmetic == LITE_ARITHMETIC_FLOAT32 && param.dtype == LITE_FLOAT32 &&
          !param.has_addend && !param.has_weight_zero_points);
  const Window window(lite_param_of(&op));
  return std::make_unique<Layer>(op, window.has_axes() ? kConv : kDense, window, param.channels,
                                 param.groups, param.epilogue, true);
}

KernelPtr make_matmul(const lite_op& op) {
  return std::make_unique<MatMul>(op, read_table(lite_read_matmul_param, lite_param_of(&op), 2));
}

}  // namespace lite_vulkan
