// A kernel turns its operands' shapes into dispatches. It holds nothing that a run changes.
#pragma once

#include <lite_params.h>

#include <algorithm>
#include <memory>

#include "device/dispatch.h"

namespace lite_vulkan {

// For a kernel's constructor: an op for which this fails goes to the next target.
inline void require(bool is_supported) {
  if (!is_supported) throw Failure("it has no kernel for this op", LITE_ERROR_UNSUPPORTED);
}

// Shape rules run at conversion. These checks keep a damaged file within its buffers.
inline void expect_fit(bool holds) {
  if (!holds) throw Failure("the operands do not fit the op");
}

// `known` counts the fields that the caller heeds. A newer lite_params.h may read more of them.
template <class Param>
Param read_table(int (*read)(lite_table, Param*), lite_table table, size_t known) {
  Param param;
  require(read(table, &param) && lite_has_only(table, known));
  return param;
}

using Sizes = std::vector<int64_t>;
using Dims = std::vector<lite_dim>;

Sizes ints_of(lite_list list);
Dims dims_of(lite_list list);
inline Sizes shape_of(const lite_value& x) { return {x.shape, x.shape + x.rank}; }
int64_t count_of(const lite_value& x, int begin, int end);
inline int64_t count_of(const lite_value& x) { return count_of(x, 0, x.rank); }
inline int64_t from_end(const lite_value& x, int back) {
  return back < x.rank ? x.shape[x.rank - 1 - back] : 1;
}
size_t item_size(lite_dtype dtype);
// It has no location yet.
lite_value value_of(lite_dtype dtype, const Sizes& shape);

// Shaders count in 32 bits.
int32_t narrow(int64_t number);
int64_t product(int64_t a, int64_t b);
std::array<int32_t, 4> four(int64_t x, int64_t y = 0, int64_t z = 0, int64_t w = 0);
int64_t power_of_two_from(int64_t least, int64_t most);

// Every op that has a kernel here has one output.
struct Operands {
  explicit Operands(const lite_op& op)
      : inputs(op.inputs, op.inputs + op.input_count), output(*op.outputs[0]) {}
  Operands(std::vector<const lite_value*> sources, const lite_value& result)
      : inputs(std::move(sources)), output(result) {}

  const lite_value& operator[](size_t index) const { return *inputs[index]; }

  std::vector<const lite_value*> inputs;
  const lite_value& output;
};

struct Abilities {
  uint64_t most_bytes;  // Of one operand.
  uint64_t most_loops;
  bool has_subgroup_sums, has_dot_products;
};

// What a kernel asks of the device. While it is only being reshaped, no location is set.
class Plan {
 public:
  Plan(const Abilities& device, const lite_call& call) : abilities(device), call_(call) {}

  Sizes numbers(const Dims& dims) const;
  // These two also check that each fits a shader's integers.
  Sizes sizes(const Dims& dims) const;
  int64_t size(lite_dim dim) const { return sizes({dim})[0]; }
  // Scratch that is the kernel's own until it ends.
  lite_location reserve(uint64_t bytes);
  size_t scratch_bytes() const { return scratch_bytes_; }
  void launch(Dispatch dispatch, int64_t workgroups);
  void launch_invocations(Dispatch dispatch, int64_t count) {
    launch(std::move(dispatch), ceil_div(count, kWorkgroup));
  }

  const Abilities abilities;
  std::vector<Dispatch> dispatches;

 private:
  const lite_call& call_;
  size_t scratch_bytes_ = 0;
};

class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual const char* name() const = 0;
  // The output is never empty.
  virtual void plan(const Operands& operands, Plan& plan) const = 0;
};
using KernelPtr = std::unique_ptr<Kernel>;

// `in_fours` says that the shader asks only for indices that are multiples of four. These return
// whether it can then use vectors.
bool read(Dispatch& dispatch, size_t operand, const lite_value& x, bool in_fours);
bool write(Dispatch& dispatch, const lite_value& y, bool in_fours);
// For a shader that takes the bytes of `x`, `unit` at a time.
void read_units(Dispatch& dispatch, size_t operand, const lite_value& x, size_t unit);
void read_table_of(Dispatch& dispatch, size_t operand, const void* bytes, size_t size, size_t unit);
bool is_vector_aligned(const lite_value& x);

// Fills in how an operand of shape `own` is broadcast to `whole`, and returns its count of runs.
uint32_t describe_broadcast(Arguments::Operand& operand, const Sizes& own, const Sizes& whole);

}  // namespace lite_vulkan
