// Reshape, transpose, slice, expand and concat: the ops that are strided copies.
#include "kernels/row_kernel.h"
#include "kernels/tensor/strided_copy.h"

namespace lite {
namespace {

int64_t stride_of(const Shape& shape, int axis) { return shape.count(axis + 1, shape.rank); }

// `Derived::describe(in, out)` adds the axes.
template <class Derived, class Param>
class CopyKernel : public HostKernel<Derived, Param> {
 public:
  static constexpr const char* kName = "strided_copy";
  static constexpr size_t kInputs = 1;

  uint64_t plan(const Operands& operands) {
    const Tensor &in = *operands.inputs[0], &out = *operands.outputs[0];
    expect_fit(in.dtype == out.dtype);
    copy_.start(in.dtype);
    static_cast<Derived&>(*this).describe(in.shape, out.shape);
    return 0;
  }

  void run(const Operands& operands, char*) override {
    copy_.run(operands.inputs[0]->raw(), operands.outputs[0]->raw(), this->context());
  }

 protected:
  StridedCopy copy_;
};

// Most reshapes are views. This is for those that need memory of their own.
struct Reshape : CopyKernel<Reshape, ReshapeParam> {
  void describe(const Shape& in, const Shape& out) {
    expect_fit(in.count() == out.count());
    copy_.add_axis(out.count(), 1, 1);
  }
};

class Transpose : public HostKernel<Transpose, TransposeParam, RowKernel> {
 public:
  static constexpr const char* kName = "strided_copy";
  static constexpr size_t kInputs = 1;

  uint64_t plan(const Operands& operands) {
    const Shape &in = operands.inputs[0]->shape, &out = operands.outputs[0]->shape;
    expect_fit(operands.inputs[0]->dtype == operands.outputs[0]->dtype && in.rank == out.rank &&
               int(param_.perm.size()) == in.rank);
    whole_.start(operands.inputs[0]->dtype);
    for (int axis = 0, seen = 0; axis < out.rank; ++axis) {
      int64_t source = param_.perm[axis];
      expect_fit(source >= 0 && source < in.rank && in[source] == out[axis] &&
                 !(seen >> source & 1));
      seen |= 1 << source;
      strides_[axis] = stride_of(in, int(source));
      whole_.add_axis(out[axis], strides_[axis], stride_of(out, axis));
    }
    return 0;
  }

  Reading reading(size_t) const override { return Reading::kWhole; }

  void run_rows(const Operands& operands, char*, Span rows, bool) override {
    const Tensor &in = *operands.inputs[0], &out = *operands.outputs[0];
    if (rows.size() == out.shape.count(0, out.shape.rank - 2)) {
      return whole_.run(in.raw(), out.raw(), context());
    }
    const int64_t height = out.shape[1], item = int64_t(item_size(in.dtype));
    for (int64_t row = rows.begin, count; row < rows.end; row += count) {
      count = std::min(rows.end - row, height - row % height);
      StridedCopy copy;
      copy.start(in.dtype);
      for (int axis = 1; axis < 4; ++axis) {
        copy.add_axis(axis == 1 ? count : out.shape[axis], strides_[axis],
                      stride_of(out.shape, axis));
      }
      copy.run(in.raw() + (row / height * strides_[0] + row % height * strides_[1]) * item,
               out.raw() + row * stride_of(out.shape, 1) * item, context());
    }
  }

 private:
  StridedCopy whole_;
  int64_t strides_[kMaxRank] = {};
};

class Slice : public HostKernel<Slice, SliceParam, RowKernel> {
 public:
  static constexpr const char* kName = "strided_copy";
  static constexpr size_t kInputs = 1;

  uint64_t plan(const Operands& operands) {
    const Shape &in = operands.inputs[0]->shape, &out = operands.outputs[0]->shape;
    const size_t rank = in.rank;
    expect_fit(operands.inputs[0]->dtype == operands.outputs[0]->dtype && in.rank == out.rank &&
               param_.starts.size() == rank && param_.steps.size() == rank);
    whole_.start(operands.inputs[0]->dtype);
    offset_ = 0, takes_channels_ = rank > 1;
    for (int axis = 0; axis < out.rank; ++axis) {
      int64_t first = param_.starts[axis], step = out[axis] > 1 ? param_.steps[axis] : 1;
      int64_t reach;
      if (first < 0 || first >= in[axis] || __builtin_mul_overflow(step, out[axis] - 1, &reach) ||
          reach < -first || reach >= in[axis] - first) {
        fail("the slice leaves axis ", axis, ", of size ", in[axis]);
      }
      offset_ += first * stride_of(in, axis);
      whole_.add_axis(out[axis], step * stride_of(in, axis), stride_of(out, axis));
      takes_channels_ &= step == 1 && (axis + 1 == out.rank || out[axis] == in[axis]);
    }
    return 0;
  }

