// The `reduce` op: the sum, mean, product, extreme or index of the extreme over adjacent axes.
#include <limits>

#include "kernels/host_kernel.h"
#include "runtime/schedule.h"
#include "runtime/tailoring.h"

namespace lite {
namespace {

constexpr bool kHasTypedReduce = has_feature("typed_reduce");

// Rounded toward zero. The sum is kept as `mean` times `count`, plus `rest`, and so cannot
// overflow.
template <class Wide, class T>
Wide integer_mean(const T* in, Wide count, int64_t stride) {
  Wide mean = 0, rest = 0;
  for (Wide left = count; left; --left, in += stride) {
    Wide x = *in, sum;
    if (__builtin_add_overflow(rest, x, &sum)) {
      mean += rest / count + x / count, sum = rest % count + x % count;
    }
    rest = sum;
  }
  if (count) mean += rest / count, rest %= count;
  return rest && mean && (rest > 0) != (mean > 0) ? mean + (rest > 0 ? 1 : -1) : mean;
}

// Any kind on any type, one result at a time.
template <class T>
void reduce_one(ReduceKind kind, const T* in, int64_t length, int64_t stride, void* out,
                int64_t at) {
  using Limits = std::numeric_limits<T>;
  using Wide = std::conditional_t<Limits::is_integer, uint64_t, double>;
  T& result = static_cast<T*>(out)[at];
  if constexpr (Limits::is_integer) {
    if (kind == ReduceKind::kMean) {
      using Exact = std::conditional_t<Limits::is_signed, int64_t, uint64_t>;
      result = T(integer_mean(in, Exact(length), stride));
      return;
    }
  }
  if (combiner(kind) == Fn::kAdd || combiner(kind) == Fn::kMul) {
    Wide total = kind == ReduceKind::kProd;
    for (int64_t i = 0; i < length; ++i) {
      total =
          kind == ReduceKind::kProd ? total * Wide(in[i * stride]) : total + Wide(in[i * stride]);
    }
    result = T(!Limits::is_integer && kind == ReduceKind::kMean ? total / Wide(length) : total);
    return;
  }
  bool seeks_max = combiner(kind) == Fn::kMax;
  T highest = Limits::has_infinity ? Limits::infinity() : Limits::max();
  T best = !seeks_max ? highest : Limits::has_infinity ? T(-highest) : Limits::lowest();
  int64_t index = 0;
  for (int64_t i = 0; i < length && best == best; ++i) {
    T value = in[i * stride];
    if (value != value || (seeks_max ? value > best : value < best)) best = value, index = i;
  }
  if (gives_index(kind)) {
    static_cast<int64_t*>(out)[at] = index;
  } else {
    result = best;
  }
}

// Sees its input as [outer][length][inner]. A long float32 reduction is cut into chunks whose
// results are reduced again, sums in float64: that keeps them accurate, and lets threads share.
class Reduce : public HostKernel<Reduce, ReduceParam> {
 public:
  static constexpr const char* kName = "fold";
  static constexpr size_t kInputs = 1;

  void prepare(const Operands& operands) override {
    if (!kHasTypedReduce && !suits_microkernel(*operands.inputs[0])) {
      throw MissingKernels({"typed_reduce"});
    }
  }

  uint64_t plan(const Operands& operands) {
    const Tensor &in = *operands.inputs[0], &out = *operands.outputs[0];
    const std::vector<int64_t>& axes = param_.axes;
    expect_fit(!axes.empty() && 0 <= axes[0] && axes[0] <= axes.back() &&
               axes.back() < in.shape.rank);
    int begin = int(axes[0]), end = int(axes.back()) + 1;
    outer_ = in.shape.count(0, begin), length_ = in.shape.count(begin, end);
    inner_ = in.shape.count(end, in.shape.rank);
    expect_fit(out.shape.count() == outer_ * inner_ &&
               out.dtype == (gives_index(param_.kind) ? DType::kInt64 : in.dtype));
    has_microkernel_ = suits_microkernel(in);
    chunk_ = inner_ == 1 ? 8192 : 256;
    chunks_ = std::max<int64_t>(ceil_div(length_, chunk_), 1);
    return has_microkernel_ && chunks_ > 1 ? outer_ * chunks_ * inner_ * sizeof(float) : 0;
  }

