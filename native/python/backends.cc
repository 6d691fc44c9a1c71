#include <pybind11/stl.h>

#include "kernels/host_backend.h"
#include "kernels/isa.h"
#include "python/bindings.h"

namespace lite {

namespace py = pybind11;

void bind_backends(py::module_& module) {
  py::class_<Backend, std::shared_ptr<Backend>>(module, "Backend");
  module.def("host_backend", &make_host_backend, py::arg("threads"), py::arg("isa") = "");
  module.def("host_op_types", &host_op_types);
  module.def("available_isas", [] {
    std::vector<std::string> names;
    for (const VectorKernels* set : available_isas()) names.push_back(set->name);
    return names;
  });
  module.def("chosen_isa", [] { return choose_isa("").name; });
  module.def(
      "run_peak_loop",
      [](const std::string& isa, int64_t rounds) { return choose_isa(isa).peak(rounds); },
      py::call_guard<py::gil_scoped_release>());
}

}  // namespace lite
