// The `sparse_dense` op. A task is one tile of rows and one strip of channels.
#include "kernels/gemm/blocking.h"
#include "kernels/microkernels/sparse/api.h"

namespace lite {
namespace {

class SparseDense : public HostKernel<SparseDense, SparseDenseParam, RowKernel> {
 public:
  static constexpr const char* kName = "sparse_gemm";
  static constexpr size_t kInputs = 4;

  uint64_t plan(const Operands& operands) {
    constexpr int64_t kMaxSize = 1 << 22;
    const Tensor &x = *operands.inputs[0], &values = *operands.inputs[1];
    const Tensor &places = *operands.inputs[2], &pairs = *operands.inputs[3];
    const Shape& out = operands.outputs[0]->shape;
    const int64_t depth = param_.depth, channels = param_.channels;
    expect_float32(x), expect_float32(values);
    expect_fit(depth > 0 && depth <= kMaxSize && x.shape.from_end(0) == depth && channels > 0 &&
               channels <= kMaxSize && out.from_end(0) == channels &&
               out.count(0, out.rank - 1) == x.shape.count(0, x.shape.rank - 1));
    job_.blocks = int(ceil_div(depth, kSparseBlock)), job_.pair_stride = int(channels + 1) / 2;
    expect_fit(pairs.dtype == DType::kInt32 && places.shape == values.shape &&
               values.shape.count() < INT32_MAX &&
               pairs.bytes() == uint64_t(job_.blocks) * job_.pair_stride * sizeof(SparsePair));
    job_.steps = uint32_t(values.shape.count() / 2), job_.c_stride = int(channels);
    epilogue_.plan(param_.epilogue, operands, kInputs, microkernels());
    tile_ = microkernels().sparse_tile();
    held_.resize(pool().threads());
    // The sums follow the tile, and can double as the room that a damaged place may reach.
    const int64_t most_rows = round_up(tile_.lanes * tile_.vectors, kPanel);
    tile_floats_ = round_up(depth, kPanel) * most_rows;
    thread_floats_ = std::max(tile_floats_ + kSparseStrip * most_rows,
                              (job_.blocks + 1) * kSparseBlock * most_rows);
    return uint64_t(pool().threads()) * thread_floats_ * sizeof(float);
  }

  Reading reading(size_t input) const override {
    return input > 0 && input < kInputs ? Reading::kWhole : Reading::kAligned;
  }

  void run_rows(const Operands& operands, char* scratch, Span lines, bool) override {
    const int64_t depth = param_.depth, channels = param_.channels;
    const int64_t width = operands.outputs[0]->shape.from_end(1);
    const int64_t first = lines.begin * width, rows = lines.size() * width;
    const int64_t vectors = ceil_div(rows, tile_.lanes), tiles = ceil_div(vectors, tile_.vectors);
    const int64_t strips = ceil_div(channels, kSparseStrip);
    // Fewer rows are no quicker, since each product then waits for the last.
    const double cycles =
        double(std::max<int64_t>(rows, 16)) * double(job_.steps / 4 + (depth + channels) / 2);
    epilogue_.bind(operands);
    for (Held& held : held_) held.tile = -1;
    pool().for_ranges(tiles * strips, cycles, [&](int64_t task, int64_t end, int thread) {
      FlushDenormals flush;
      float* turned = reinterpret_cast<float*>(scratch) + thread * thread_floats_;
      SparseGemm p = job_;
      p.a = turned, p.sums = turned + tile_floats_;
      p.values = operands.inputs[1]->floats();
      p.places = static_cast<const uint8_t*>(operands.inputs[2]->data);
      for (Held& held = held_[thread]; task < end; ++task) {
        const int64_t tile = task / strips, column = task % strips * kSparseStrip;
        const int64_t top = vectors * tile / tiles * tile_.lanes, row = first + top;
        const float* x = operands.inputs[0]->floats() + row * depth;
        p.rows = int(std::min(vectors * (tile + 1) / tiles * tile_.lanes, rows) - top);
        p.columns = int(std::min<int64_t>(kSparseStrip, channels - column));
        p.pairs = static_cast<const SparsePair*>(operands.inputs[3]->data) + column / 2;
        p.c = operands.outputs[0]->floats() + row * channels + column;
        p.epilogue = epilogue_.register_part_at(row, column);
        if (held.tile != tile) {
          held = {tile, microkernels().transpose_tile(x, p.rows, int(depth), turned)};
        }
        const Area area{row, p.rows, column, p.columns};
        held.is_finite ? microkernels().sparse_gemm(p) : multiply_zeros_too(p, x, area, turned);
        epilogue_.run_rest(area);
      }
    });
    epilogue_.check();
  }

 private:
  // The tile that a thread has transposed.
  struct Held {
    int64_t tile;
    bool is_finite;
  };

  // An infinity or a NaN makes a NaN of each zero that it meets, so they go through the usual GEMM.
  [[gnu::cold, gnu::noinline]] void multiply_zeros_too(const SparseGemm& p, const float* x,
                                                       const Area& area, float* panel) const {
    const int64_t depth = param_.depth;
    for (int column = 0; column < p.columns; column += kPanel) {
      std::fill_n(panel, depth * kPanel, 0.f);
      for (int64_t block = 0; block < p.blocks; ++block) {
        for (int i = 0; i < round_up(p.columns, 2); ++i) {
          const SparsePair& pair = p.pairs[block * p.pair_stride + i / 2];
          const unsigned lane = pair.channels[i % 2] - column;
          if (lane >= kPanel || !has_steps_within(pair, p.steps)) continue;
          for (size_t step = 0, at = 2 * pair.first_step + i % 2; step < pair.steps;
               ++step, at += 2) {
            const int64_t k = block * kSparseBlock + p.places[at];
            if (k < depth) panel[k * kPanel + lane] += p.values[at];
          }
        }
      }
      Gemm whole = panel_gemm(panel, depth, {0, p.rows, 0, std::min(kPanel, p.columns - column)});
      whole.a = x, whole.a_stride = depth;
      whole.c = p.c + column, whole.c_stride = p.c_stride;
      whole.epilogue = epilogue_.register_part_at(area.row, area.column + column);
      microkernels().gemm(whole);
    }
  }

  Epilogue epilogue_;
  SparseGemm job_{};  // What all tasks share.
  SparseTile tile_{};
  std::vector<Held> held_;
  int64_t tile_floats_ = 0, thread_floats_ = 0;
};

}  // namespace

KernelPtr make_sparse_dense(const Op& op, HostContext& context) {
  return SparseDense::make(op, context);
}

}  // namespace lite