  void run(const Operands& operands, char* scratch) override {
    const Tensor &in = *operands.inputs[0], &out = *operands.outputs[0];
    if (kHasTypedReduce && !has_microkernel_) return run_typed(in, out);
    const double divisor = param_.kind == ReduceKind::kMean ? double(length_) : 1;
    if (chunks_ == 1) return reduce_floats(in.floats(), length_, 1, divisor, out.floats());
    auto partial = reinterpret_cast<float*>(scratch);
    reduce_floats(in.floats(), length_, chunks_, 1, partial);
    reduce_floats(partial, chunks_, 1, divisor, out.floats());
  }

 private:
  bool suits_microkernel(const Tensor& in) const {
    return in.dtype == DType::kFloat32 && !gives_index(param_.kind) &&
           combiner(param_.kind) != Fn::kMul;
  }

  void reduce_floats(const float* in, int64_t length, int64_t chunks, double divisor,
                     float* out) const {
    constexpr int64_t kWidth = 1024;
    ReduceOp kind = param_.kind == ReduceKind::kMax   ? ReduceOp::kMax
                    : param_.kind == ReduceKind::kMin ? ReduceOp::kMin
                                                      : ReduceOp::kSum;
    const int64_t strips = ceil_div(inner_, kWidth);
    const bool joins_sums = kind == ReduceOp::kSum && chunks < chunks_;
    double cycles = double(outer_ * length * inner_) / 6;
    pool().for_ranges(outer_ * chunks * strips, cycles, [&](int64_t begin, int64_t end, int) {
      for (int64_t task = begin; task < end; ++task) {
        int64_t piece = task / strips, column = task % strips * kWidth;
        int64_t first = piece % chunks * chunk_;
        int64_t count = chunks == 1 ? length : std::min(chunk_, length - first);
        const float* from = in + (piece / chunks * length + first) * inner_ + column;
        if (inner_ == 1 && !joins_sums) {
          out[piece] = microkernels().reduce_row(kind, from, count) / float(divisor);
          continue;
        }
        const int64_t width = std::min(kWidth, inner_ - column);
        float* to = out + piece * inner_ + column;
        const Reduction job{kind, from, {1, count}, {0, inner_}, width, divisor, to};
        joins_sums ? microkernels().long_sum(job) : microkernels().reduce(job);
      }
    });
  }

  // Vectors run across the results, so short rows are turned first. A long row is searched for its
  // extreme.
  void find_extremes(const float* in, int64_t* out) const {
    constexpr int64_t kWidth = 32, kShortRow = 96;
    const bool seeks_max = combiner(param_.kind) == Fn::kMax;
    const int64_t columns = inner_ == 1 ? outer_ : inner_, strips = ceil_div(columns, kWidth);
    const double cycles = double(outer_ * length_ * inner_) / 2;
    if (inner_ == 1 && length_ > kShortRow) {
      return pool().for_ranges(outer_, cycles, [&](int64_t row, int64_t end, int) {
        for (; row < end; ++row) {
          const float* first = in + row * length_;
          const float best = microkernels().reduce_row(seeks_max ? ReduceOp::kMax : ReduceOp::kMin,
                                                       first, length_);
          out[row] =
              std::find_if(first, first + length_, [=](float x) { return x == best || x != x; }) -
              first;
        }
      });
    }
    pool().for_ranges(inner_ == 1 ? strips : outer_ * strips, cycles,
                      [&](int64_t task, int64_t end, int) {
                        float turned[kShortRow * kWidth];
                        for (; task < end; ++task) {
                          const int64_t column = task % strips * kWidth,
                                        count = std::min(kWidth, columns - column);
                          const float* from = in + task / strips * length_ * inner_ + column;
                          if (inner_ == 1) {
                            microkernels().transpose(in + column * length_, length_, turned, kWidth,
                                                     count, length_);
                            from = turned;
                          }
                          microkernels().find_extremes(from, inner_ == 1 ? kWidth : inner_,
                                                       int32_t(length_), count, seeks_max ? 1 : -1,
                                                       out + task / strips * inner_ + column);
                        }
                      });
  }

  void run_typed(const Tensor& in, const Tensor& out) const {
    if (in.dtype == DType::kFloat32 && gives_index(param_.kind) && length_ <= INT32_MAX) {
      return find_extremes(in.floats(), static_cast<int64_t*>(out.data));
    }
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
  bool has_microkernel_ = false;
};

}  // namespace

KernelPtr make_reduce(const Op& op, HostContext& context) { return Reduce::make(op, context); }

}  // namespace lite
