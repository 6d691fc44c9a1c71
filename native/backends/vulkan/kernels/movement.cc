// Ops that move elements of any type, in the units of shaders/moving.glsl.
#include <functional>
#include <optional>

#include "kernels/table.h"

namespace lite_vulkan {
namespace {

constexpr size_t kMostParts = 16;

// Fills `columns` units of each `row` of the output, from `first_column`.
void launch_units(Dispatch& dispatch, const lite_value& y, size_t unit, int64_t columns,
                  int64_t first_column, int64_t row, Plan& plan) {
  write(dispatch, y, false);
  dispatch.constants[0] = uint32_t(dispatch.output.unit = unit);
  const int64_t units = int64_t(y.bytes / unit) / row * columns;
  dispatch.arguments.sizes[0] = four(units, columns, first_column, row);
  plan.launch_invocations(std::move(dispatch), ceil_div(units, std::max<size_t>(4 / unit, 1)));
}

// An axis of the output, and how it walks through the input.
struct Axis {
  int64_t size, stride, before = 0, source_size = size;
  bool is_padded() const { return before || source_size != size; }
};

struct Walk {
  std::vector<Axis> axes;
  int64_t start = 0;
  std::optional<uint32_t> pad_mode = {};
};

int64_t stride_of(const lite_value& x, int axis) { return count_of(x, axis + 1, x.rank); }

// From the last axis, with neighbours that walk as one merged.
std::vector<Axis> simplified(const std::vector<Axis>& axes) {
  std::vector<Axis> merged;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    if (axis->size == 1 && !axis->is_padded()) continue;
    if (!merged.empty() && !axis->is_padded() && !merged.back().is_padded() &&
        axis->stride == merged.back().stride * merged.back().size) {
      merged.back().source_size = merged.back().size *= axis->size;
    } else {
      merged.push_back(*axis);
    }
  }
  return merged.empty() ? std::vector<Axis>{{1, 1}} : merged;
}

// Makes the walk one over vectors of `count` elements, if it can be.
bool widen(Walk& walk, int64_t count) {
  Axis& last = walk.axes[0];
  bool fits =
      last.stride == 1 && (!last.is_padded() || walk.pad_mode == uint32_t{LITE_PAD_MODE_CONSTANT});
  for (int64_t each : {walk.start, last.size, last.before, last.source_size})
    fits &= each % count == 0;
  for (size_t i = 1; i < walk.axes.size(); ++i) fits &= walk.axes[i].stride % count == 0;
  if (!fits) return false;
  walk.start /= count, last.size /= count, last.before /= count, last.source_size /= count;
  for (size_t i = 1; i < walk.axes.size(); ++i) walk.axes[i].stride /= count;
  return true;
}

void launch_walk(Dispatch& dispatch, const Walk& walk, const lite_value& y, size_t unit,
                 Plan& plan) {
  dispatch.constants[1] = uint32_t(walk.axes.size());
  dispatch.constants[2] = walk.pad_mode.has_value(),
  dispatch.constants[3] = walk.pad_mode.value_or(0);
  dispatch.arguments.sizes[1] = four(walk.start);
  for (size_t i = 0; i < walk.axes.size(); ++i) {
    const Axis& axis = walk.axes[i];
    dispatch.arguments.sizes[2 + i] = four(axis.size, axis.stride, axis.before, axis.source_size);
  }
  launch_units(dispatch, y, unit, 1, 0, 1, plan);
}

class Remap final : public Kernel {
 public:
  using Describe = std::function<Walk(const lite_value& x, const lite_value& y, const Plan& plan)>;

  Remap(const lite_op& op, size_t input_count, Describe describe) : describe_(std::move(describe)) {
    require(op.input_count == input_count);
    for (size_t i = 0; i < input_count; ++i) {
      require(item_size(op.inputs[i]->dtype) == item_size(op.outputs[0]->dtype));
    }
  }

  const char* name() const override { return "remap"; }

  void plan(const Operands& operands, Plan& plan) const override {
    const lite_value &x = operands[0], &y = operands.output;
    Walk walk = describe_(x, y, plan);
    walk.axes = simplified(walk.axes);
    size_t unit = item_size(y.dtype);
    const bool fills = walk.pad_mode == uint32_t{LITE_PAD_MODE_CONSTANT};
    if (is_vector_aligned(x) && is_vector_aligned(y) && (!fills || unit == 4) &&
        widen(walk, int64_t(kVectorBytes / unit))) {
      unit = kVectorBytes;
    }
    Dispatch dispatch(shaders::remap);
    read_units(dispatch, kA, x, unit);
    if (fills) {
      expect_fit(count_of(operands[1]) == 1);
      read(dispatch, kB, operands[1], false);
    }
    launch_walk(dispatch, walk, y, unit, plan);
  }

 private:
  Describe describe_;
};

// An op whose result the host works out.
class Literal final : public Kernel {
 public:
  using Make = std::function<std::vector<char>(const lite_value& y, const Plan& plan)>;
  explicit Literal(Make make) : make_(std::move(make)) {}

