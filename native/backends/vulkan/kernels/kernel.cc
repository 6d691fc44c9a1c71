#include "kernels/kernel.h"

namespace lite_vulkan {
namespace {

[[noreturn]] void refuse_size() {
  throw Failure("a size is too large for a shader. Run this model on another target");
}

}  // namespace

Sizes ints_of(lite_list list) {
  Sizes items(list.count);
  for (size_t i = 0; i < list.count; ++i) items[i] = lite_int_at(list, i);
  return items;
}

Dims dims_of(lite_list list) {
  Dims items(list.count);
  for (size_t i = 0; i < list.count; ++i) items[i] = lite_dim_at(list, i);
  return items;
}

int64_t count_of(const lite_value& x, int begin, int end) {
  int64_t count = 1;
  for (int axis = begin; axis < end; ++axis) count = product(count, x.shape[axis]);
  return count;
}

size_t item_size(lite_dtype dtype) {
  switch (dtype) {
    case LITE_BOOL:
    case LITE_UINT8:
    case LITE_INT8:
      return 1;
    case LITE_FLOAT16:
    case LITE_INT16:
    case LITE_UINT16:
      return 2;
    case LITE_FLOAT32:
    case LITE_INT32:
    case LITE_UINT32:
      return 4;
    case LITE_INT64:
    case LITE_UINT64:
    case LITE_FLOAT64:
      return 8;
  }
  throw Failure("it does not know a type", LITE_ERROR_UNSUPPORTED);
}

lite_value value_of(lite_dtype dtype, const Sizes& shape) {
  expect_fit(shape.size() <= LITE_MAX_RANK);
  lite_value value{};
  value.dtype = dtype;
  for (int64_t size : shape) expect_fit((value.shape[value.rank++] = size) >= 0);
  value.bytes = size_t(narrow(product(count_of(value), int64_t(item_size(dtype)))));
  return value;
}

int32_t narrow(int64_t number) {
  if (number < -INT32_MAX || number > INT32_MAX) refuse_size();
  return int32_t(number);
}

int64_t product(int64_t a, int64_t b) {
  return a && b ? narrow(int64_t{narrow(a)} * narrow(b)) : 0;
}

std::array<int32_t, 4> four(int64_t x, int64_t y, int64_t z, int64_t w) {
  return {narrow(x), narrow(y), narrow(z), narrow(w)};
}

int64_t power_of_two_from(int64_t least, int64_t most) {
  int64_t power = 1;
  while (power < least && power < most) power *= 2;
  return power;
}

Sizes Plan::numbers(const Dims& dims) const {
  Sizes all(dims.size());
  for (size_t i = 0; i < dims.size(); ++i) expect_fit(lite_size_of(&call_, dims[i], &all[i]));
  return all;
}

Sizes Plan::sizes(const Dims& dims) const {
  const Sizes all = numbers(dims);
  for (int64_t size : all) narrow(size);
  return all;
}

lite_location Plan::reserve(uint64_t bytes) {
  const lite_location location{call_.scratch.buffer, call_.scratch.offset + scratch_bytes_};
  // To the largest alignment of a binding, so that neighbours are no hazard to each other.
  scratch_bytes_ = size_t(narrow(int64_t(scratch_bytes_ + round_up(bytes, 256))));
  return location;
}

void Plan::launch(Dispatch dispatch, int64_t workgroups) {
  uint64_t largest = dispatch.output.bytes;
  for (const Access& access : dispatch.reads) largest = std::max<uint64_t>(largest, access.bytes);
  if (largest > abilities.most_bytes) {
    throw Failure("a tensor has " + std::to_string(largest) + " bytes, but this device's shaders" +
                  " can address " + std::to_string(abilities.most_bytes) +
                  ". Use smaller inputs, or another target");
  }
  if (dispatch.loops > abilities.most_loops) {
    throw Failure("this driver would cut a loop of " + std::to_string(dispatch.loops) +
                  " rounds short. Run this model on another target");
  }
  product(workgroups, kWorkgroup);
  dispatch.arguments.workgroups = uint32_t(workgroups);
  if (workgroups) dispatches.push_back(std::move(dispatch));
}

bool is_vector_aligned(const lite_value& x) { return x.location.offset % kVectorBytes == 0; }

bool read(Dispatch& dispatch, size_t operand, const lite_value& x, bool in_fours) {
  const bool uses_vectors = in_fours && is_vector_aligned(x) && x.bytes;
  dispatch.set_form(operand, x.dtype, uses_vectors ? Lanes::kVector : Lanes::kSeparate);
  if (x.bytes) dispatch.reads.push_back({operand, item_size(x.dtype), x.bytes, x.location, {}});
  return uses_vectors;
}

void read_units(Dispatch& dispatch, size_t operand, const lite_value& x, size_t unit) {
  read(dispatch, operand, x, false);
  if (x.bytes) dispatch.reads.back().unit = unit;
}

bool write(Dispatch& dispatch, const lite_value& y, bool in_fours) {
  // A word is the least that a shader can write.
  expect_fit(y.location.offset % 4 == 0);
  const bool uses_vectors = in_fours && is_vector_aligned(y);
  dispatch.set_form(kOperandCount, y.dtype, uses_vectors ? Lanes::kVector : Lanes::kSeparate);
  dispatch.output = {0, item_size(y.dtype), y.bytes, y.location, {}};
  return uses_vectors;
}

void read_table_of(Dispatch& dispatch, size_t operand, const void* bytes, size_t size,
                   size_t unit) {
  const char* start = static_cast<const char*>(bytes);
  dispatch.reads.push_back({operand, unit, size, {}, {start, start + size}});
}

uint32_t describe_broadcast(Arguments::Operand& operand, const Sizes& own, const Sizes& whole) {
  expect_fit(own.size() <= whole.size());
  uint32_t runs = 0;
  int64_t divisor = 1, stride = 1;
  bool continues = false;
  for (size_t back = 1; back <= own.size(); ++back) {
    const int64_t size = own[own.size() - back], full = whole[whole.size() - back];
    expect_fit(size == full || size == 1);
    if (size > 1 && continues) {
      operand.sizes[runs - 1] *= uint32_t(size);
    } else if (size > 1) {
      operand.divisors[runs] = uint32_t(divisor), operand.strides[runs] = uint32_t(stride);
      operand.sizes[runs++] = uint32_t(size);
    }
    if (full > 1) continues = size > 1;
    divisor = product(divisor, full), stride *= size;
  }
  return runs;
}

}  // namespace lite_vulkan
