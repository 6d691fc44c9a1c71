// Attention, a few queries of one head at a time, so that the scores never leave the cache.
#include <utility>

#include "kernels/gemm/blocking.h"
#include "kernels/gemm/packing.h"
#include "kernels/microkernels/sequence/api.h"

namespace lite {
namespace {

// An operand as [batch][heads][tokens][size].
struct Heads {
  Heads() = default;
  Heads(const Tensor& tensor, int64_t head_axis) {
    const bool heads_first = head_axis == 1;
    const Shape& shape = tensor.shape;
    expect_float32(tensor);
    expect_fit(shape.rank == 4);
    batch = shape[0], count = shape[heads_first ? 1 : 2], tokens = shape[heads_first ? 2 : 1];
    size = shape[3];
    head_stride = heads_first ? tokens * size : size;
    token_stride = heads_first ? size : count * size;
  }

  float* at(const Tensor& tensor, int64_t head, int64_t token) const {
    return tensor.floats() + head / count * count * tokens * size + head % count * head_stride +
           token * token_stride;
  }

  void prefetch(const Tensor& tensor, int64_t head, Span some) const {
    const float* token = at(tensor, head, some.begin);
    for (int64_t left = std::min(some.end, tokens) - some.begin; left > 0; --left) {
      for (int64_t i = 0; i < size; i += kPanel) __builtin_prefetch(token + i, 0, 2);
      asm volatile("");  // Or GCC drops the call, as one without effects.
      token += token_stride;
    }
  }

  int64_t batch = 0, count = 0, tokens = 0, size = 0, head_stride = 0, token_stride = 0;
};

constexpr int64_t kMostRows = 66;  // Of a block of scores.

class Attention : public HostKernel<Attention, AttentionParam> {
 public:
  static constexpr const char* kName = "tiled_attention";
  static constexpr size_t kInputs = 3;

  uint64_t plan(const Operands& operands) {
    constexpr int64_t kTileRows = 24, kShortRow = 512, kTasksPerThread = 4, kFewHeads = 16;
    expect_fit(param_.head_axes.size() == 4);
    q_ = Heads(*operands.inputs[0], param_.head_axes[0]);
    k_ = Heads(*operands.inputs[1], param_.head_axes[1]);
    v_ = Heads(*operands.inputs[2], param_.head_axes[2]);
    out_ = Heads(*operands.outputs[0], param_.head_axes[3]);
    for (const Heads& own : {k_, v_, out_}) expect_fit(own.batch == q_.batch);
    group_ = q_.count / std::max<int64_t>(k_.count, 1);
    expect_fit(out_.count == q_.count && v_.count == k_.count && k_.count * group_ == q_.count);
    expect_fit(k_.size == q_.size && v_.tokens == k_.tokens && out_.tokens == q_.tokens &&
               out_.size == v_.size);
    const int64_t heads = q_.batch * q_.count, length = std::max<int64_t>(k_.tokens, 1);
    Shape{4, {q_.batch, q_.count, q_.tokens, k_.tokens}}.check();
    for (size_t i = kInputs; i < operands.inputs.size(); ++i) {
      const Shape& shape = operands.inputs[i]->shape;
      expect_fit(shape.rank <= 4 && (shape.from_end(3) == 1 || shape.from_end(3) == q_.batch) &&
                 (shape.from_end(2) == 1 || shape.from_end(2) == q_.count));
    }
    // A decoder's one query reads each key once, which packing would only double.
    dispatch_.plan(q_.tokens * group_ == 1 ? 1 : kPanel, 1, q_.size);
    workers_.resize(pool().threads());
    for (Worker& worker : workers_) {
      worker.scores = {nullptr, DType::kFloat32, {2, {q_.tokens, k_.tokens}}};
      connect(worker, operands, 0);
      if (k_.tokens)
        worker.epilogue.plan(param_.scores, worker.operands, 0, microkernels(),
                             !dispatch_.is_gemv());
    }
    cycles_ = double(heads * length) * double(q_.tokens + 8) * double(q_.size + v_.size + 32) / 16;
    int threads = pool().threads_for(cycles_);
    int64_t parts = threads > 1 ? ceil_div(threads * kTasksPerThread, heads) : 1;
    if (heads % threads && heads < kFewHeads * threads) parts = round_up(parts, threads);
    // A run can be stopped only between tasks.
    constexpr double kLongestTaskCycles = 1e8;
    parts = std::max(parts, int64_t(cycles_ / double(heads) / kLongestTaskCycles));
    span_ = std::max(ceil_div(q_.tokens, parts), std::min(q_.tokens, kTileRows));
    const int64_t most_rows = length > kShortRow ? kTileRows : kMostRows;
    rows_ = std::min(span_, even_part(span_, most_rows, 6));
    // Values in rows of whole panels can be read where they lie.
    packs_values_ = v_.size % kPanel || (q_.tokens > 8 && v_.token_stride > v_.size);
    is_cold_ = outgrows_cache(4 * operands.outputs[0]->shape.count());
    key_floats_ = dispatch_.is_gemv() ? 0 : round_up(k_.tokens, kPanel) * k_.size;
    value_floats_ = packs_values_ ? round_up(v_.size, kPanel) * v_.tokens : 0;
    // The weights' rows are padded, so they start earlier than the scores that they replace.
    weight_stride_ = round_up(k_.tokens, kPanel);
    const int64_t padding = weight_stride_ - k_.tokens;
    score_offset_ =
        padding ? round_up(rows_ * padding, kPanel) + kMostWeighedAtOnce * weight_stride_ : 0;
    thread_floats_ = key_floats_ + value_floats_ + score_offset_ + rows_ * weight_stride_;
    return pool().threads() * thread_floats_ * sizeof(float);
  }

