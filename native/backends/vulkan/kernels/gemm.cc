// The ops that shaders/gemm.comp does.
#include "kernels/requantize.h"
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
  bool can_split = true;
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
  const int64_t split =
      problem.can_split && rows == 1 && steps >= 32 && tiles(1, 1) < kBusy ? 8 : 1;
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

// What a dense layer and the convolutions share, whatever their types.
struct Geometry {
  Geometry(Kind own, const Window& slide, int64_t channel_count, int64_t group_count)
      : kind(own), window(slide), channels(channel_count), groups(group_count) {
    require(groups > 0 && channels % groups == 0);
  }

  // A transposed convolution's kernel columns lie side by side in its matrix.
  int64_t matrices_beside() const { return kind == kTransposedConv ? window.kernel[1] : 1; }

  Problem describe(Dispatch& dispatch, const Operands& operands, const Plan& plan) const {
    const lite_value &x = operands[0], &weights = operands[1], &y = operands.output;
    expect_fit(x.rank && from_end(y, 0) == channels && from_end(x, 0) % groups == 0);
    const int64_t depth = from_end(x, 0) / groups, width = channels / groups;
    Problem problem{groups, count_of(y) / channels, width, groups, window.taps(), depth};
    auto* sizes = dispatch.arguments.sizes;
    if (kind == kDense) {
      expect_fit(count_of(x, 0, x.rank - 1) == problem.rows);
      sizes[3] = four(1, 1);
    } else {
      window.describe(dispatch, x, y, plan);
      int64_t height = height_of(y), row = width_of(y);
      if (kind == kTransposedConv) {
        height = ceil_div(height, window.strides[0]), row = ceil_div(row, window.strides[1]);
        problem.planes = product(groups, window.strides[0] * window.strides[1]);
        problem.rows = y.shape[0] * height * row;
      }
      sizes[2][0] = narrow(height), sizes[2][1] = narrow(row);
    }
    const bool is_in_runs = weights.dtype == LITE_INT8;
    const int64_t panels = ceil_div(product(matrices_beside(), width), kPanel);
    const int64_t panel_depth =
        round_up(product(problem.taps / matrices_beside(), depth), is_in_runs ? 4 : 1);
    expect_fit(count_of(weights) == product(product(groups, panels), panel_depth * kPanel));
    sizes[4][2] = narrow(panel_depth), sizes[4][3] = narrow(panels);
    dispatch.constants[kKindId] = kind;
    dispatch.constants[kLayoutId] = is_in_runs ? kPanelsInRuns : kPanels;
    return problem;
  }

  Kind kind;
  Window window;
  int64_t channels, groups;
};

// On float32 inputs, and float32 weights or narrower ones with scales.
class Layer final : public Kernel {
 public:
  Layer(const lite_op& op, const Geometry& geometry, lite_list epilogue, bool has_scales)
      : geometry_(geometry),
        has_scales_(has_scales),
        epilogue_(Program::epilogue(epilogue, op, 2 + has_scales)) {
    const lite_dtype weights = op.inputs[1]->dtype;
    require(op.inputs[0]->dtype == LITE_FLOAT32);
    require(has_scales ? weights == LITE_FLOAT16 || weights == LITE_INT8 : weights == LITE_FLOAT32);
    require(!has_scales || op.inputs[2]->dtype == LITE_FLOAT32);
  }

  const char* name() const override {
    return geometry_.kind == kDense ? "tiled_gemm" : "implicit_gemm";
  }

  void plan(const Operands& operands, Plan& plan) const override {
    const lite_value& y = operands.output;
    Dispatch dispatch(epilogue_.is_long() ? shaders::gemm_long : shaders::gemm);
    const Problem problem = geometry_.describe(dispatch, operands, plan);
    const bool is_deep = read_rows(dispatch, operands[0], problem.depth);
    const bool in_fours = problem.width % 4 == 0;
    read(dispatch, kB, operands[1], in_fours || geometry_.matrices_beside() == 1);
    dispatch.constants[kHasScalesId] = has_scales_;
    if (has_scales_) read_broadcast(dispatch, kC, operands[2], shape_of(y), in_fours);
    write(dispatch, y, in_fours);
    epilogue_.bind(dispatch, operands, shape_of(y), in_fours);
    launch_tiles(dispatch, problem, is_deep, plan);
  }

 private:
  Geometry geometry_;
  bool has_scales_;
  Program epilogue_;
};

// Each run writes the weights whole into the scratch, since a GPU is faster at multiplying zeros.
class SparseLayer final : public Kernel {
 public:
  SparseLayer(const lite_op& op, const lite_sparse_dense_param& param)
      : depth_(param.depth), channels_(param.channels) {
    require(op.input_count >= 4 && op.inputs[2]->dtype == LITE_UINT8 &&
            op.inputs[3]->dtype == LITE_INT32 && depth_ > 0);
    const auto inputs = without_tables({op.inputs, op.inputs + op.input_count});
    lite_op dense = op;
    dense.inputs = inputs.data(), dense.input_count = inputs.size();
    layer_ = std::make_unique<Layer>(dense, Geometry(kDense, Window(), channels_, 1),
                                     param.epilogue, false);
  }

