// Between NumPy arrays and tensors. Neither direction copies.
#pragma once

#include <pybind11/numpy.h>

#include "runtime/memory.h"
#include "runtime/tensor.h"

namespace lite {

namespace py = pybind11;

py::dtype numpy_dtype(DType dtype);
py::tuple shape_tuple(const Shape& shape);
Shape shape_from(const py::sequence& sizes);

// Fills in `tensor` if `object` is an aligned, row-major array of `dtype`.
bool view_array(py::handle object, DType dtype, Tensor& tensor);

// The array shares the ownership of `memory`, so it can never dangle.
py::array array_over(const Tensor& tensor, MemoryPtr memory);

}  // namespace lite