  void run(const Operands& operands, char* scratch) override {
    const int64_t parts = ceil_div(q_.tokens, span_), tasks = q_.batch * q_.count * parts;
    for (Worker& worker : workers_) worker.packed_head = -1;
    pool().for_ranges(tasks, cycles_, [&](int64_t begin, int64_t end, int thread) {
      FlushDenormals flush;
      float* own = reinterpret_cast<float*>(scratch) + thread * thread_floats_;
      for (int64_t task = begin; task < end; ++task) {
        int64_t head = task / parts, first = task % parts * span_;
        int64_t last = std::min(first + span_, q_.tokens);
        connect(workers_[thread], operands, head);
        if (std::exchange(workers_[thread].packed_head, head / group_) != head / group_)
          pack(operands, head / group_, own);
        for (int64_t row = first; row < last; row += rows_) {
          if (is_cold_ && head + 1 < q_.batch * q_.count) prefetch(operands, head + 1, row);
          attend(workers_[thread], operands, head, row, std::min(rows_, last - row), own);
        }
      }
    });
    Fault fault = Fault::kNone;
    for (Worker& worker : workers_) fault = std::max(fault, std::exchange(worker.fault, {}));
    expect_no_fault(fault);
  }

 private:
  // The epilogue sees one head, so that a mask adds in registers as a bias or a residual does. It
  // sees `scores` as whole, and starting where the block in hand puts its first row.
  struct Worker {
    Tensor scores;
    std::vector<Tensor> extras;
    Operands operands;
    Epilogue epilogue;
    Fault fault = Fault::kNone;
    int64_t packed_head = -1;
  };

  void connect(Worker& worker, const Operands& operands, int64_t head) const {
    worker.extras.resize(operands.inputs.size() - kInputs);
    worker.operands.inputs.resize(worker.extras.size());
    for (size_t i = 0; i < worker.extras.size(); ++i) {
      Tensor& extra = worker.extras[i] = *operands.inputs[kInputs + i];
      const int64_t batch = extra.shape.from_end(3), heads = extra.shape.from_end(2);
      extra.shape = {2, {extra.shape.from_end(1), extra.shape.from_end(0)}};
      const int64_t matrix =
          (batch > 1 ? head / q_.count * heads : 0) + (heads > 1 ? head % q_.count : 0);
      extra.data = extra.raw() + matrix * extra.bytes();
      worker.operands.inputs[i] = &extra;
    }
    worker.operands.outputs.assign(1, &worker.scores);
  }

  // A head's tokens may lie too far apart for the CPU to fetch them ahead by itself.
  void prefetch(const Operands& operands, int64_t head, int64_t row) const {
    const Span tokens{row, row + rows_};
    q_.prefetch(*operands.inputs[0], head, tokens);
    k_.prefetch(*operands.inputs[1], head / group_, tokens);
    v_.prefetch(*operands.inputs[2], head / group_, tokens);
    out_.prefetch(*operands.outputs[0], head, tokens);
  }

