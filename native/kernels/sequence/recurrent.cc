// RNN, GRU and LSTM. The sequences are sorted longest first, so those still running at a step are
// the first rows of the state, and a step is one GEMM and a few vector passes.
#include <cmath>
#include <cstring>

#include "kernels/gemm/blocking.h"
#include "kernels/sequence/sequences.h"

namespace lite {
namespace {

// The activations that have no vector form.
float squashed(const Squash& how, float x) {
  const float alpha = float(how.alpha), beta = float(how.beta);
  // clang-format off
  switch (how.kind) {
    case SquashKind::kAffine: return alpha * x + beta;
    case SquashKind::kLeakyRelu: return x < 0 ? alpha * x : x;
    case SquashKind::kThresholdedRelu: return x <= alpha ? 0 : x;
    case SquashKind::kScaledTanh: return alpha * std::tanh(beta * x);
    case SquashKind::kHardSigmoid: return std::clamp(alpha * x + beta, 0.f, 1.f);
    case SquashKind::kElu: return x < 0 ? alpha * std::expm1(x) : x;
    case SquashKind::kSoftsign: return x / (1 + std::abs(x));
    case SquashKind::kSoftplus: return std::max(x, 0.f) + std::log1p(std::exp(-std::abs(x)));
    default: return x < 0 ? 0 : x;
  }
  // clang-format on
}

// A running sequence's row of scratch holds these, each padded to whole panels. The gates come
// first, in the order of the weights.
enum Slot { kGate0, kGate1, kGate2, kGate3, kHidden, kCell, kSpare, kSlotCount };

class Recurrent : public HostKernel<Recurrent, RecurrentParam> {
 public:
  static constexpr const char* kName = "recurrent";
  static constexpr size_t kInputs = 5, kOutputs = 2;

  uint64_t plan(const Operands& operands) {
    const Tensor &x = *operands.inputs[0], &extras = *operands.inputs[3];
    hidden_ = param_.hidden;
    gates_ = gate_count(param_.cell);
    states_ = state_count(param_.cell);
    expect_fit(hidden_ > 0 && hidden_ <= kMaxFreeDim &&
               int(param_.squashes.size()) == activation_count(param_.cell) &&
               operands.inputs.size() == 4 + states_ && operands.outputs.size() == 1 + states_);
    sequences_.plan(x, *operands.inputs[1]);
    expect_panels(*operands.inputs[2], gates_, hidden_, hidden_);
    expect_float32(x), expect_float32(extras);
    has_extras_ = extras.shape.count() > 0;
    Shape result = x.shape;
    result[result.rank - 1] = hidden_;
    expect_fit(x.shape.from_end(0) == gates_ * hidden_ && operands.outputs[0]->shape == result &&
               (!has_extras_ || extras.shape.count() == extra_count(param_.cell) * hidden_));
    for (const Tensor* output : operands.outputs) expect_float32(*output);
    for (size_t i = 0; i < states_; ++i) {
      const Shape state{2, {sequences_.count(), hidden_}};
      expect_float32(*operands.inputs[4 + i]);
      expect_fit(operands.inputs[4 + i]->shape == state && operands.outputs[1 + i]->shape == state);
    }
    width_ = round_up(hidden_, kPanel);
    pitch_ = kSlotCount * width_;
    return sequences_.count() * (pitch_ * sizeof(float) + sizeof(Sequence));
  }

  void run(const Operands& operands, char* scratch) override {
    const Tensor& y = *operands.outputs[0];
    const int64_t count = sequences_.count();
    operands_ = &operands;
    rows_ = reinterpret_cast<float*>(scratch);
    order_ = reinterpret_cast<Sequence*>(rows_ + count * pitch_);
    if (sequences_.read(*operands.inputs[1], order_) * hidden_ < y.shape.count()) {
      std::memset(y.data, 0, y.bytes());
    }
    std::sort(order_, order_ + count, [](auto& a, auto& b) { return a.length > b.length; });
    for_states([&](float* own, size_t state, int64_t offset) {
      std::copy_n(operands.inputs[4 + state]->floats() + offset, hidden_, own);
    });
    step_ = 0;
    for (int64_t running = count; running; --running)
      run_until(order_[running - 1].length, running);
    for_states([&](float* own, size_t state, int64_t offset) {
      std::copy_n(own, hidden_, operands.outputs[1 + state]->floats() + offset);
    });
  }

 private:
  // Some of the running sequences.
  struct Rows {
    int64_t begin, end;
  };