  const char* name() const override { return "unpacking_gemm"; }

  void plan(const Operands& operands, Plan& plan) const override {
    constexpr int64_t kBlock = 128;
    const int64_t blocks = ceil_div(int64_t{narrow(depth_)}, kBlock),
                  values = count_of(operands[1]);
    const int64_t sides = product(blocks, round_up(int64_t{narrow(channels_)}, 2));
    expect_fit(count_of(operands[2]) == values && count_of(operands[3]) == sides);
    lite_value panels = value_of(LITE_FLOAT32, {ceil_div(channels_, kPanel), depth_, kPanel});
    panels.location = plan.reserve(panels.bytes);
    Dispatch dispatch(shaders::unpack_sparse);
    for (size_t i = 0; i < 3; ++i) read(dispatch, kA + i, operands[1 + i], false);
    write(dispatch, panels, false);
    dispatch.arguments.sizes[0] = four(depth_, channels_, blocks, values / 2);
    dispatch.loops = 3 * kBlock;
    plan.launch_invocations(std::move(dispatch), sides);
    auto inputs = without_tables(operands.inputs);
    inputs[1] = &panels;
    layer_->plan({inputs, operands.output}, plan);
  }

 private:
  static std::vector<const lite_value*> without_tables(std::vector<const lite_value*> inputs) {
    inputs.erase(inputs.begin() + 2, inputs.begin() + 4);
    return inputs;
  }

  int64_t depth_, channels_;
  KernelPtr layer_;
};

// On uint8 inputs and int8 weights.
class IntegerLayer final : public Kernel {
 public:
  IntegerLayer(const Geometry& geometry, Requantize requantize)
      : geometry_(geometry), requantize_(std::move(requantize)) {}

  const char* name() const override { return "integer_gemm"; }

  void plan(const Operands& operands, Plan& plan) const override {
    Dispatch dispatch(requantize_.is_long()             ? shaders::gemm_integers_long
                      : plan.abilities.has_dot_products ? shaders::gemm_integers_dot
                                                        : shaders::gemm_integers);
    Problem problem = geometry_.describe(dispatch, operands, plan);
    problem.can_split = false;
    const bool is_deep = problem.depth % 4 == 0 && is_vector_aligned(operands[0]);
    read_units(dispatch, kA, operands[0], is_deep ? 4 : 1);
    write(dispatch, operands.output, problem.width % 4 == 0);
    requantize_.bind(dispatch, operands, problem.width % 4 == 0);
    launch_tiles(dispatch, problem, is_deep, plan);
  }

 private:
  Geometry geometry_;
  Requantize requantize_;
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
  const Geometry geometry(kDense, Window(), param.channels, 1);
  return std::make_unique<Layer>(op, geometry, param.epilogue, false);
}

KernelPtr make_sparse_dense(const lite_op& op) {
  const auto param = read_table(lite_read_sparse_dense_param, lite_param_of(&op), 3);
  return std::make_unique<SparseLayer>(op, param);
}

KernelPtr make_conv(const lite_op& op) {
  const auto param = read_table(lite_read_conv_param, lite_param_of(&op), 4);
  const Geometry geometry(kConv, Window(lite_param_of(&op)), param.channels, param.groups);
  return std::make_unique<Layer>(op, geometry, param.epilogue, false);
}

KernelPtr make_conv_transpose(const lite_op& op) {
  const auto param = read_table(lite_read_conv_transpose_param, lite_param_of(&op), 4);
  const Geometry geometry(kTransposedConv, Window(lite_param_of(&op)), param.channels,
                          param.groups);
  return std::make_unique<Layer>(op, geometry, param.epilogue, false);
}

KernelPtr make_quantized_conv(const lite_op& op) {
  // `allows_float16_sums` only permits what no shader here does.
  const auto param = read_table(lite_read_quantized_conv_param, lite_param_of(&op), 9);
  const Window window(lite_param_of(&op));
  const Geometry geometry(window.has_axes() ? kConv : kDense, window, param.channels, param.groups);
  if (param.arithmetic == LITE_ARITHMETIC_INT8) {
    return std::make_unique<IntegerLayer>(geometry, Requantize(op, param));
  }
  require(param.arithmetic == LITE_ARITHMETIC_FLOAT32 && param.dtype == LITE_FLOAT32 &&
          !param.has_addend && !param.has_weight_zero_points);
  return std::make_unique<Layer>(op, geometry, param.epilogue, true);
}

KernelPtr make_matmul(const lite_op& op) {
  return std::make_unique<MatMul>(op, read_table(lite_read_matmul_param, lite_param_of(&op), 2));
}

}  // namespace lite_vulkan
