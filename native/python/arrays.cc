#include "python/arrays.h"

namespace lite {

py::dtype numpy_dtype(DType dtype) {
  using Api = py::detail::npy_api;
  constexpr int kHalf = 23;
  constexpr int kNumbers[] = {Api::NPY_FLOAT_, Api::NPY_INT64_, Api::NPY_INT32_,  Api::NPY_BOOL_,
                              Api::NPY_UINT8_, Api::NPY_INT8_,  Api::NPY_DOUBLE_, Api::NPY_UINT64_,
                              kHalf,           Api::NPY_INT16_, Api::NPY_UINT16_, Api::NPY_UINT32_};
  static_assert(std::size(kNumbers) == enum_count(DType{}));
  return py::dtype(kNumbers[int(dtype)]);
}

py::tuple shape_tuple(const Shape& shape) {
  py::tuple sizes(shape.rank);
  for (int axis = 0; axis < shape.rank; ++axis) sizes[axis] = shape[axis];
  return sizes;
}

Shape shape_from(const py::sequence& sizes) {
  if (sizes.size() > kMaxRank) fail("rank ", sizes.size(), " is over the limit of ", kMaxRank);
  Shape shape;
  for (py::handle size : sizes) shape[shape.rank++] = size.cast<int64_t>();
  return shape;
}

bool view_array(py::handle object, DType dtype, Tensor& tensor) {
  constexpr int kFlags = py::array::c_style | py::detail::npy_api::NPY_ARRAY_ALIGNED_;
  if (!py::isinstance<py::array>(object)) return false;
  auto array = py::reinterpret_borrow<py::array>(object);
  if ((array.flags() & kFlags) != kFlags || array.ndim() > kMaxRank) return false;
  py::dtype expected = numpy_dtype(dtype), actual = array.dtype();
  if (!actual.is(expected) && !actual.equal(expected)) return false;
  tensor = {const_cast<void*>(array.data()), dtype, Shape{int(array.ndim())}};
  std::copy_n(array.shape(), array.ndim(), tensor.shape.dims);
  return true;
}

py::array array_over(const Tensor& tensor, MemoryPtr memory) {
  py::capsule owner(new MemoryPtr(std::move(memory)),
                    [](void* held) { delete static_cast<MemoryPtr*>(held); });
  const int64_t* sizes = tensor.shape.dims;
  return py::array(numpy_dtype(tensor.dtype), {sizes, sizes + tensor.shape.rank}, tensor.data,
                   owner);
}

}  // namespace lite