  void pack(const Operands& operands, int64_t head, float* keys) const {
    for (int64_t token = 0; !dispatch_.is_gemv() && token < k_.tokens; token += kPanel) {
      pack_panel(microkernels(), k_.at(*operands.inputs[1], head, token), k_.token_stride, true,
                 k_.size, std::min<int64_t>(kPanel, k_.tokens - token), keys + token * k_.size);
    }
    for (int64_t column = 0; packs_values_ && column < v_.size; column += kPanel) {
      pack_panel(microkernels(), v_.at(*operands.inputs[2], head, 0) + column, v_.token_stride,
                 false, v_.tokens, std::min<int64_t>(kPanel, v_.size - column),
                 keys + key_floats_ + column * v_.tokens);
    }
  }

  void weigh(Worker& worker, const float* queries, const float* keys, const Area& area,
             float* weights, float* sums) const {
    float* scores = weights + score_offset_;
    worker.scores.data =
        reinterpret_cast<void*>(uintptr_t(scores) - area.row * area.columns * sizeof(float));
    worker.epilogue.bind(worker.operands);
    Gemm p = panel_gemm(keys, k_.size, area);
    p.a = queries, p.a_stride = q_.token_stride;
    p.c = scores, p.c_stride = area.columns;
    p.epilogue = worker.epilogue.register_part_at(area.row, 0);
    if (dispatch_.is_gemv()) {
      p.rows = area.columns, p.columns = 1;
      p.a = keys, p.a_stride = k_.token_stride;
      p.b = queries, p.b_stride = 1;
    }
    dispatch_.run(microkernels(), p);
    worker.epilogue.run_rest(area);
    worker.fault = std::max(worker.fault, worker.epilogue.fault());
    // A bias is as large as the scores and comes from afar, so the next rows' is sent for.
    const float* bias =
        p.epilogue.residual_after ? p.epilogue.residual_after : p.epilogue.residual_before;
    microkernels().weigh_scores({scores, area.rows, area.columns, weights, weight_stride_, sums,
                                 bias ? bias + area.rows * area.columns : scores});
    for (int64_t row = 0; param_.zero_nan && row < area.rows; ++row) {
      if (sums[row] == sums[row]) continue;
      std::fill_n(weights + row * weight_stride_, area.columns, 0.f);
      sums[row] = 1;
    }
  }

  void attend(Worker& worker, const Operands& operands, int64_t head, int64_t row, int64_t rows,
              float* keys) const {
    float *values = keys + key_floats_, *weights = values + value_floats_;
    float sums[kMostRows];
    if (k_.tokens) {
      if (dispatch_.is_gemv()) keys = k_.at(*operands.inputs[1], head, 0);
      weigh(worker, q_.at(*operands.inputs[0], head, row), keys, {row, rows, 0, k_.tokens}, weights,
            sums);
    }
    Gemm p = panel_gemm(values, v_.tokens, {0, rows, 0, v_.size});
    if (!packs_values_) {
      p.b = v_.at(*operands.inputs[2], head / group_, 0);
      p.b_stride = v_.token_stride, p.panel_stride = kPanel;
    }
    p.a = weights, p.a_stride = weight_stride_;
    p.c = out_.at(*operands.outputs[0], head, row), p.c_stride = out_.token_stride;
    microkernels().gemm(p);
    if (k_.tokens) microkernels().divide_rows(p.c, p.c_stride, rows, v_.size, sums);
  }

  Heads q_, k_, v_, out_;
  std::vector<Worker> workers_;
  GemmDispatch dispatch_;
  int64_t group_ = 1;            // Query heads that share their keys and values.
  int64_t rows_ = 0, span_ = 0;  // Queries in a block, and in a task.
  int64_t weight_stride_ = 0, score_offset_ = 0;
  int64_t key_floats_ = 0, value_floats_ = 0, thread_floats_ = 0;
  bool packs_values_ = false, is_cold_ = false;
  double cycles_ = 0;
};

}  // namespace

KernelPtr make_attention(const Op& op, HostContext& context) {
  return Attention::make(op, context);
}

}  // namespace lite
