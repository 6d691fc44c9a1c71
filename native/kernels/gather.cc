#include <cstring>

#include "kernels/indices.h"

namespace lite {
namespace {

class Gather : public HostKernel<Gather, GatherParam> {
 public:
  static constexpr const char* kName = "gather";
  static constexpr size_t kInputs = 2;

  size_t plan(const Operands& operands) {
    const Tensor &in = *operands.inputs[0], &indices = *operands.inputs[1];
    const Tensor& out = *operands.outputs[0];
    expect_fit(param_.axis >= 0 && param_.axis < in.shape.rank && in.dtype == out.dtype);
    expect_indices(indices);
    const int axis = int(param_.axis);
    outer_ = in.shape.count(0, axis), size_ = in.shape[axis], count_ = indices.shape.count();
    int64_t inner = in.shape.count(axis + 1, in.shape.rank);
    expect_fit(__int128(outer_ * inner) * count_ == out.shape.count());
    cell_bytes_ = inner * item_size(in.dtype);
    return count_ * sizeof(int64_t);
  }

  void run(const Operands& operands, char* scratch) override {
    const int64_t* rows = checked_indices(*operands.inputs[1], size_, scratch);
    const size_t bytes = cell_bytes_;
    double cycles = double(outer_ * count_) * (3 + double(bytes) / 12);
    pool().for_ranges(outer_ * count_, cycles, [&](int64_t begin, int64_t end, int) {
      const char* table = operands.inputs[0]->raw() + begin / count_ * size_ * bytes;
      char* to = operands.outputs[0]->raw() + begin * bytes;
      for (int64_t at = begin, i = begin % count_; at < end; ++at, to += bytes) {
        const char* from = table + rows[i] * bytes;
        bytes == sizeof(float) ? std::memmove(to, from, sizeof(float))
                               : std::memmove(to, from, bytes);
        if (++i == count_) i = 0, table += size_ * bytes;
      }
    });
  }

 private:
  int64_t outer_ = 0, size_ = 0, count_ = 0;
  size_t cell_bytes_ = 0;
};

}  // namespace

KernelPtr make_gather(const Op& op, HostContext& context) { return Gather::make(op, context); }

}  // namespace lite
