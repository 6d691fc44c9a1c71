#include "runtime/executor.h"

#include <chrono>
#include <cstring>

namespace lite {
namespace {

std::vector<std::shared_ptr<Context>> make_contexts(const Schedule& schedule) {
  std::vector<std::shared_ptr<Context>> contexts;
  for (const auto& target : schedule.targets) contexts.push_back(target->make_context());
  return contexts;
}

bool contains(const std::vector<uint32_t>& items, uint32_t item) {
  return std::find(items.begin(), items.end(), item) != items.end();
}

std::string pattern(Shape declared) {
  std::string text = declared.text();
  for (size_t at; (at = text.find("-1")) != std::string::npos;) text.replace(at, 2, "?");
  return text;
}

}  // namespace

Executor::Executor(std::shared_ptr<const Schedule> schedule)
    : schedule_(std::move(schedule)),
      contexts_(make_contexts(*schedule_)),
      workspace_(*schedule_, contexts_),
      inputs_(model().inputs.size()),
      launches_(schedule_->kernels.size()),
      scratch_(contexts_.size()) {
  for (size_t index = 0; index < inputs_.size(); ++index) {
    Input& input = inputs_[index];
    input.is_sized = true;
    for (uint32_t size : input_value(index).shape) {
      bool is_free = contains(model().stages[0].symbols, size);
      input.declared[input.declared.rank++] = is_free ? -1 : model().registers[size];
      input.is_sized &= !is_free;
    }
    input.held.tensor = {nullptr, input_value(index).dtype, input.declared};
  }
  for (const std::vector<Task>& tasks : schedule_->blocks) {
    for (const Task& task : tasks) {
      if (task.kind != Task::kKernel) continue;
      Launch& launch = launches_[task.kernel];
      launch.kernel = schedule_->kernels[task.kernel]->clone(*contexts_[task.target]);
      launch.operands = operands_of(*task.op, workspace_.tensors(schedule_->space_of(task.target)));
    }
  }
}

void Executor::check_input(size_t index, const Shape& shape) const {
  const Shape& declared = inputs_[index].declared;
  const std::string& name = input_value(index).name;
  if (shape.rank != declared.rank) {
    fail("input '", name, "': rank must be ", declared.rank, " (shape ", pattern(declared),
         "), got rank ", shape.rank, " (shape ", shape.text(), ")",
         shape.rank + 1 == declared.rank && shape.rank ? ". Is the batch axis missing?" : "");
  }
  for (int axis = 0; axis < shape.rank; ++axis) {
    if (declared[axis] >= 0 && shape[axis] != declared[axis]) {
      bool channels_last = shape.rank == 4 && axis == 1 && shape[3] == declared[1];
      fail("input '", name, "': axis ", axis, " must be ", declared[axis], ", got ", shape[axis],
           " (shape ", shape.text(), ")", channels_last ? ". Is the image channels-last?" : "");
    }
    if (declared[axis] < 0 && (shape[axis] < 0 || shape[axis] > kMaxFreeDim)) {
      fail("input '", name, "': axis ", axis, " must be from 0 to ", kMaxFreeDim, ", got ",
           shape[axis]);
    }
  }
  shape.check();
}

void Executor::resize_input(size_t index, const Shape& shape) {
  check_input(index, shape);
  Held& held = inputs_[index].held;
  resized_ |= held.tensor.shape != shape;
  held.tensor.shape = shape;
  if (held.memory && held.memory->size < held.tensor.bytes()) held.memory.reset();
  inputs_[index].is_sized = true;
}

const Executor::Held& Executor::input(size_t index) {
  Input& input = inputs_[index];
  if (!input.is_sized) {
    fail("input '", input_value(index).name, "' has free sizes (", pattern(input.declared),
         "): call resize first");
  }
  Held& held = input.held;
  if (!held.memory) {
    held.tensor.shape.check();
    held.memory = allocate_host(held.tensor.bytes());
    held.tensor.data = std::memset(held.memory->data, 0, held.memory->size);
  }
  return held;
}

void Executor::bind_sizes(size_t index, const Shape& shape, Workspace& workspace) const {
  for (int axis = 0; axis < shape.rank; ++axis) {
    if (inputs_[index].declared[axis] >= 0) continue;
    workspace.bind(0, input_value(index).shape[axis], shape[axis]);
  }
}

void Executor::bind_input(size_t index, const Tensor& tensor) {
  bind_sizes(index, tensor.shape, workspace_);
  workspace_.tensors()[model().inputs[index]].data = tensor.data;
}

void Executor::run() {
  for (size_t index = 0; index < inputs_.size(); ++index) {
    if (!inputs_[index].held.memory) fail("input '", input_value(index).name, "' has not been set");
    bind_input(index, inputs_[index].held.tensor);
  }
  if (outputs_given_away_) workspace_.drop_outputs();
  outputs_given_away_ = false;
  execute();
}

void Executor::run(const Tensor* inputs) {
  for (size_t index = 0; index < inputs_.size(); ++index) {
    check_input(index, inputs[index].shape);
    bind_input(index, inputs[index]);
  }
  workspace_.drop_outputs();
  outputs_given_away_ = true;
  execute();
}

void Executor::execute() {
  has_outputs_ = resized_ = false;
  workspace_.begin_run();
  auto synchronize = [&] {
    for (auto& context : contexts_) context->synchronize();
  };
  try {
    run_block(0, 0);
  } catch (...) {
    synchronize();  // Queued work must not outlive the memory that it uses.
    throw;
  }
  synchronize();
  has_outputs_ = true;
}

Executor::Held Executor::output(size_t index) {
  if (!has_outputs_) fail("output '", model().output_names[index], "' is not there yet: call run");
  uint32_t id = model().blocks[0].results[index];
  return {workspace_.tensors()[id], workspace_.output_memory(owner_of(model(), id))};
}

Executor::Stamp Executor::plan(uint32_t stage, Stamp previous) {
  try {
    return workspace_.plan(stage, previous);
  } catch (const Error& error) {
    std::string shapes;
    for (size_t index = 0; index < inputs_.size(); ++index) {
      const Value& value = input_value(index);
      shapes += join(index ? ", '" : "'", value.name, "' ",
                     shape_of(value, workspace_.registers()).text());
    }
    fail("the inputs (", shapes, ") do not fit the model: ", error.what());
  }
}

Executor::Stamp Executor::enter(uint32_t stage, Stamp previous) {
  Stamp stamp = plan(stage, previous);
  workspace_.place(stage);
  return stamp;
}

void Executor::run_block(uint32_t index, Stamp previous) {
  Stamp stamp = enter(model().blocks[index].stage, previous);
  for (const Task& task : schedule_->blocks[index]) {
    switch (task.kind) {
      case Task::kKernel:
        launch(task, stamp);
        break;
      case Task::kCopy:
        copy(task);
        break;
      case Task::kReadDims:
        stamp = read_dims(*task.op, stamp);
        break;
      case Task::kIf:
        stamp = run_if(*task.op, stamp);
        break;
      case Task::kView:
        break;
    }
  }
}

void Executor::launch(const Task& task, Stamp stamp) {
  using Clock = std::chrono::steady_clock;
  Launch& launch = launches_[task.kernel];
  MemoryPtr& scratch = scratch_[task.target];
  Clock::time_point start = profiling_ ? Clock::now() : Clock::time_point();
  try {
    if (launch.stamp != stamp) {
      launch.stamp = 0;
      launch.has_work = false;
      for (const Tensor* output : launch.operands.outputs) launch.has_work |= output->bytes() > 0;
      size_t size =
          launch.has_work ? launch.kernel->reshape(launch.operands, workspace_.registers()) : 0;
      if (size > (scratch ? scratch->size : 0)) {
        scratch = contexts_[task.target]->temporaries().acquire(size);
      }
      launch.stamp = stamp;
    }
    if (launch.has_work) launch.kernel->run(launch.operands, scratch ? scratch->data : nullptr);
  } catch (const Error& error) {
    fail("op '", task.op->name, "' (", task.op->type, "): ", error.what());
  }
  if (profiling_) launch.seconds += std::chrono::duration<double>(Clock::now() - start).count();
}

void Executor::copy(const Task& task) {
  const Tensor& host = workspace_.tensors()[task.value];
  const Tensor& device = workspace_.tensors(schedule_->space_of(task.target))[task.value];
  bool up = task.direction == IoDirection::kHtoD;
  if (host.bytes() == 0) return;
  contexts_[task.target]->copy_sync((up ? device : host).data, (up ? host : device).data,
                                    host.bytes(), task.direction);
}

Executor::Stamp Executor::read_dims(const Op& op, Stamp stamp) {
  if (!op.opens) return stamp;
  const Tensor& source = workspace_.tensors()[op.inputs[0]];
  const std::vector<uint32_t>& symbols = model().stages[op.opens].symbols;
  expect_intact(source.dtype == DType::kInt64 && source.shape.count() == int64_t(symbols.size()),
                "read_dims does not match its input");
  for (size_t i = 0; i < symbols.size(); ++i) {
    workspace_.bind(op.opens, symbols[i], static_cast<const int64_t*>(source.data)[i]);
  }
  return enter(op.opens, stamp);
}

Executor::Stamp Executor::run_if(const Op& op, Stamp stamp) {
  std::vector<Tensor>& tensors = workspace_.tensors();
  const Tensor& condition = tensors[op.inputs[0]];
  if (condition.bytes() != 1) fail("op '", op.name, "' (if): the condition must be one bool");
  uint32_t branch = op.branches[*condition.raw() ? 0 : 1];
  run_block(branch, stamp);
  const std::vector<uint32_t>& results = model().blocks[branch].results;
  if (op.opens) {
    for (size_t i = 0; i < results.size(); ++i) {
      const std::vector<uint32_t>& sizes = model().values[op.outputs[i]].shape;
      for (size_t axis = 0; axis < sizes.size(); ++axis) {
        if (!contains(model().stages[op.opens].symbols, sizes[axis])) continue;
        int64_t size = tensors[results[i]].shape[axis];
        if (size > kMaxFreeDim) fail("op '", op.name, "' (if): a size is over ", kMaxFreeDim);
        workspace_.bind(op.opens, sizes[axis], size);
      }
    }
    stamp = enter(op.opens, stamp);
  }
  for (size_t i = 0; i < results.size(); ++i) {
    const Tensor &from = tensors[results[i]], &to = tensors[op.outputs[i]];
    expect_intact(from.shape == to.shape && from.dtype == to.dtype, "a branch's result differs");
    std::memmove(to.data, from.data, to.bytes());
  }
  return stamp;
}

// Sizes that have been neither set nor run count as typical ones.
size_t Executor::arena_bytes() {
  if (has_outputs_ && !resized_) return workspace_.arena_bytes();
  Workspace preview(*schedule_, contexts_);
  for (size_t index = 0; index < inputs_.size(); ++index) {
    if (inputs_[index].is_sized) bind_sizes(index, inputs_[index].held.tensor.shape, preview);
  }
  try {
    preview.plan(0, 0);
  } catch (const Error&) {
    return 0;  // The model does not take these sizes.
  }
  return preview.arena_bytes();
}

size_t Executor::held_bytes() {
  size_t total = workspace_.held_bytes();
  for (const Input& input : inputs_) total += input.held.memory ? input.held.memory->size : 0;
  for (auto& context : contexts_) {
    TempAllocator::Usage usage = context->temporaries().usage();
    total += usage.in_use + usage.waiting + usage.cached;
  }
  return total;
}

const Tensor* Executor::shaped_value(uint32_t id) {
  return workspace_.is_planned(id) ? &workspace_.tensors()[id] : nullptr;
}

void Executor::shrink() {
  has_outputs_ = false;
  workspace_.shrink();
  for (Launch& launch : launches_) launch.stamp = 0;
  for (MemoryPtr& scratch : scratch_) scratch.reset();
  for (auto& context : contexts_) context->temporaries().shrink();
  for (Input& input : inputs_) {
    // An input keeps its contents, in a buffer that is no larger than they are.
    Held& held = input.held;
    if (!held.memory || held.memory.use_count() > 1 || held.memory->size == held.tensor.bytes())
      continue;
    MemoryPtr smaller = allocate_host(held.tensor.bytes());
    held.tensor.data = std::memcpy(smaller->data, held.tensor.data, smaller->size);
    held.memory = std::move(smaller);
  }
}

void Executor::set_profiling(bool on) {
  profiling_ = on;
  if (!on) return;
  for (Launch& launch : launches_) launch.seconds = 0;
}

std::vector<Executor::Placement> Executor::placement() const {
  std::vector<Placement> rows;
  describe_block(0, rows);
  return rows;
}

void Executor::describe_block(uint32_t index, std::vector<Placement>& rows) const {
  // Views and control flow are the executor's own work, shown on the target that holds their data.
  std::string target = schedule_->targets[0]->name();
  for (const Task& task : schedule_->blocks[index]) {
    if (task.kind == Task::kCopy) {
      const char* kernel = task.direction == IoDirection::kHtoD ? "HtoD" : "DtoH";
      rows.push_back({model().values[task.value].name, "copy",
                      schedule_->targets[task.target]->name(), kernel, 0});
    } else if (task.kind == Task::kKernel) {
      const Launch& launch = launches_[task.kernel];
      target = schedule_->targets[task.target]->name();
      rows.push_back({task.op->name, task.op->type, target, launch.kernel->name(), launch.seconds});
    } else {
      rows.push_back(
          {task.op->name, task.op->type, target, task.op->is_view ? "view" : "executor", 0});
      for (uint32_t branch : task.op->branches) describe_block(branch, rows);
    }
  }
}

}  // namespace lite
