// The GIL, for code that the executor calls without it.
#pragma once

#include <pybind11/pybind11.h>
#include <unistd.h>

namespace lite {

namespace py = pybind11;

// While Python shuts down, it unwinds any other thread that asks for the GIL. Unwinding through
// a destructor would abort the process, so such a thread sleeps until the process ends.
template <class Take>
void take_gil(const Take& take) noexcept {
  try {
    take();
  } catch (...) {
    for (;;) pause();
  }
}

class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  ~WithoutGil() {
    take_gil([&] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_;
};

class WithGil {
 public:
  WithGil() {
    take_gil([&] { state_ = PyGILState_Ensure(); });
  }
  WithGil(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

// A reference to a Python object that can be copied and dropped without the GIL.
using SharedObject = std::shared_ptr<py::object>;

inline SharedObject share(py::object object) {
  return SharedObject(new py::object(std::move(object)), [](py::object* held) {
    WithGil gil;
    delete held;
  });
}

}  // namespace lite
