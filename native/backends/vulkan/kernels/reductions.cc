// The ops whose shaders work in the teams of shaders/teams.glsl.
#include <cstring>

#include "kernels/program.h"
#include "kernels/table.h"

namespace lite_vulkan {
namespace {

// A tensor as [outer, length, inner], with its middle axis in `parts`.
struct Lines {
  Lines(const lite_value& x, int first_axis, int last_axis)
      : outer(count_of(x, 0, first_axis)),
        length(count_of(x, first_axis, last_axis + 1)),
        inner(count_of(x, last_axis + 1, x.rank)),
        span(length) {}

  bool lanes_go_along() const { return inner == 1; }
  bool is_in_fours() const { return (lanes_go_along() ? length : inner) % 4 == 0; }
  int64_t steps() const { return lanes_go_along() ? ceil_div(span, 4) : span; }
  int64_t teams() const { return product(product(outer, parts), ceil_div(inner, 4)); }
  // Few sizes, since each is a pipeline of its own. Across lines, four teams share a cache line.
  int64_t team() const {
    if (steps() < 16 || (!lanes_go_along() && teams() >= 4096)) return 1;
    return lanes_go_along() && steps() >= 64 ? kWorkgroup : lanes_go_along() ? 8 : 16;
  }

  int64_t outer, length, inner, span, parts = 1;
};

// `extra` is the shader's own argument.
void launch_teams(Dispatch& dispatch, const lite_value& x, const Lines& lines, int64_t team,
                  int32_t extra, Plan& plan) {
  dispatch.constants[0] = uint32_t(team);
  dispatch.arguments.sizes[0] = four(lines.length, lines.inner, lines.teams());
  dispatch.arguments.sizes[0][3] = extra;
  dispatch.arguments.sizes[1] = four(lines.span, lines.parts);
  dispatch.loops += 3 * uint64_t(ceil_div(lines.steps(), team));
  read(dispatch, kA, x, lines.is_in_fours());
  plan.launch(std::move(dispatch), ceil_div(lines.teams(), kWorkgroup / team));
}

class Reduce final : public Kernel {
 public:
  Reduce(const lite_op& op, const lite_reduce_param& param)
      : kind_(param.kind), axes_(ints_of(param.axes)) {
    require(kind_ <= LITE_REDUCE_KIND_ARG_MIN && op.input_count == 1 && !axes_.empty());
    require(op.inputs[0]->dtype == LITE_FLOAT32 &&
            op.outputs[0]->dtype == (gives_index() ? LITE_INT64 : LITE_FLOAT32));
    require(axes_[0] >= 0 && axes_[0] <= axes_.back() && axes_.back() < op.inputs[0]->rank);
  }

  const char* name() const override { return "reduce_teams"; }

  void plan(const Operands& operands, Plan& plan) const override {
    constexpr int64_t kMostRounds = 1024;
    lite_value x = operands[0];
    Lines lines(x, int(axes_[0]), int(axes_.back()));
    const int64_t length = lines.length;
    expect_fit(count_of(operands.output) == product(lines.outer, lines.inner));
    expect_fit(length || !gives_index());
    // A long axis goes in parts, which keeps more of the device busy and the sums' errors small.
    while (!gives_index() && lines.steps() > kMostRounds * lines.team()) {
      lines.span = 4 * kMostRounds, lines.parts = ceil_div(lines.length, lines.span);
      if (lines.parts == 1) break;
      lite_value partial = value_of(LITE_FLOAT32, {lines.outer, lines.parts, lines.inner});
      partial.location = plan.reserve(partial.bytes);
      launch(x, lines, partial, 1, plan);
      x = partial, lines = Lines(partial, 1, 1);
    }
    launch(x, lines, operands.output, length, plan);
  }

 private:
  bool gives_index() const { return kind_ >= LITE_REDUCE_KIND_ARG_MAX; }

