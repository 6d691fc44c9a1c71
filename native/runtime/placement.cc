#include "runtime/placement.h"

namespace lite {
namespace {

void describe_block(const Schedule& schedule, const Launcher& launcher, const Profiler& profiler,
                    uint32_t index, std::vector<Placement>& rows) {
  // Views and control flow are the executor's own work, shown on the target that holds their data.
  std::string target = schedule.targets[0]->name();
  for (const Task& task : schedule.blocks[index]) {
    if (task.kind == Task::kCopy) {
      const char* kernel = task.direction == IoDirection::kHtoD ? "HtoD" : "DtoH";
      rows.push_back({schedule.model().values[task.value].name, "copy",
                      schedule.targets[task.target]->name(), kernel});
    } else if (task.kind == Task::kKernel) {
      target = schedule.targets[task.target]->name();
      const bool is_run = task.length > 0;
      // Each op of a claimed run has a row, and the first has all the time.
      const Op* first = is_run ? &schedule.model().blocks[index].ops[task.segment] : task.op;
      for (const Op* op = first; op < first + (is_run ? task.length : 1); ++op) {
        rows.push_back({op->name, op->type, target, launcher.instance(task).name(), op,
                        op == first ? profiler.seconds(task) : 0});
      }
    } else if (task.kind != Task::kSegment) {
      rows.push_back(
          {task.op->name, task.op->type, target, task.op->is_view ? "view" : "executor", task.op});
      for (uint32_t branch : task.op->branches) {
        describe_block(schedule, launcher, profiler, branch, rows);
      }
    }
  }
}

}  // namespace

std::vector<Placement> describe_placement(const Schedule& schedule, const Launcher& launcher,
                                          const Profiler& profiler) {
  std::vector<Placement> rows;
  describe_block(schedule, launcher, profiler, 0, rows);
  return rows;
}

}  // namespace lite
