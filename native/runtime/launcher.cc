#include "runtime/launcher.h"

#include <algorithm>
#include <atomic>

namespace lite {
namespace {

template <class Visit>
void for_each_kernel_of(const Task& segment, const Visit& visit) {
  for (const Task* task = &segment + 1; task <= &segment + segment.length; ++task) {
    if (task->kind == Task::kKernel) visit(*task);
  }
}

}  // namespace

Launcher::Launcher(const Schedule& schedule, const Contexts& contexts, Workspace& workspace)
    : schedule_(schedule),
      contexts_(contexts),
      workspace_(workspace),
      kernels_(schedule.kernels.size()),
      segments_(schedule.segment_count),
      block_shapes_(schedule.blocks.size()),
      scratch_(schedule, contexts, workspace.host()) {
  for (const std::vector<Task>& tasks : schedule.blocks) {
    for (const Task& task : tasks) {
      if (task.kind != Task::kKernel) continue;
      kernels_[task.kernel].create(
          *task.op, *schedule.kernels[task.kernel], *contexts[task.target],
          operands_of(*task.op, workspace.tensors(schedule.space_of(task.target))));
    }
  }
}

void Launcher::launch_segment(const Task& segment, ShapeVersion shapes, CancellationToken& token) {
  const uint64_t version = version_of(segment, shapes);
  const auto launch_all = [&] {
    for_each_kernel_of(segment, [&](const Task& task) { launch(task, shapes, token); });
  };
  // A std::function holds a reference without allocating.
  contexts_[segment.target]->run_segment(segment.segment, version, std::cref(launch_all));
}

// A setting that comes again gets its old version, and no kernel is reshaped unless it is launched.
uint64_t Launcher::version_of(const Task& segment, ShapeVersion shapes) {
  // Unique in the process, so that no context ever sees one for two settings.
  static std::atomic<uint64_t> last_version{0};
  const size_t kept = contexts_[segment.target]->kept_recordings;
  Segment& state = segments_[segment.segment];
  std::vector<Version>& recent = state.recent;
  if (state.shapes != shapes) {
    if (kept <= 1) recent.clear();
    state.shapes = 0;
    workspace_.shapes().list_symbols(state.symbols);
    state.shapes = shapes;
  }
  describe_setting(segment);
  const auto known = std::find_if(recent.begin(), recent.end(),
                                  [&](const Version& each) { return each.setting == setting_; });
  if (known != recent.end()) {
    std::rotate(known, known + 1, recent.end());
    return recent.back().number;
  }
  // This is done ahead, so that `launch` neither allocates nor waits. It may move the scratch.
  for_each_kernel_of(segment, [&](const Task& task) { reshape(task, shapes); });
  describe_setting(segment);
  if (!recent.empty() && recent.size() >= kept) recent.erase(recent.begin());
  recent.push_back({setting_, ++last_version});
  return recent.back().number;
}

void Launcher::describe_setting(const Task& segment) {
  auto add = [&](const void* data) { setting_.push_back(reinterpret_cast<uintptr_t>(data)); };
  setting_ = segments_[segment.segment].symbols;
  add(scratch_.shared_block(segment.target));
  for_each_kernel_of(segment, [&](const Task& task) {
    const Operands& operands = kernels_[task.kernel].operands();
    for (const Tensor* input : operands.inputs) add(input->data);
    for (const Tensor* output : operands.outputs) add(output->data);
  });
}

void Launcher::reshape(const Task& task, ShapeVersion shapes) {
  KernelInstance& kernel = kernels_[task.kernel];
  if (kernel.is_ready_for(shapes)) return;
  scratch_.reserve_shared(task, kernel.reshape(workspace_.shapes().registers()));
  kernel.set_ready_for(shapes);
}

// The arena can grow only while it holds nothing. So it gives scratch just to the host kernels
// whose shapes are known as the block begins, and the others are reshaped when they are launched.
void Launcher::reshape_block(uint32_t index, ShapeVersion shapes) {
  const Block& block = schedule_.model().blocks[index];
  auto for_each_kernel = [&](const auto& visit) {
    for (const Task& task : schedule_.blocks[index]) {
      if (task.op && task.op->opens) break;
      if (kHasPlugins && task.length) continue;  // A claimed run spans many steps of the plan.
      if (task.kind == Task::kKernel && schedule_.on_host[task.target]) visit(task);
    }
  };
  size_t size = 0;
  for_each_kernel([&](const Task& task) {
    const size_t bytes = kernels_[task.kernel].reshape(workspace_.shapes().registers());
    size = std::max(size, scratch_.reserve_in_arena(block, task, bytes));
  });
  char* arena = workspace_.host().grow_arena(block.stage, size);
  for_each_kernel([&](const Task& task) {
    scratch_.bind_to_arena(task, arena);
    kernels_[task.kernel].set_ready_for(shapes);
  });
  block_shapes_[index] = shapes;
}

void Launcher::recover() {
  for (const KernelInstance& kernel : kernels_) {
    if (kernel.was_interrupted()) std::fill(block_shapes_.begin(), block_shapes_.end(), 0);
  }
}

void Launcher::release() {
  for (KernelInstance& kernel : kernels_) kernel.set_ready_for(0);
  for (Segment& segment : segments_) segment = {};
  std::fill(block_shapes_.begin(), block_shapes_.end(), 0);
  scratch_.release();
}

}  // namespace lite