  void launch(const lite_value& x, const Lines& lines, const lite_value& y, int64_t divisor,
              Plan& plan) const {
    Dispatch dispatch(plan.abilities.has_subgroup_sums ? shaders::reduce_subgroups
                                                       : shaders::reduce);
    dispatch.constants[1] = lines.lanes_go_along() && !gives_index();
    dispatch.constants[2] = kind_;
    write(dispatch, y, lines.inner % 4 == 0);
    if (!gives_index())
      return launch_teams(dispatch, x, lines, lines.team(), narrow(divisor), plan);
    // Each invocation walks its own lines, one position at a time.
    dispatch.constants[0] = 1, dispatch.loops = uint64_t(lines.length);
    dispatch.arguments.sizes[0] = four(lines.length, lines.inner, lines.teams());
    dispatch.arguments.sizes[1] = four(lines.length, 1);
    read(dispatch, kA, x, lines.inner % 4 == 0);
    if (lines.inner == 1) dispatch.set_form(kA, x.dtype, Lanes::kSplat);
    plan.launch_invocations(std::move(dispatch), lines.teams());
  }

  uint32_t kind_;
  Sizes axes_;
};

class Softmax final : public Kernel {
 public:
  Softmax(const lite_op& op, const lite_softmax_param& param) : axis_(int(param.axis)) {
    require(has_only_floats(op, 1) && param.axis >= 0 && param.axis < op.inputs[0]->rank);
  }

  const char* name() const override { return "softmax_teams"; }

  void plan(const Operands& operands, Plan& plan) const override {
    expect_fit(shape_of(operands[0]) == shape_of(operands.output));
    const Lines lines(operands[0], axis_, axis_);
    Dispatch dispatch(plan.abilities.has_subgroup_sums ? shaders::softmax_subgroups
                                                       : shaders::softmax);
    dispatch.constants[1] = lines.lanes_go_along();
    write(dispatch, operands.output, lines.is_in_fours());
    launch_teams(dispatch, operands[0], lines, lines.team(), 0, plan);
  }

 private:
  int axis_;
};

class LayerNorm final : public Kernel {
 public:
  LayerNorm(const lite_op& op, const lite_layer_norm_param& param)
      : epsilon_(float(param.epsilon)),
        centres_(param.centres),
        epilogue_(Program::epilogue(param.epilogue, op, 1)) {
    require(op.inputs[0]->dtype == LITE_FLOAT32 && op.inputs[0]->rank > 0);
  }

  const char* name() const override { return "layer_norm_teams"; }

  void plan(const Operands& operands, Plan& plan) const override {
    const lite_value& x = operands[0];
    expect_fit(shape_of(x) == shape_of(operands.output));
    const Lines lines(x, x.rank - 1, x.rank - 1);
    Dispatch dispatch(epilogue_.is_long()                ? shaders::layer_norm_long
                      : plan.abilities.has_subgroup_sums ? shaders::layer_norm_subgroups
                                                         : shaders::layer_norm);
    dispatch.constants[1] = true, dispatch.constants[2] = centres_;
    write(dispatch, operands.output, lines.is_in_fours());
    epilogue_.bind(dispatch, operands, shape_of(x), lines.is_in_fours());
    int32_t epsilon;
    std::memcpy(&epsilon, &epsilon_, sizeof epsilon);
    launch_teams(dispatch, x, lines, lines.team(), epsilon, plan);
  }

 private:
  float epsilon_;
  bool centres_;
  Program epilogue_;
};

}  // namespace

KernelPtr make_reduce(const lite_op& op) {
  return std::make_unique<Reduce>(op, read_table(lite_read_reduce_param, lite_param_of(&op), 2));
}

KernelPtr make_softmax(const lite_op& op) {
  return std::make_unique<Softmax>(op, read_table(lite_read_softmax_param, lite_param_of(&op), 1));
}

KernelPtr make_layer_norm(const lite_op& op) {
  const auto param = read_table(lite_read_layer_norm_param, lite_param_of(&op), 3);
  return std::make_unique<LayerNorm>(op, param);
}

}  // namespace lite_vulkan