  const char* name() const override { return "literal"; }

  void plan(const Operands& operands, Plan& plan) const override {
    const lite_value& y = operands.output;
    const std::vector<char> bytes = make_(y, plan);
    expect_fit(bytes.size() == y.bytes);
    Dispatch dispatch(shaders::remap);
    read_table_of(dispatch, kA, bytes.data(), y.bytes, item_size(y.dtype));
    launch_walk(dispatch, {{{count_of(y), 1}}}, y, item_size(y.dtype), plan);
  }

 private:
  Make make_;
};

class Concat final : public Kernel {
 public:
  Concat(const lite_op& op, const lite_concat_param& param) : axis_(int(param.axis)) {
    const lite_value& y = *op.outputs[0];
    require(param.axis >= 0 && param.axis < y.rank);
    // Two dispatches could not share a word.
    require(op.input_count <= kMostParts || item_size(y.dtype) >= 4);
    for (size_t i = 0; i < op.input_count; ++i) {
      require(op.inputs[i]->dtype == y.dtype && op.inputs[i]->rank == y.rank);
    }
  }

  const char* name() const override { return "concat"; }

  void plan(const Operands& operands, Plan& plan) const override {
    const lite_value& y = operands.output;
    const size_t rows = size_t(count_of(y, 0, axis_));
    size_t unit = is_vector_aligned(y) ? kVectorBytes : item_size(y.dtype), total = 0;
    for (const lite_value* part : operands.inputs) {
      expect_fit(size_t(count_of(*part, 0, axis_)) == rows && (total += part->bytes) <= y.bytes);
      if (part->bytes / rows % kVectorBytes || !is_vector_aligned(*part)) unit = item_size(y.dtype);
    }
    expect_fit(total == y.bytes);
    int64_t done = 0;
    for (size_t first = 0; first < operands.inputs.size(); first += kMostParts) {
      Dispatch dispatch(shaders::concat);
      const size_t count = std::min(kMostParts, operands.inputs.size() - first);
      dispatch.constants[1] = uint32_t(count);
      int64_t columns = 0;
      for (size_t i = 0; i < count; ++i) {
        const lite_value& part = operands[first + i];
        read_units(dispatch, i, part, unit);
        columns += dispatch.arguments.sizes[1 + i / 4][i % 4] = narrow(part.bytes / rows / unit);
      }
      launch_units(dispatch, y, unit, columns, done, int64_t(y.bytes / rows / unit), plan);
      done += columns;
    }
  }

 private:
  int axis_;
};

class Gather final : public Kernel {
 public:
  Gather(const lite_op& op, const lite_gather_param& param) : axis_(int(param.axis)) {
    require(op.input_count == 2 && param.axis >= 0 && param.axis < op.inputs[0]->rank);
    const lite_dtype indices = op.inputs[1]->dtype;
    require(op.inputs[0]->dtype == op.outputs[0]->dtype &&
            (indices == LITE_INT32 || indices == LITE_INT64));
  }

  const char* name() const override { return "gather"; }

  void plan(const Operands& operands, Plan& plan) const override {
    const lite_value &x = operands[0], &indices = operands[1], &y = operands.output;
    const int64_t inner = stride_of(x, axis_), item = int64_t(item_size(x.dtype));
    expect_fit(count_of(y) == product(product(count_of(x, 0, axis_), count_of(indices)), inner));
    const bool in_vectors =
        inner * item % kVectorBytes == 0 && is_vector_aligned(x) && is_vector_aligned(y);
    const int64_t unit = in_vectors ? int64_t{kVectorBytes} : item;
    Dispatch dispatch(shaders::gather);
    read_units(dispatch, kA, x, size_t(unit));
    read(dispatch, kB, indices, false);
    dispatch.fault = Fault{x.shape[axis_]};
    dispatch.arguments.sizes[1] = four(inner * item / unit, count_of(indices), x.shape[axis_]);
    launch_units(dispatch, y, size_t(unit), 1, 0, 1, plan);
  }

 private:
  int axis_;
};

Walk in_order(const lite_value& x, const lite_value& y, const Plan&) {
  expect_fit(x.bytes == y.bytes);
  return {{{count_of(y), 1}}};
}

std::vector<char> bytes_of(const Sizes& numbers) {
  const char* start = reinterpret_cast<const char*>(numbers.data());
  return {start, start + numbers.size() * sizeof(int64_t)};
}

}  // namespace

KernelPtr make_reshape(const lite_op& op) {
  read_table(lite_read_reshape_param, lite_param_of(&op), 1);
  return std::make_unique<Remap>(op, 1, in_order);
}

KernelPtr make_bit_cast(const lite_op& op) {
  read_table(lite_read_bit_cast_param, lite_param_of(&op), 1);
  return std::make_unique<Remap>(op, 1, in_order);
}