  // The GEMM from one slot to some gates.
  struct Product {
    int from, first_gate;
    int64_t rows, columns;
    Blocking blocking;
  };

  float* at(int64_t row, int slot) const { return rows_ + row * pitch_ + slot * width_; }

  template <class Body>
  void for_states(const Body& body) const {
    for (int64_t row = 0; row < sequences_.count(); ++row) {
      for (size_t i = 0; i < states_; ++i) {
        body(at(row, kHidden + int(i)), i, order_[row].index * hidden_);
      }
    }
  }

  void run_until(int64_t end, int64_t running) {
    if (step_ == end) return;
    // This GRU's candidate needs the reset gate first, so it takes a GEMM of its own.
    const bool is_split = param_.cell == Cell::kGru && !param_.reset_after;
    const Product first = plan_product(running, kHidden, kGate0, is_split ? 2 : gates_);
    const Product second = is_split ? plan_product(running, kSpare, kGate2, 1) : Product{};
    auto for_rows = [&](const auto& body) {
      pool().for_ranges(running, double(running * gates_ * hidden_),
                        [&](int64_t begin, int64_t end, int) { body(Rows{begin, end}); });
    };
    for (; step_ < end; ++step_) {
      multiply(first);
      if (is_split) {
        for_rows([&](Rows rows) { open_gru_gates(rows); });
        multiply(second);
      }
      for_rows([&](Rows rows) { finish_step(rows); });
    }
  }

  Product plan_product(int64_t rows, int from, int first_gate, int gates) const {
    Product product{from, first_gate, rows, gates * width_, {}};
    product.blocking.plan(1, rows, product.columns, hidden_, 0, pool());
    return product;
  }

  // Large weights are read forwards and backwards in turn, so that a step starts on those that the
  // last one left in the cache.
  void multiply(const Product& product) const {
    constexpr int64_t kFewRows = 6, kStrip = 4 * kPanel;
    const float* panels = operands_->inputs[2]->floats() + product.first_gate * width_ * hidden_;
    auto run_area = [&](int64_t, const Area& area, int) {
      Gemm p = panel_gemm(panels, hidden_, area);
      p.a = at(area.row, product.from);
      p.c = at(area.row, product.first_gate) + area.column;
      p.a_stride = p.c_stride = pitch_;
      microkernels().gemm(p);
    };
    if (product.rows > kFewRows || !product.blocking.streams()) {
      return product.blocking.run(pool(), run_area);
    }
    const double cycles = product.blocking.cycles();
    const int64_t strips = ceil_div(product.columns, kStrip), shares = pool().threads_for(cycles);
    pool().for_ranges(shares, cycles, [&](int64_t begin, int64_t end, int thread) {
      FlushDenormals flush;
      const Span own{strips * begin / shares, strips * end / shares};
      for (int64_t i = 0; i < own.size(); ++i) {
        const int64_t column = (step_ % 2 ? own.end - 1 - i : own.begin + i) * kStrip;
        run_area(0, {0, product.rows, column, std::min(kStrip, product.columns - column)}, thread);
      }
    });
  }

  void finish_step(Rows rows) const {
    if (param_.cell == Cell::kLstm) {
      finish_lstm(rows);
    } else if (param_.cell == Cell::kGru) {
      finish_gru(rows);
    } else {
      add_input(rows, kGate0, 1);
      activate(rows, 0, kGate0, kHidden);
    }
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      std::copy_n(at(row, kHidden), hidden_,
                  operands_->outputs[0]->floats() + place(row) * hidden_);
    }
  }

  void open_gru_gates(Rows rows) const {
    add_input(rows, kGate0, 2);
    activate(rows, 0, kGate0, kGate0, 2);
    if (!param_.reset_after) apply(rows, Fn::kMul, kSpare, kGate1, kHidden);
  }

  void finish_gru(Rows rows) const {
    if (has_extras_) apply(rows, Fn::kAdd, kGate2, kGate2, extra(0));
    if (param_.reset_after) {
      open_gru_gates(rows);
      apply(rows, Fn::kMul, kGate2, kGate2, kGate1);
    }
    add_input(rows, kGate2, 1);
    activate(rows, 1, kGate2, kGate2);
    const int weighed = param_.complement ? kGate2 : kHidden, rest = kGate2 + kHidden - weighed;
    blend(rows, kHidden, kGate0, weighed, rest);
  }