  Reading reading(size_t) const override {
    return takes_channels_ ? Reading::kAligned : Reading::kWhole;
  }

  // Only a run of channels can be taken from some of the rows.
  void run_rows(const Operands& operands, char*, Span rows, bool) override {
    const Tensor &in = *operands.inputs[0], &out = *operands.outputs[0];
    const int64_t item = int64_t(item_size(in.dtype));
    if (rows.size() == out.shape.count(0, out.shape.rank - 2)) {
      return whole_.run(in.raw() + offset_ * item, out.raw(), context());
    }
    expect_fit(takes_channels_);
    const int64_t width = out.shape.from_end(1), first = rows.begin * width;
    const int64_t from = in.shape.from_end(0), to = out.shape.from_end(0);
    StridedCopy copy;
    copy.start(in.dtype);
    copy.add_axis(rows.size() * width, from, to);
    copy.add_axis(to, 1, 1);
    copy.run(in.raw() + (first * from + offset_) * item, out.raw() + first * to * item, context());
  }

 private:
  StridedCopy whole_;
  int64_t offset_ = 0;
  bool takes_channels_ = false;
};

struct Expand : CopyKernel<Expand, ExpandParam> {
  void describe(const Shape& in, const Shape& out) {
    expect_fit(in.rank <= out.rank);
    for (int axis = 0; axis < out.rank; ++axis) {
      int back = out.rank - 1 - axis;
      int64_t size = in.from_end(back);
      expect_fit(size == 1 || size == out[axis]);
      int64_t stride = size == 1 ? 0 : stride_of(in, in.rank - 1 - back);
      copy_.add_axis(out[axis], stride, stride_of(out, axis));
    }
  }
};

class Concat : public HostKernel<Concat, ConcatParam, RowKernel> {
 public:
  static constexpr const char* kName = "strided_copy";
  static constexpr size_t kInputs = 1;

  uint64_t plan(const Operands& operands) {
    const Tensor& out = *operands.outputs[0];
    expect_fit(param_.axis >= 0 && param_.axis < out.shape.rank);
    Shape joined = out.shape;
    joined[param_.axis] = 0;
    for (const Tensor* part : operands.inputs) {
      Shape expected = out.shape;
      joined[param_.axis] += expected[param_.axis] = part->shape[param_.axis];
      expect_fit(part->dtype == out.dtype && part->shape == expected);
    }
    expect_fit(joined == out.shape);
    grain_ = param_.axis > 1 ? 1 : out.shape.from_end(2);
    return 0;
  }

  Reading reading(size_t) const override {
    return param_.axis > 1 ? Reading::kAligned : Reading::kWhole;
  }

  int64_t grain() const override { return grain_; }

  // Along an outer axis, only a call for all the rows gives whole slices to join.
  void run_rows(const Operands& operands, char*, Span rows, bool) override {
    const Tensor& out = *operands.outputs[0];
    const int axis = int(param_.axis), rank = out.shape.rank;
    const int64_t whole = out.shape.count(axis, rank), item = int64_t(item_size(out.dtype));
    const int64_t row_size = out.shape.from_end(1) * out.shape.from_end(0);
    const int64_t first = rows.begin * row_size / whole, count = rows.size() * row_size / whole;
    char* to = out.raw() + first * whole * item;
    for (const Tensor* part : operands.inputs) {
      int64_t length = part->shape.count(axis, rank);
      StridedCopy copy;
      copy.start(out.dtype);
      copy.add_axis(count, length, whole);
      copy.add_axis(length, 1, 1);
      copy.run(part->raw() + first * length * item, to, context());
      to += length * item;
    }
  }

 private:
  int64_t grain_ = 1;
};

}  // namespace

KernelPtr make_reshape(const Op& op, HostContext& context) { return Reshape::make(op, context); }
KernelPtr make_transpose(const Op& op, HostContext& context) {
  return Transpose::make(op, context);
}
KernelPtr make_slice(const Op& op, HostContext& context) { return Slice::make(op, context); }
KernelPtr make_expand(const Op& op, HostContext& context) { return Expand::make(op, context); }
KernelPtr make_concat(const Op& op, HostContext& context) { return Concat::make(op, context); }

}  // namespace lite
