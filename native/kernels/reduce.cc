#include <limits>

#include "kernels/host_kernel.h"

namespace lite {
namespace {

// Any kind on any type, one result at a time.
template <class T>
void reduce_one(ReduceKind kind, const T* in, int64_t length, int64_t stride, void* out,
                int64_t at) {
  using Limits = std::numeric_limits<T>;
  using Wide = std::conditional_t<Limits::is_integer, uint64_t, double>;
  T& result = static_cast<T*>(out)[at];
  if (kind == ReduceKind::kSum || kind == ReduceKind::kMean || kind == ReduceKind::kProd) {
    Wide total = kind == ReduceKind::kProd;
    for (int64_t i = 0; i < length; ++i) {
      total =
          kind == ReduceKind::kProd ? total * Wide(in[i * stride]) : total + Wide(in[i * stride]);
    }
    if (kind != ReduceKind::kMean) {
      result = T(total);
    } else if constexpr (Limits::is_integer) {
      result = T(std::conditional_t<Limits::is_signed, int64_t, uint64_t>(total) /
                 std::max<int64_t>(length, 1));
    } else {
      result = T(total / double(length));
    }
    return;
  }
  bool seeks_max = kind == ReduceKind::kMax || kind == ReduceKind::kArgMax;
  T highest = Limits::has_infinity ? Limits::infinity() : Limits::max();
  T best = !seeks_max ? highest : Limits::has_infinity ? T(-highest) : Limits::lowest();
  int64_t index = 0;
  for (int64_t i = 0; i < length && best == best; ++i) {
    T value = in[i * stride];
    if (value != value || (seeks_max ? value > best : value < best)) best = value, index = i;
  }
  if (kind >= ReduceKind::kArgMax) {
    static_cast<int64_t*>(out)[at] = index;
  } else {
    result = best;
  }
}

// Sees its input as [outer][length][inner]. A long float32 reduction is cut into chunks whose
// results are reduced again: that keeps the sum accurate, and gives the threads something to share.
class Reduce : public HostKernel<Reduce, ReduceParam> {
 public:
  static constexpr const char* kName = "fold";
  static constexpr size_t kInputs = 1;

  size_t plan(const Operands& operands) {
    const Tensor &in = *operands.inputs[0], &out = *operands.outputs[0];
    const std::vector<int64_t>& axes = param_.axes;
    expect_fit(!axes.empty() && 0 <= axes[0] && axes[0] <= axes.back() &&
               axes.back() < in.shape.rank);
    int begin = int(axes[0]), end = int(axes.back()) + 1;
    outer_ = in.shape.count(0, begin), length_ = in.shape.count(begin, end);
    inner_ = in.shape.count(end, in.shape.rank);
    expect_fit(out.shape.count() == outer_ * inner_ &&
               out.dtype == (param_.kind >= ReduceKind::kArgMax ? DType::kInt64 : in.dtype));
    folds_ = in.dtype == DType::kFloat32 && param_.kind <= ReduceKind::kMin;
    chunk_ = inner_ == 1 ? 8192 : 256;
    while (chunk_ * chunk_ < length_) chunk_ *= 2;
    chunks_ = std::max<int64_t>(ceil_div(length_, chunk_), 1);
    return folds_ && chunks_ > 1 ? outer_ * chunks_ * inner_ * sizeof(float) : 0;
  }

  void run(const Operands& operands, char* scratch) override {
    const Tensor &in = *operands.inputs[0], &out = *operands.outputs[0];
    if (!folds_) return run_typed(in, out);
    float scale = param_.kind == ReduceKind::kMean ? 1 / float(length_) : 1;
    if (chunks_ == 1) return fold(in.floats(), length_, 1, scale, out.floats());
    auto partial = reinterpret_cast<float*>(scratch);
    fold(in.floats(), length_, chunks_, 1, partial);
    fold(partial, chunks_, 1, scale, out.floats());
  }

 private:
  void fold(const float* in, int64_t length, int64_t chunks, float scale, float* out) const {
    constexpr int64_t kWidth = 1024;
    FoldKind kind = param_.kind == ReduceKind::kMax   ? FoldKind::kMax
                    : param_.kind == ReduceKind::kMin ? FoldKind::kMin
                                                      : FoldKind::kSum;
    const int64_t strips = ceil_div(inner_, kWidth);
    double cycles = double(outer_ * length * inner_) / 6;
    pool().for_ranges(outer_ * chunks * strips, cycles, [&](int64_t begin, int64_t end, int) {
      for (int64_t task = begin; task < end; ++task) {
        int64_t piece = task / strips, column = task % strips * kWidth;
        int64_t first = piece % chunks * chunk_;
        int64_t count = chunks == 1 ? length : std::min(chunk_, length - first);
        const float* from = in + (piece / chunks * length + first) * inner_ + column;
        if (inner_ == 1) {
          out[piece] = vector().fold_row(kind, from, count) * scale;
        } else {
          vector().fold({kind,
                         from,
                         {1, count},
                         {0, inner_},
                         std::min(kWidth, inner_ - column),
                         scale,
                         out + piece * inner_ + column});
        }
      }
    });
  }

  void run_typed(const Tensor& in, const Tensor& out) const {
    pool().for_ranges(
        outer_ * inner_, 2.0 * double(in.shape.count()), [&](int64_t begin, int64_t end, int) {
          with_type(in.dtype, [&](auto item) {
            const auto* items = static_cast<const decltype(item)*>(in.data);
            for (int64_t at = begin; at < end; ++at) {
              reduce_one(param_.kind, items + at / inner_ * length_ * inner_ + at % inner_, length_,
                         inner_, out.data, at);
            }
          });
        });
  }

  int64_t outer_ = 0, length_ = 0, inner_ = 0, chunk_ = 0, chunks_ = 0;
  bool folds_ = false;
};

}  // namespace

KernelPtr make_reduce(const Op& op, HostContext& context) { return Reduce::make(op, context); }

}  // namespace lite