  void finish_lstm(Rows rows) const {
    auto peep = [&](int gate) {
      apply(rows, Fn::kMul, kSpare, kCell, extra(gate));
      apply(rows, Fn::kAdd, gate, gate, kSpare);
    };
    add_input(rows, kGate0, 4);
    if (has_extras_) peep(kGate0), peep(kGate1);
    activate(rows, 0, kGate0, kGate0, has_extras_ ? 2 : 3);
    activate(rows, 1, kGate3, kGate3);
    if (param_.complement) {
      blend(rows, kCell, kGate0, kGate3, kCell);
    } else {
      apply(rows, Fn::kMul, kGate3, kGate3, kGate0);
      apply(rows, Fn::kMul, kCell, kCell, kGate1);
      apply(rows, Fn::kAdd, kCell, kCell, kGate3);
    }
    if (has_extras_) peep(kGate2), activate(rows, 0, kGate2, kGate2);
    squash(param_.squashes[2], tile(rows, kSpare, kCell));
    apply(rows, Fn::kMul, kHidden, kSpare, kGate2);
  }

  // The row of the input and the output that a sequence has reached.
  int64_t place(int64_t row) const {
    const Sequence& sequence = order_[row];
    int64_t step = param_.reverse ? sequence.length - 1 - step_ : step_;
    return sequence.first_row + step * sequences_.stride();
  }

  void add_input(Rows rows, int gate, int count) const {
    const TileFunction add = microkernels().step(int(Fn::kAdd));
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const float* x = operands_->inputs[0]->floats() + (place(row) * gates_ + gate) * hidden_;
      add({count, hidden_, {{at(row, gate), width_, 1}, {x, hidden_, 1}}, at(row, gate), width_});
    }
  }

  StridedView extra(int index) const {
    return {operands_->inputs[3]->floats() + index * hidden_, 0, 1};
  }

  // Several slots take in the padding between them, which no result reads.
  Tile tile(Rows rows, int to, int from, int slots = 1) const {
    StridedView in{at(rows.begin, from), pitch_, 1};
    return {
        rows.end - rows.begin, (slots - 1) * width_ + hidden_, {in}, at(rows.begin, to), pitch_};
  }

  void apply(Rows rows, Fn fn, int to, int left, StridedView right) const {
    Tile operands = tile(rows, to, left);
    operands.in[1] = right;
    microkernels().step(int(fn))(operands);
  }
  void apply(Rows rows, Fn fn, int to, int left, int right) const {
    apply(rows, fn, to, left, StridedView{at(rows.begin, right), pitch_, 1});
  }

  // to = gate * weighed + (1 - gate) * rest
  void blend(Rows rows, int to, int gate, int weighed, int rest) const {
    apply(rows, Fn::kSub, kSpare, weighed, rest);
    apply(rows, Fn::kMul, kSpare, kSpare, gate);
    apply(rows, Fn::kAdd, to, kSpare, rest);
  }

  void activate(Rows rows, int which, int from, int to, int slots = 1) const {
    if (param_.clip > 0) {
      const float high = float(param_.clip), low = -high;
      Tile operands = tile(rows, from, from, slots);
      operands.in[1] = {&low, 0, 0}, operands.in[2] = {&high, 0, 0};
      microkernels().step(int(Fn::kClip))(operands);
    }
    squash(param_.squashes[which], tile(rows, to, from, slots));
  }

  void squash(const Squash& how, const Tile& operands) const {
    if (how.kind == SquashKind::kSigmoid) return microkernels().step(int(Fn::kSigmoid))(operands);
    if (how.kind == SquashKind::kTanh) return microkernels().step(int(Fn::kTanh))(operands);
    for (int64_t row = 0; row < operands.rows; ++row) {
      const float* in = static_cast<const float*>(operands.in[0].data) + row * pitch_;
      float* out = static_cast<float*>(operands.out) + row * pitch_;
      for (int64_t i = 0; i < operands.columns; ++i) out[i] = squashed(how, in[i]);
    }
  }

  Sequences sequences_;
  int64_t hidden_ = 0, width_ = 0, pitch_ = 0;
  int gates_ = 0;
  size_t states_ = 0;
  bool has_extras_ = false;

  // Valid during a run.
  const Operands* operands_ = nullptr;
  float* rows_ = nullptr;
  Sequence* order_ = nullptr;
  int64_t step_ = 0;
};

}  // namespace

KernelPtr make_recurrent(const Op& op, HostContext& context) {
  return Recurrent::make(op, context);
}

}  // namespace lite
