#include "python/arrays.h"
#include "python/bindings.h"
#include "runtime/error.h"

namespace py = pybind11;

namespace {

void raise_lite_error(const std::string& message) {
  py::set_error(py::module_::import("lite.errors").attr("LiteError"), lite::text_of(message));
}

}  // namespace

PYBIND11_MODULE(_native, module) {
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const lite::Error& error) {
      raise_lite_error(error.what());
    } catch (const std::bad_alloc&) {
      raise_lite_error("out of memory");
    }
  });
  lite::bind_backends(module);
  lite::bind_model_file(module);
  lite::bind_kernel(module);
  lite::bind_schedule(module);
  lite::bind_executor(module);
}