KernelPtr make_transpose(const lite_op& op) {
  const Sizes perm = ints_of(read_table(lite_read_transpose_param, lite_param_of(&op), 1).perm);
  return std::make_unique<Remap>(op, 1, [=](const lite_value& x, const lite_value& y, const Plan&) {
    expect_fit(int(perm.size()) == x.rank && y.rank == x.rank);
    Walk walk;
    for (int axis = 0; axis < y.rank; ++axis) {
      const int64_t from = perm[axis];
      expect_fit(from >= 0 && from < x.rank && std::count(perm.begin(), perm.end(), from) == 1 &&
                 x.shape[from] == y.shape[axis]);
      walk.axes.push_back({y.shape[axis], stride_of(x, int(from))});
    }
    return walk;
  });
}

KernelPtr make_slice(const lite_op& op) {
  const auto param = read_table(lite_read_slice_param, lite_param_of(&op), 3);
  const auto describe = [starts = dims_of(param.starts), steps = ints_of(param.steps)](
                            const lite_value& x, const lite_value& y, const Plan& plan) {
    expect_fit(int(starts.size()) == x.rank && int(steps.size()) == x.rank && y.rank == x.rank);
    Walk walk;
    for (int axis = 0; axis < y.rank; ++axis) {
      const int64_t start = plan.size(starts[axis]), step = y.shape[axis] > 1 ? steps[axis] : 1;
      const int64_t last = start + product(step, y.shape[axis] - 1);
      if (std::min(start, last) < 0 || std::max(start, last) >= x.shape[axis]) {
        throw Failure("the slice leaves axis " + std::to_string(axis) + ", of size " +
                      std::to_string(x.shape[axis]));
      }
      walk.start += start * stride_of(x, axis);
      walk.axes.push_back({y.shape[axis], step * stride_of(x, axis)});
    }
    return walk;
  };
  return std::make_unique<Remap>(op, 1, describe);
}

KernelPtr make_expand(const lite_op& op) {
  read_table(lite_read_expand_param, lite_param_of(&op), 1);
  return std::make_unique<Remap>(op, 1, [](const lite_value& x, const lite_value& y, const Plan&) {
    expect_fit(x.rank <= y.rank);
    Walk walk;
    for (int back = y.rank - 1; back >= 0; --back) {
      const int64_t own = from_end(x, back), size = from_end(y, back);
      expect_fit(own == size || own == 1);
      walk.axes.push_back({size, own == 1 ? 0 : stride_of(x, x.rank - 1 - back)});
    }
    return walk;
  });
}

KernelPtr make_pad(const lite_op& op) {
  const auto param = read_table(lite_read_pad_param, lite_param_of(&op), 3);
  require(param.mode <= LITE_PAD_MODE_WRAP);
  const auto describe = [before = dims_of(param.before), mode = uint32_t{param.mode}](
                            const lite_value& x, const lite_value& y, const Plan& plan) {
    expect_fit(int(before.size()) == x.rank && y.rank == x.rank);
    expect_fit(x.bytes || mode == LITE_PAD_MODE_CONSTANT);
    Walk walk{{}, 0, mode};
    for (int axis = 0; axis < y.rank; ++axis) {
      const int64_t margin = plan.size(before[axis]);
      expect_fit(margin >= 0 && margin + x.shape[axis] <= y.shape[axis]);
      narrow(2 * x.shape[axis]);
      walk.axes.push_back({y.shape[axis], stride_of(x, axis), margin, x.shape[axis]});
    }
    return walk;
  };
  return std::make_unique<Remap>(op, 2, describe);
}

KernelPtr make_concat(const lite_op& op) {
  return std::make_unique<Concat>(op, read_table(lite_read_concat_param, lite_param_of(&op), 1));
}

KernelPtr make_gather(const lite_op& op) {
  return std::make_unique<Gather>(op, read_table(lite_read_gather_param, lite_param_of(&op), 1));
}

KernelPtr make_assign_value(const lite_op& op) {
  const lite_list values = read_table(lite_read_assign_value_param, lite_param_of(&op), 3).values;
  const std::vector<char> bytes(lite_bytes_of(values), lite_bytes_of(values) + values.count);
  return std::make_unique<Literal>([=](const lite_value&, const Plan&) { return bytes; });
}

KernelPtr make_dims_value(const lite_op& op) {
  const Dims dims = dims_of(read_table(lite_read_dims_value_param, lite_param_of(&op), 2).values);
  return std::make_unique<Literal>(
      [=](const lite_value&, const Plan& plan) { return bytes_of(plan.numbers(dims)); });
}

KernelPtr make_range(const lite_op& op) {
  read_table(lite_read_range_param, lite_param_of(&op), 1);
  return std::make_unique<Literal>([](const lite_value& y, const Plan&) {
    Sizes numbers(size_t(count_of(y)));
    for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = int64_t(i);
    return bytes_of(numbers);
  });
}

}  // namespace lite_vulkan
