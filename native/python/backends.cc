// Memory, the temporary allocator and the native targets.
#include <pybind11/stl.h>

#include <cstring>

#include "backends/host/host_backend.h"
#include "backends/plugin/plugin_backend.h"
#include "kernels/isa.h"
#include "kernels/table.h"
#include "platform/cores.h"
#include "platform/cpu_quota.h"
#include "python/adapters.h"
#include "python/arrays.h"
#include "python/bindings.h"

namespace lite {
namespace {

std::shared_ptr<TempAllocator> make_allocator(py::object allocate, py::object synchronize) {
  std::function<void()> callback;
  if (!synchronize.is_none()) {
    callback = [function = share(std::move(synchronize))] {
      WithGil gil;
      call(*function);
    };
  }
  return std::make_shared<TempAllocator>(memory_source(std::move(allocate)), std::move(callback));
}

void bind_memory(py::module_& module) {
  py::class_<Memory, MemoryPtr>(module, "Memory")
      .def_property_readonly(
          "address", [](const Memory& memory) { return reinterpret_cast<uintptr_t>(memory.data); })
      .def_readonly("size", &Memory::size);
  module.def("allocate_host", &allocate_host);

  using Self = TempAllocator;
  py::class_<Self, std::shared_ptr<Self>>(module, "TempAllocator")
      .def(py::init(&make_allocator), py::arg("allocate"), py::arg("synchronize") = py::none())
      .def("acquire", &Self::acquire)
      .def("release", &Self::release)
      .def("shrink", &Self::shrink)
      .def_property("limit", &Self::limit, &Self::set_limit)
      .def_property_readonly("in_use", [](Self& self) { return self.usage().in_use; })
      .def_property_readonly("waiting", [](Self& self) { return self.usage().waiting; })
      .def_property_readonly("cached", [](Self& self) { return self.usage().cached; });
}

// Each returns how many operations it did, or how many bytes it read and wrote.
void bind_peak_loops(py::module_& module) {
  auto def = [&](const char* name, auto loop) {
    module.def(name, loop, py::call_guard<WithoutGil>());
  };
  def("run_peak_loop",
      [](const std::string& isa, int64_t rounds) { return choose_isa(isa).peak(rounds); });
  def("run_copy_loop", [](const Memory& memory, int64_t rounds) {
    char* volatile start = memory.data;  // So that no round is optimised away.
    size_t half = memory.size / 2 / kAlignment * kAlignment;
    for (int64_t i = 0; i < rounds; ++i) std::memcpy(start + half, start, half);
    return 2.0 * half * rounds;
  });
  def("run_read_loop", [](const Memory& zeros, int64_t rounds) {
    char* volatile start = zeros.data;
    double bytes = 0;
    for (int64_t i = 0; i < rounds; ++i)
      bytes += std::memchr(start, 1, zeros.size) ? 0 : zeros.size;
    return bytes;
  });
}

void bind_plugins(py::module_& module) {
  module.def("plugin_op_types", [](const std::string& path) {
    py::list types;
    const lite_backend table = checked_table(load_backend_table(path.c_str()));
    for (auto type = table.op_types; *type; ++type) types.append(text_of(*type));
    return types;
  });
  py::class_<PluginBackend, Backend, std::shared_ptr<PluginBackend>>(module, "PluginBackend")
      .def(py::init([](const std::string& path, int device, int threads, const std::string& cache) {
        return std::make_shared<PluginBackend>(checked_table(load_backend_table(path.c_str())),
                                               device, threads,
                                               cache.empty() ? nullptr : cache.c_str());
      }))
      .def("describe",
           [](const PluginBackend& self) {
             return py::make_tuple(self.uses_host_memory(), text_of(self.description()));
           })
      .def("has_failed", &PluginBackend::has_failed)
      .def("counters", [](const PluginBackend&, Context& given) {
        const auto& context = dynamic_cast<plugin::PluginContext&>(given);
        const auto counter = context.device->table.counter;
        py::dict counts;
        uint64_t count = 0;
        for (const char* name;
             counter && (name = counter(context.handle, counts.size(), &count));) {
          expect(!counts.contains(text_of(name)), "two of the backend's counters have one name");
          counts[text_of(name)] = count;
        }
        return counts;
      });
}

}  // namespace

void bind_backends(py::module_& module) {
  bind_memory(module);
  py::enum_<IoDirection>(module, "IoDirection")
      .value("HtoD", IoDirection::kHtoD)
      .value("DtoH", IoDirection::kDtoH)
      .value("DtoD", IoDirection::kDtoD);
  py::class_<Context, std::shared_ptr<Context>>(module, "Context")
      .def("temporaries", [](Context& self) { return self.temporaries().shared_from_this(); })
      .def("allocate", &Context::allocate)
      .def("copy_sync",
           [](Context& self, uintptr_t to, uintptr_t from, size_t size, IoDirection direction) {
             self.copy_sync(reinterpret_cast<void*>(to), reinterpret_cast<void*>(from), size,
                            direction);
           })
      .def("synchronize", &Context::synchronize);
  py::class_<Backend, std::shared_ptr<Backend>>(module, "Backend")
      .def("make_context", &Backend::make_context);
  module.def("host_backend", &make_host_backend, py::arg("threads"), py::arg("isa") = "");
  module.def("usable_cores", &usable_cores);
  module.def("preferred_cores", &preferred_cores);
  module.def("default_threads", &default_threads);
  module.def("cpu_quota", [](const std::string& root) -> std::optional<int> {
    const int cores = cpu_quota(root.c_str());
    return cores == kNoQuota ? std::nullopt : std::optional(cores);
  });
  module.def("host_op_types", &host_op_types);
  module.def("available_isas", [] {
    std::vector<std::string> names;
    for (const Microkernels* set : available_isas()) names.push_back(set->name);
    return names;
  });
  module.def("has_vector_step", [](int fn) { return choose_isa("").step(fn) != nullptr; });
  module.def("chosen_isa", [] { return choose_isa("").name; });
  bind_peak_loops(module);
  bind_plugins(module);
}

}  // namespace lite
