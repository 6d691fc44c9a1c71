#include "python/adapters.h"

#include "python/arrays.h"
#include "python/errors.h"

namespace lite {
namespace {

uintptr_t address_of(const void* data) { return reinterpret_cast<uintptr_t>(data); }

py::handle object_of(const Context& context) { return static_cast<PyObject*>(context.binding); }

struct PythonMemory : Memory {
  SharedObject owner;
};

class PythonContext : public Context {
 public:
  explicit PythonContext(py::handle object)
      : allocate_(memory_source(attribute(object, "allocate"))),
        temporaries_(attribute(object, "temporaries").cast<std::shared_ptr<TempAllocator>>()) {
    overlaps_copies = py::bool_(attribute(object, "overlaps_copies"));
    shares_memory = py::bool_(attribute(object, "shares_memory"));
    kept_recordings = attribute(object, "kept_recordings").cast<size_t>();
    if (shares_memory) allocate_shared_ = memory_source(attribute(object, "allocate_shared"));
  }

  MemoryPtr allocate(size_t size) override { return allocate_(size); }
  MemoryPtr allocate_shared(size_t size) override { return allocate_shared_(size); }
  TempAllocator& temporaries() override { return *temporaries_; }

  void copy_sync(void* to, const void* from, size_t size, IoDirection direction) override {
    WithGil gil;
    call_method(object_of(*this), "copy_sync", address_of(to), address_of(from), size, direction);
  }

  void copy_overlapped(void* to, const void* from, size_t size, IoDirection direction) override {
    WithGil gil;
    call_method(object_of(*this), overlaps_copies ? "copy_overlapped" : "copy_sync", address_of(to),
                address_of(from), size, direction);
  }

  void synchronize() override {
    {
      WithGil gil;
      call_method(object_of(*this), "synchronize");
    }
    temporaries_->release();
  }

  void run_segment(size_t index, uint64_t version, const std::function<void()>& launch) override {
    WithGil gil;
    // Python may keep the function for longer than `launch` lives.
    auto current = std::make_shared<const std::function<void()>*>(&launch);
    std::shared_ptr<void> expire(nullptr, [&](void*) { *current = nullptr; });
    py::cpp_function guarded([current] {
      expect(*current, "a segment can only be launched inside run_segment");
      (**current)();
    });
    call_method(object_of(*this), "run_segment", index, version, guarded);
  }

 private:
  TempAllocator::Source allocate_, allocate_shared_;
  std::shared_ptr<TempAllocator> temporaries_;
};

template <class Body>
auto in_python(const Body& body) {
  WithGil gil;
  try {
    return body();
  } catch (const py::error_already_set& error) {
    rethrow_natively(error);
  }
}

py::list describe(const std::vector<const Tensor*>& tensors) {
  py::list rows;
  for (const Tensor* tensor : tensors) {
    rows.append(py::make_tuple(address_of(tensor->data), numpy_dtype(tensor->dtype),
                               shape_tuple(tensor->shape)));
  }
  return rows;
}

py::memoryview view_of(const std::vector<int64_t>& registers) {
  static const int64_t kNone = 0;
  return py::memoryview::from_buffer(registers.empty() ? &kNone : registers.data(),
                                     {py::ssize_t(registers.size())}, {py::ssize_t{8}});
}

// Wraps a `lite.kernels.bridge.ScheduledKernel`.
class PythonKernel : public Kernel {
 public:
  explicit PythonKernel(py::object object) : object_(share(std::move(object))) {}

  std::string name() const override {
    WithGil gil;
    return py::str(attribute(*object_, "name"));
  }

  bool can_be_recorded() const override {
    return in_python([&] { return bool(py::bool_(call_method(*object_, "can_be_recorded"))); });
  }

  void prepare(const Operands& operands) override {
    in_python([&] {
      call_method(*object_, "prepare", describe(operands.inputs), describe(operands.outputs));
    });
  }

  std::unique_ptr<Kernel> clone(Context& context) const override {
    WithGil gil;
    return std::make_unique<PythonKernel>(call_method(*object_, "clone", object_of(context)));
  }

