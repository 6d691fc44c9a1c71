// What an executor can tell about itself.
#include "runtime/executor.h"

namespace lite {

// Sizes that have been neither set nor run count as typical ones.
size_t Executor::arena_bytes() {
  if (has_outputs_ && !resized_) return workspace_.arena_bytes();
  Workspace preview(*schedule_, contexts_);
  for (size_t index = 0; index < inputs_.size(); ++index) {
    if (inputs_[index].is_sized()) bind_sizes(index, inputs_[index].held().tensor.shape, preview);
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
  for (const Input& input : inputs_) total += input.held().memory ? input.held().memory->size : 0;
  for (const std::vector<Kept>& values : kept_) {
    for (const Kept& value : values) total += value.bytes.capacity();
  }
  for (auto& context : contexts_) {
    TempAllocator::Usage usage = context->temporaries().usage();
    total += usage.in_use + usage.waiting + usage.cached;
  }
  return total;
}

const Tensor* Executor::shaped_value(uint32_t id) {
  bool is_constant = model().values[id].storage == Storage::kConstant;
  return is_constant || workspace_.is_planned(id) ? &workspace_.tensors()[id] : nullptr;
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
                      schedule_->targets[task.target]->name(), kernel});
    } else if (task.kind == Task::kKernel) {
      const Launch& launch = launches_[task.kernel];
      target = schedule_->targets[task.target]->name();
      rows.push_back(
          {task.op->name, task.op->type, target, launch.kernel->name(), task.op, launch.seconds});
    } else if (task.kind != Task::kSegment) {
      rows.push_back(
          {task.op->name, task.op->type, target, task.op->is_view ? "view" : "executor", task.op});
      for (uint32_t branch : task.op->branches) describe_block(branch, rows);
    }
  }
}

}  // namespace lite
