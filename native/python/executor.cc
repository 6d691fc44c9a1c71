#include "runtime/executor.h"

#include <pybind11/stl.h>

#include "python/arrays.h"
#include "python/bindings.h"

namespace lite {
namespace {

// An executor that any thread may call. Nobody waits for its lock while holding the GIL.
class SharedExecutor {
 public:
  explicit SharedExecutor(std::shared_ptr<const Schedule> schedule)
      : executor_(std::move(schedule)) {
    const Model& model = executor_.model();
    for (uint32_t id : model.inputs) input_names_.emplace_back(model.values[id].name);
    for (const std::string& name : model.output_names) output_names_.emplace_back(name);
  }

  const std::shared_ptr<const Schedule>& schedule() const { return executor_.schedule(); }

  template <class Body>
  auto locked(const Body& body) {
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) {
      py::gil_scoped_release released;
      lock.lock();
    }
    return body(executor_);
  }

  // None unless `feeds` is a dict of just the inputs, in arrays that kernels can read as they are.
  py::object run(py::handle feeds) {
    const size_t count = input_names_.size();
    if (!PyDict_CheckExact(feeds.ptr()) || py::len(feeds) != count) return py::none();
    std::vector<Tensor> tensors(count);
    py::tuple arrays(count);  // Another thread may empty the dict during the run.
    for (size_t i = 0; i < count; ++i) {
      py::handle array = PyDict_GetItem(feeds.ptr(), input_names_[i].ptr());
      if (!array || !view_array(array, executor_.input_value(i).dtype, tensors[i]))
        return py::none();
      arrays[i] = array;
    }
    return locked([&](Executor& executor) {
      {
        py::gil_scoped_release released;
        executor.run(tensors.data());
      }
      py::dict results;
      for (size_t i = 0; i < output_names_.size(); ++i) {
        Executor::Held held = executor.output(i);
        results[output_names_[i]] = array_over(held.tensor, std::move(held.memory));
      }
      return results;
    });
  }

  // Name, dtype, sizes (None where free) and typical sizes, for each input.
  py::list inputs() const {
    py::list rows;
    for (size_t i = 0; i < input_names_.size(); ++i) {
      const Value& value = executor_.input_value(i);
      py::list sizes, typical;
      for (int axis = 0; axis < int(value.shape.size()); ++axis) {
        int64_t size = executor_.declared_shape(i)[axis];
        sizes.append(size < 0 ? py::object(py::none()) : py::int_(size));
        typical.append(executor_.model().registers[value.shape[axis]]);
      }
      rows.append(py::make_tuple(input_names_[i], numpy_dtype(value.dtype), py::tuple(sizes),
                                 py::tuple(typical)));
    }
    return rows;
  }

  const std::vector<py::str>& output_names() const { return output_names_; }

 private:
  Executor executor_;
  ForkSafeMutex mutex_;
  std::vector<py::str> input_names_, output_names_;
};

py::list placement(Executor& executor) {
  py::list rows;
  for (const Executor::Placement& row : executor.placement()) {
    rows.append(py::make_tuple(row.name, row.type, row.target, row.kernel, row.seconds));
  }
  return rows;
}

}  // namespace

void bind_executor(py::module_& module) {
  using Self = SharedExecutor;
  py::class_<Self>(module, "Executor")
      .def(py::init(
          [](std::shared_ptr<ModelFile> file, std::vector<std::shared_ptr<Backend>> targets) {
            return std::make_unique<Self>(
                std::make_shared<Schedule>(std::move(file), std::move(targets)));
          }))
      .def("run", &Self::run)
      .def("inputs", &Self::inputs)
      .def("output_names", &Self::output_names)
      .def("arena_bytes",
           [](Self& self) { return self.locked(std::mem_fn(&Executor::arena_bytes)); })
      .def("placement", [](Self& self) { return self.locked(placement); })
      .def("set_profiling", [](Self& self, bool on) {
        self.locked([&](Executor& executor) { executor.set_profiling(on); });
      });
}

}  // namespace lite
