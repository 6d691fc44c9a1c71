// One native kernel on its own, outside any model.
#include <pybind11/stl.h>

#include "python/arrays.h"
#include "python/bindings.h"
#include "python/signals.h"
#include "runtime/backend.h"

namespace lite {
namespace {

class StandaloneKernel {
 public:
  // Operands are rows of address, dtype and shape. Only constants have an address here.
  StandaloneKernel(Backend& backend, std::shared_ptr<Context> context, std::string type,
                   const std::string& param, std::vector<int64_t> registers, const py::list& inputs,
                   const py::list& outputs)
      : context_(std::move(context)),
        type_(std::move(type)),
        registers_(std::move(registers)),
        tensors_(inputs.size() + outputs.size()) {
    op_.type = {type_.c_str(), type_.size()};
    op_.param.assign(param.begin(), param.end());
    for (uint32_t id = 0; id < tensors_.size(); ++id) {
      bool is_input = id < inputs.size();
      (is_input ? op_.inputs : op_.outputs).push_back(id);
      (is_input ? operands_.inputs : operands_.outputs).push_back(&tensors_[id]);
    }
    read(inputs + outputs);
    kernel_ = backend.make_kernel(op_, operands_, registers_, *context_);
    if (kernel_) kernel_->prepare(operands_);
  }

  // Empty if the backend has declined the op.
  std::string name() const { return kernel_ ? kernel_->name() : ""; }

  size_t reshape(const py::sequence& operands) {
    expect(bool(kernel_), "the backend has no such kernel");
    has_work_ = false;
    read(operands);
    bool has_work = false;
    for (const Tensor* output : operands_.outputs) has_work |= output->bytes() > 0;
    size_t scratch = has_work ? kernel_->reshape(operands_, registers_) : 0;
    has_work_ = has_work;
    return scratch;
  }

  void run(const std::vector<uintptr_t>& addresses, uintptr_t scratch) {
    expect(addresses.size() == tensors_.size(), "the number of operands has changed");
    for (size_t i = 0; i < tensors_.size(); ++i) {
      tensors_[i].data = reinterpret_cast<void*>(addresses[i]);
    }
    if (!has_work_) return;
    interruptibly(Py_None, [&](CancellationToken& token) {
      token.make_current();
      kernel_->run(operands_, reinterpret_cast<char*>(scratch));
    });
  }

 private:
  void read(const py::sequence& rows) {
    expect(rows.size() == tensors_.size(), "the number of operands has changed");
    for (size_t i = 0; i < tensors_.size(); ++i) {
      auto [address, dtype, shape] = rows[i].cast<std::tuple<uintptr_t, py::dtype, py::sequence>>();
      tensors_[i] = {reinterpret_cast<void*>(address), dtype_from(dtype), shape_from(shape)};
      tensors_[i].shape.check();
    }
  }

  std::shared_ptr<Context> context_;
  std::string type_;
  std::vector<int64_t> registers_;
  std::vector<Tensor> tensors_;
  Op op_;
  Operands operands_;
  std::unique_ptr<Kernel> kernel_;
  bool has_work_ = false;
};

}  // namespace

void bind_kernel(py::module_& module) {
  py::class_<StandaloneKernel>(module, "Kernel")
      .def(py::init<Backend&, std::shared_ptr<Context>, std::string, const std::string&,
                    std::vector<int64_t>, const py::list&, const py::list&>())
      .def("name", &StandaloneKernel::name)
      .def("reshape", &StandaloneKernel::reshape)
      .def("run", &StandaloneKernel::run);
}

}  // namespace lite
