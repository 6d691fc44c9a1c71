#include "kernels/program.h"
#include "kernels/table.h"

namespace lite_vulkan {
namespace {

// One of [batch, heads, tokens, size] and [batch, tokens, heads, size].
struct Heads {
  Heads(const lite_value& x, int64_t head_axis)
      : batch(x.shape[0]),
        count(x.shape[head_axis]),
        tokens(x.shape[3 - head_axis]),
        size(x.shape[3]) {
    const int64_t outer = product(x.shape[2], size), whole = product(x.shape[1], outer);
    strides = head_axis == 1 ? four(whole, outer, size) : four(whole, size, outer);
  }

  int64_t batch, count, tokens, size;
  std::array<int32_t, 4> strides;
};

class Attention final : public Kernel {
 public:
  Attention(const lite_op& op, const lite_attention_param& param)
      : axes_(ints_of(param.head_axes)),
        zeroes_nan_(param.zero_nan),
        scores_(Program::epilogue(param.scores, op, 3)) {
    require(axes_.size() == 4);
    for (size_t i = 0; i < 4; ++i) {
      const lite_value& x = i < 3 ? *op.inputs[i] : *op.outputs[0];
      require(x.dtype == LITE_FLOAT32 && x.rank == 4 && (axes_[i] == 1 || axes_[i] == 2));
    }
  }

  const char* name() const override { return "online_attention"; }

  void plan(const Operands& operands, Plan& plan) const override {
    constexpr int64_t kQueries = 8, kBlock = 32;
    const Heads q(operands[0], axes_[0]), k(operands[1], axes_[1]), v(operands[2], axes_[2]);
    const Heads y(operands.output, axes_[3]);
    expect_fit(k.count > 0 && q.count % k.count == 0 && k.batch == q.batch && k.size == q.size &&
               v.batch == k.batch && v.count == k.count && v.tokens == k.tokens &&
               y.batch == q.batch && y.count == q.count && y.tokens == q.tokens &&
               y.size == v.size);
    Dispatch dispatch(scores_.is_long() ? shaders::attention_long : shaders::attention);
    const int64_t vectors = std::min<int64_t>(ceil_div(v.size, kBlock), 4);
    dispatch.constants[0] = uint32_t(vectors), dispatch.constants[1] = zeroes_nan_;
    auto* sizes = dispatch.arguments.sizes;
    sizes[0] = four(q.tokens, k.tokens, q.size, v.size),
    sizes[1] = four(q.count, q.count / k.count);
    sizes[2] = q.strides, sizes[3] = k.strides, sizes[4] = v.strides, sizes[5] = y.strides;

    const bool is_deep =
        q.size % 4 == 0 && is_vector_aligned(operands[0]) && is_vector_aligned(operands[1]);
    for (size_t i = 0; i < 2; ++i) {
      read(dispatch, kA + i, operands[i], is_deep);
      if (!is_deep) dispatch.set_form(kA + i, LITE_FLOAT32, Lanes::kSplat);
    }
    read(dispatch, kC, operands[2], v.size % 4 == 0);
    write(dispatch, operands.output, v.size % 4 == 0);
    scores_.bind(dispatch, operands, {q.batch, q.count, q.tokens, k.tokens}, k.tokens % 4 == 0);
    dispatch.loops = uint64_t(ceil_div(k.tokens, kBlock) * (q.size / (is_deep ? 4 : 1) + 12));
    plan.launch(std::move(dispatch), q.batch * q.count * ceil_div(q.tokens, kQueries) *
                                         ceil_div(v.size, kBlock * vectors));
  }

 private:
  Sizes axes_;
  bool zeroes_nan_;
  Program scores_;
};

}  // namespace

KernelPtr make_attention(const lite_op& op) {
  const auto param = read_table(lite_read_attention_param, lite_param_of(&op), 3);
  return std::make_unique<Attention>(op, param);
}

}  // namespace lite_vulkan
