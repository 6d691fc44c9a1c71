#include "python/bindings.h"
#include "runtime/error.h"

namespace py = pybind11;

namespace {

// A message may quote a name from a damaged file, which need not be UTF-8.
void raise_lite_error(const std::string& message) {
  auto text = py::reinterpret_steal<py::object>(
      PyUnicode_DecodeUTF8(message.data(), py::ssize_t(message.size()), "replace"));
  py::set_error(py::module_::import("lite.errors").attr("LiteError"), text);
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
  lite::bind_executor(module);
}
