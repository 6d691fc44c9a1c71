// What every host kernel shares. A kernel adds `kName`, `kInputs` (the fewest it takes),
// `plan` (its reshape, with the param's dimensions filled in) and `run`.
#pragma once

#include "kernels/table.h"
#include "runtime/flat_reader.h"

namespace lite {

// Shape rules run at conversion. These checks keep a hand-made file or call within its buffers.
inline void expect_fit(bool holds) { expect(holds, "the operands do not fit the op"); }

inline bool is_product(int64_t whole, int64_t a, int64_t b) {
  return !__builtin_mul_overflow(a, b, &a) && a == whole;
}

inline void expect_float32(const Tensor& tensor) { expect_fit(tensor.dtype == DType::kFloat32); }

// Refuses a field of a param that needs what a tailored build leaves out.
void expect_built(const std::vector<Step>& steps, const Microkernels& microkernels);
template <class Field>
void expect_built(const Field&, const Microkernels&) {}

// Fills in the value of each Dim in a param.
class DimResolver {
 public:
  explicit DimResolver(const std::vector<int64_t>& registers) : registers_(registers) {}

  void operator()(Dim& dim) const {
    expect_intact(dim.source < registers_.size(), "a register does not exist");
    dim.value = registers_[dim.source];
  }
  template <class T>
  void operator()(std::vector<T>& items) const {
    if constexpr (std::is_class_v<T> && !std::is_same_v<T, Step>) {
      for (T& item : items) (*this)(item);
    }
  }
  template <class T>
  void operator()(T& field) const {
    if constexpr (std::is_class_v<T> && !std::is_same_v<T, Text>) {
      field.fields([this](auto&... members) { ((*this)(members), ...); });
    }
  }

 private:
  const std::vector<int64_t>& registers_;
};

template <class Derived, class Param, class Base = Kernel>
class HostKernel : public Base {
 public:
  static constexpr size_t kOutputs = 1;

  // Cold functions are compiled for size.
  [[gnu::cold]] static KernelPtr make(const Op& op, HostContext& context) {
    expect_fit(op.inputs.size() >= Derived::kInputs && op.outputs.size() >= Derived::kOutputs);
    auto kernel = std::make_unique<Derived>();
    kernel->param_ = FlatReader::parse<Param>(op.param.data(), op.param.size());
    kernel->param_.fields(
        [&](auto&... fields) { (expect_built(fields, context.microkernels), ...); });
    kernel->context_ = &context;
    return kernel;
  }

  [[gnu::cold]] std::string name() const override {
    return join(Derived::kName, "/", microkernels().name);
  }

  [[gnu::cold]] KernelPtr clone(Context& context) const override {
    auto copy = std::make_unique<Derived>(static_cast<const Derived&>(*this));
    copy->context_ = &static_cast<HostContext&>(context);
    return copy;
  }

  [[gnu::cold]] uint64_t reshape(const Operands& operands,
                                 const std::vector<int64_t>& registers) override {
    static_assert(std::is_same_v<decltype(std::declval<Derived>().plan(operands)), uint64_t>,
                  "a size_t would truncate the scratch's size on 32 bits");
    DimResolver{registers}(param_);
    return static_cast<Derived&>(*this).plan(operands);
  }

 protected:
  HostContext& context() const { return *context_; }
  ThreadPool& pool() const { return context_->pool; }
  const Microkernels& microkernels() const { return context_->microkernels; }

  Param param_;

 private:
  HostContext* context_ = nullptr;
};

// These types are moved, and cast to and from one wider type, but nothing computes on them.
inline bool is_storage_only(DType dtype) { return widened(dtype) != dtype; }

// Calls `body` with a value of the C++ type for `dtype`. The rest, such as bool, are read as bytes.
template <class Body>
auto with_type(DType dtype, const Body& body) {
  // clang-format off
  switch (dtype) {
    case DType::kFloat32: return body(float{});
    case DType::kInt64: return body(int64_t{});
    case DType::kInt32: return body(int32_t{});
    case DType::kInt8: return body(int8_t{});
    case DType::kFloat64: return body(double{});
    case DType::kUint64: return body(uint64_t{});
    default: return body(uint8_t{});
  }
  // clang-format on
}

// The same, for code that only moves elements.
template <class Body>
auto with_size(size_t size, const Body& body) {
  if (size == 2) return body(uint16_t{});
  return size == 4 ? body(uint32_t{}) : size == 8 ? body(uint64_t{}) : body(uint8_t{});
}

}  // namespace lite