  uint64_t reshape(const Operands& operands, const std::vector<int64_t>& registers) override {
    addresses_.clear();
    return in_python([&] {
      py::list inputs = describe(operands.inputs), outputs = describe(operands.outputs);
      return call_method(*object_, "reshape", inputs, outputs, view_of(registers)).cast<size_t>();
    });
  }

  void run(const Operands& operands, char* scratch) override {
    std::vector<const void*> addresses{scratch};
    for (const Tensor* tensor : operands.inputs) addresses.push_back(tensor->data);
    for (const Tensor* tensor : operands.outputs) addresses.push_back(tensor->data);
    in_python([&] {
      if (addresses != addresses_) {
        addresses_.clear();
        call_method(*object_, "move", describe(operands.inputs), describe(operands.outputs),
                    address_of(scratch));
        addresses_ = std::move(addresses);
      }
      call_method(*object_, "run");
    });
  }

 private:
  SharedObject object_;
  std::vector<const void*> addresses_;  // Those that the Python side has.
};

class PythonBackend : public Backend {
 public:
  PythonBackend(py::object object, py::object pick)
      : name_(py::str(attribute(attribute(object, "place"), "label"))),
        uses_host_memory_(py::bool_(attribute(object, "uses_host_memory"))),
        native_(attribute(object, "native").cast<std::shared_ptr<Backend>>()),
        object_(share(std::move(object))),
        pick_(share(std::move(pick))) {
    if (native_) hooks = native_->hooks;
  }

  std::string name() const override { return name_; }
  bool uses_host_memory() const override { return uses_host_memory_; }

  std::shared_ptr<Context> make_context() override {
    WithGil gil;
    return adapt_context(call_method(*object_, "make_context"));
  }

  std::unique_ptr<Kernel> make_kernel(const Op& op, const Operands& operands,
                                      const std::vector<int64_t>& registers,
                                      Context& context) override {
    auto kernel = native_ ? native_->make_kernel(op, operands, registers, context) : nullptr;
    if (kernel) return kernel;
    return in_python([&]() -> std::unique_ptr<Kernel> {
      py::object picked = call(*pick_, object_of(context), text_of(op.type), param_of(op),
                               describe(operands.inputs), describe(operands.outputs));
      return picked.is_none() ? nullptr : std::make_unique<PythonKernel>(std::move(picked));
    });
  }

 private:
  std::string name_;
  bool uses_host_memory_;
  std::shared_ptr<Backend> native_;
  SharedObject object_, pick_;
};

}  // namespace

TempAllocator::Source memory_source(py::object allocate) {
  return [allocate = share(std::move(allocate))](size_t size) -> MemoryPtr {
    size = std::max<size_t>(size, 1);  // Drivers refuse an empty block.
    return in_python([&] {
      auto [address, owner] = call(*allocate, size).cast<std::pair<uintptr_t, py::object>>();
      auto memory = std::make_shared<PythonMemory>();
      memory->data = reinterpret_cast<char*>(address);
      memory->size = size;
      memory->owner = share(std::move(owner));
      return memory;
    });
  };
}

std::shared_ptr<Context> adapt_context(py::object object) {
  auto context = attribute(object, "native").cast<std::shared_ptr<Context>>();
  if (!context) context = std::make_shared<PythonContext>(object);
  context->binding = object.ptr();
  auto both = std::make_shared<std::pair<SharedObject, std::shared_ptr<Context>>>(
      share(std::move(object)), context);
  return {both, context.get()};
}

std::shared_ptr<Backend> adapt_backend(py::object backend, py::object pick) {
  return std::make_shared<PythonBackend>(std::move(backend), std::move(pick));
}

Contexts adapt_contexts(const py::list& objects, size_t target_count) {
  expect(objects.size() == target_count, "each target needs a context");
  Contexts contexts;
  for (py::handle object : objects) {
    contexts.push_back(adapt_context(py::reinterpret_borrow<py::object>(object)));
  }
  return contexts;
}

}  // namespace lite
