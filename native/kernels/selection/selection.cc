// TopK and NonZero: ops that find elements and give their indices.
#include "kernels/host_kernel.h"
#include "kernels/selection/ranking.h"

namespace lite {
namespace {

int64_t* indices_of(const Operands& operands) {
  return static_cast<int64_t*>(operands.outputs[0]->data);
}

struct TopK : HostKernel<TopK, TopKParam> {
  static constexpr const char* kName = "partial_sort";
  static constexpr size_t kInputs = 1;

  uint64_t plan(const Operands& operands) {
    const Tensor &in = *operands.inputs[0], &out = *operands.outputs[0];
    size_ = in.shape.from_end(0), count_ = out.shape.from_end(0);
    rows_ = out.shape.count() / count_;
    expect_fit(out.dtype == DType::kInt64 && count_ <= size_ &&
               is_product(in.shape.count(), rows_, size_));
    return (rows_ > 1 ? pool().threads() : 1) * 2 * size_ * sizeof(Ranked);
  }

  void run(const Operands& operands, char* scratch) override {
    const Tensor& in = *operands.inputs[0];
    const uint64_t flip = param_.largest ? ~uint64_t{0} : 0;
    pool().for_ranges(
        rows_, 8.0 * double(rows_ * size_), [&](int64_t begin, int64_t end, int thread) {
          Ranked* items = reinterpret_cast<Ranked*>(scratch) + thread * 2 * size_;
          for (int64_t row = begin; row < end; ++row) {
            with_type(in.dtype, [&](auto item) {
              const auto* from = static_cast<const decltype(item)*>(in.data) + row * size_;
              for (int64_t i = 0; i < size_; ++i) items[i] = {key_of(from[i]) ^ flip, i};
            });
            sort_first(items, size_, count_, items + size_);
            for (int64_t i = 0; i < count_; ++i)
              indices_of(operands)[row * count_ + i] = items[i].index;
          }
        });
  }

  int64_t rows_ = 0, size_ = 0, count_ = 0;
};

struct NonZero : HostKernel<NonZero, NonZeroParam> {
  static constexpr const char* kName = "scan";
  static constexpr size_t kInputs = 1;

  uint64_t plan(const Operands& operands) {
    expect_fit(operands.inputs[0]->dtype == DType::kBool &&
               operands.outputs[0]->dtype == DType::kInt64);
    return 0;
  }

  void run(const Operands& operands, char*) override {
    const char* flags = operands.inputs[0]->raw();
    const int64_t size = operands.inputs[0]->shape.count();
    const int64_t count = operands.outputs[0]->shape.count();
    int64_t *out = indices_of(operands), found = 0;
    for (int64_t i = 0; i < size; ++i) {
      if (found < count) out[found] = i;
      found += flags[i] != 0;
    }
    if (found != count) fail(found, " elements are true, not ", count);
  }
};

}  // namespace

KernelPtr make_top_k(const Op& op, HostContext& context) { return TopK::make(op, context); }
KernelPtr make_nonzero(const Op& op, HostContext& context) { return NonZero::make(op, context); }

}  // namespace lite
