// The kernel picker.
#include "runtime/schedule.h"

#include "runtime/flat_reader.h"
#include "runtime/shape_program.h"
#include "runtime/tailoring.h"

namespace lite {
namespace {

constexpr size_t kMaxTargets = 16;
// A smaller copy takes less time than starting another segment does.
constexpr double kMinOverlappedBytes = 512 << 10;

// The registers at typical input sizes. Those that follow a check that fails stay as they were.
Registers typical_registers(const Model& model) {
  Registers registers = model.registers;
  try {
    evaluate(model.stages[0], registers);
  } catch (const Error&) {
  }
  return registers;
}

Task::Kind kind_of(const Op& op) {
  if (op.type == "if") return Task::kIf;
  if (op.type == "loop") return Task::kLoop;
  if (op.type == "carry") return Task::kCarry;
  return op.type == "read_dims" ? Task::kReadDims : Task::kKernel;
}

class Picker {
 public:
  explicit Picker(Schedule& schedule) : schedule_(schedule), model_(schedule.model()) {}

  void pick_all() {
    if (!kHasState && schedule_.file->has_state()) missing_.insert("state");
    pick_block(0, Residence(model_.values.size(), 1u << kHostSpace));
    if (missing_.empty()) return;
    std::string targets;
    for (auto& target : schedule_.targets)
      targets += join(targets.empty() ? "" : ", ", target->name());
    throw MissingKernels(missing_, join("no kernel on ", targets, " for: ", missing_.text(),
                                        ". Add a target or install a plug-in that has them"));
  }

 private:
  // Per value, a bit for each space that holds its current contents.
  using Residence = std::vector<uint32_t>;

  void pick_block(uint32_t index, Residence residence) {
    std::vector<Task>& tasks = schedule_.blocks[index];
    const Block& block = model_.blocks[index];
    size_t claimed = 0;  // How many ops, from this one on, a kernel has taken already.
    for (const Op& op : block.ops) {
      if (op.is_view) {
        for (uint32_t id : op.outputs) residence[id] = residence[op.inputs[0]];
      }
      if (kHasPlugins && claimed) {
        --claimed;
      } else if (op.is_view) {
        tasks.push_back({Task::kView, &op});
      } else if (Task::Kind kind = kind_of(op); kind != Task::kKernel) {
        if (!kHasControlFlow) missing_.insert("control_flow");
        const size_t read = kind == Task::kCarry ? 0 : 1 + carried_count(op);
        for (size_t i = 0; i < read; ++i) bring(op.inputs[i], kHostSpace, residence, tasks);
        for (uint32_t branch : op.branches) pick_block(branch, residence);
        for (uint32_t id : op.outputs) use(id, kHostSpace);
        tasks.push_back({kind, &op});
      } else {
        try {
          claimed = pick_kernel(block, op, residence, tasks) - 1;
        } catch (const MissingKernels& part) {
          missing_.insert(part.names.text());
        } catch (Error& error) {
          rethrow_with(error, join("op '", op.name, "' (", op.type, "): "));
        }
      }
      if (kHasDevices && index == 0 && schedule_.has_device()) download_early(op, residence, tasks);
    }
    for (uint32_t id : model_.blocks[index].results) {
      bool is_output =
          index == 0 && model_.values[owner_of(model_, id)].storage == Storage::kOutput;
      if (!is_output) use(id, kHostSpace);
      pass(id, kHostSpace, residence, tasks);
    }
    if (kHasDevices) tasks = with_segments(tasks);
  }

  // A large output starts on its way to the host while the later kernels run.
  void download_early(const Op& op, Residence& residence, std::vector<Task>& tasks) {
    const std::vector<uint32_t>& results = model_.blocks[0].results;
    for (uint32_t id : op.outputs) {
      for (int target = 0; target < int(schedule_.targets.size()); ++target) {
        if (residence[id] == 1u << (target + 1) && is_worth_overlapping(id, target) &&
            std::count(results.begin(), results.end(), id)) {
          pass(id, kHostSpace, residence, tasks);
        }
      }
    }
  }

  bool is_worth_overlapping(uint32_t id, int target) {
    const Context& context = *schedule_.contexts[target];
    if (!context.overlaps_copies || context.shares_memory) return false;
    if (!schedule_.is_direct_io(owner_of(model_, id), target)) return false;
    if (typical_.empty()) typical_ = typical_registers(model_);
    const Value& value = model_.values[id];
    double bytes = double(item_size(value.dtype));
    for (uint32_t size : value.shape) bytes *= double(typical_[size]);
    return bytes >= kMinOverlappedBytes;
  }

  bool belongs_in_segment(const Task& task) const {
    return task.kind == Task::kKernel && !schedule_.on_host[task.target] &&
           schedule_.kernels[task.kernel]->can_be_recorded();
  }

  // Groups each run of kernels on one device. The uploads among them move to the front, which is
  // safe because their values were made, and so have had their buffers, since before the run.
  // A large input's upload ends the run instead, so that it overlaps the kernels before it.
  std::vector<Task> with_segments(const std::vector<Task>& tasks) {
    std::vector<Task> grouped;
    for (size_t at = 0; at < tasks.size();) {
      const int target = tasks[at].target;
      if (!belongs_in_segment(tasks[at])) {
        grouped.push_back(tasks[at++]);
        continue;
      }
      std::vector<Task> members;
      for (; at < tasks.size(); ++at) {
        const Task& task = tasks[at];
        bool is_upload = task.kind == Task::kCopy && task.direction == IoDirection::kHtoD &&
                         !is_worth_overlapping(task.value, task.target);
        bool is_ours = task.target == target && (is_upload || belongs_in_segment(task));
        if (!is_ours && task.kind != Task::kView) break;
        (is_upload ? grouped : members).push_back(task);
      }
      Task segment{Task::kSegment, nullptr, target};
      segment.segment = schedule_.segment_count++;
      segment.length = members.size();
      grouped.push_back(segment);
      grouped.insert(grouped.end(), members.begin(), members.end());
    }
    return grouped;
  }

  // Returns how many ops the kernel stands for.
  size_t pick_kernel(const Block& block, const Op& op, Residence& residence,
                     std::vector<Task>& tasks) {
    Operands on_host = operands_of(op, schedule_.tensors[kHostSpace]);
    for (int target = 0; target < int(schedule_.targets.size()); ++target) {
      if (kHasCaches && kHasDevices && !reaches_caches(op, schedule_.space_of(target))) continue;
      if (WholeGraphHooks* hooks = kHasPlugins ? schedule_.targets[target]->hooks : nullptr) {
        auto claim = hooks->claim(model_, block, op, schedule_.tensors[kHostSpace],
                                  *schedule_.contexts[target]);
        if (claim.kernel) {
          add_kernel(std::move(claim.kernel), *claim.whole, target, residence, tasks);
          tasks.back().segment = &op - block.ops.data();
          return tasks.back().length = claim.count;
        }
      }
      auto kernel = schedule_.targets[target]->make_kernel(op, on_host, model_.registers,
                                                           *schedule_.contexts[target]);
      if (!kernel) continue;
      add_kernel(std::move(kernel), op, target, residence, tasks);
      return 1;
    }
    missing_.insert(op.type);
    return 1;
  }

  void add_kernel(std::unique_ptr<Kernel>&& kernel, const Op& op, int target, Residence& residence,
                  std::vector<Task>& tasks) {
    int space = schedule_.space_of(target);
    for (uint32_t id : op.inputs) bring(id, space, residence, tasks);
    for (uint32_t id : op.outputs) {
      use(id, space);
      residence[id] = 1u << space;
    }
    kernel->prepare(operands_of(op, schedule_.tensors[space]));
    tasks.push_back({Task::kKernel, &op, target, schedule_.kernels.size()});
    schedule_.kernels.push_back(std::move(kernel));
  }

  // A cache is never copied. It lies in the space of the first kernel that uses it.
  bool can_lie_in(uint32_t id, int space) const {
    const uint32_t owner = owner_of(model_, id);
    return model_.values[owner].storage != Storage::kCache ||
           (schedule_.spaces_using[owner] & ~(1u << space)) == 0;
  }

  bool reaches_caches(const Op& op, int space) const {
    return std::all_of(op.inputs.begin(), op.inputs.end(),
                       [&](uint32_t id) { return can_lie_in(id, space); });
  }

  void use(uint32_t id, int space) {
    if (kHasCaches && kHasDevices) expect(can_lie_in(id, space), "a cache cannot leave its device");
    schedule_.spaces_using[owner_of(model_, id)] |= 1u << space;
    schedule_.spaces_working[owner_of(model_, id)] |= 1u << space;
  }

  void bring(uint32_t id, int space, Residence& residence, std::vector<Task>& tasks) {
    use(id, space);
    pass(id, space, residence, tasks);
  }

  // Between two devices, a value travels through the host.
  void pass(uint32_t id, int space, Residence& residence, std::vector<Task>& tasks) {
    uint32_t owner = owner_of(model_, id);
    schedule_.spaces_using[owner] |= 1u << space;
    if (!kHasDevices || model_.values[owner].storage == Storage::kCache) return;
    if (model_.values[owner].storage == Storage::kConstant) return upload(owner, space);
    if (residence[id] >> space & 1) return;
    if (space == kHostSpace) {
      int holder = __builtin_ctz(residence[id]) - 1;
      tasks.push_back({Task::kCopy, nullptr, holder, 0, id, IoDirection::kDtoH});
    } else {
      pass(id, kHostSpace, residence, tasks);
      tasks.push_back({Task::kCopy, nullptr, space - 1, 0, id, IoDirection::kHtoD});
    }
    residence[id] |= 1u << space;
  }

  void upload(uint32_t id, int space) {
    Tensor& tensor = schedule_.tensors[space][id];
    if (tensor.data) return;
    Context& context = *schedule_.contexts[space - 1];
    const Tensor& source = schedule_.tensors[kHostSpace][id];
    WholeGraphHooks* hooks = kHasPlugins ? schedule_.targets[space - 1]->hooks : nullptr;
    schedule_.uploads.push_back(hooks ? hooks->allocate_constant(source.bytes())
                                      : context.allocate(source.bytes()));
    tensor = source;
    tensor.data = schedule_.uploads.back()->data;
    if (source.bytes())
      context.copy_sync(tensor.data, source.data, source.bytes(), IoDirection::kHtoD);
  }

  Schedule& schedule_;
  const Model& model_;
  NameList missing_;
  Registers typical_;  // Empty until they are needed.
};

}  // namespace

size_t carried_count(const Op& op) {
  if (op.type != "loop") return 0;
  uint64_t count = FlatReader::parse<LoopParam>(op.param.data(), op.param.size()).carried;
  expect_intact(count < op.inputs.size() && count <= op.outputs.size(), "a loop lacks a value");
  return count;
}

NameList::NameList(std::initializer_list<const char*> names) {
  for (const char* name : names) insert(name);
}

void NameList::insert(std::string_view names) {
  const auto first_of = [](std::string_view list) { return list.substr(0, list.find(',')); };
  const auto rest_of = [&](std::string_view list) {
    return list.substr(std::min(first_of(list).size() + 2, list.size()));
  };
  do {
    // A damaged file's op may have no type, and must still count.
    const std::string_view name = first_of(names).empty() ? "?" : first_of(names);
    std::string_view later = text_;
    while (!later.empty() && first_of(later) < name) later = rest_of(later);
    const std::string_view earlier(text_.data(), text_.size() - later.size());
    if (later.empty()) {
      text_ = join(earlier, earlier.empty() ? "" : ", ", name);
    } else if (first_of(later) != name) {
      text_ = join(earlier, name, ", ", later);
    }
  } while (!(names = rest_of(names)).empty());
}

Operands operands_of(const Op& op, const std::vector<Tensor>& tensors) {
  Operands operands;
  for (uint32_t id : op.inputs) operands.inputs.push_back(&tensors[id]);
  for (uint32_t id : op.outputs) operands.outputs.push_back(&tensors[id]);
  return operands;
}

Schedule::Schedule(std::shared_ptr<const ModelFile> model_file,
                   std::vector<std::shared_ptr<Backend>> backends)
    : file(std::move(model_file)), targets(std::move(backends)) {
  if (targets.empty() || targets.size() > kMaxTargets) fail("name 1 to ", kMaxTargets, " targets");
  const std::vector<Value>& values = model().values;
  tensors.resize(targets.size() + 1);
  for (const Value& value : values) {
    tensors[kHostSpace].push_back({nullptr, value.dtype, Shape{int(value.shape.size())}});
  }
  for (auto& target : targets) {
    on_host.push_back(target->uses_host_memory());
    expect(kHasDevices || on_host.back(), "this library was built without devices");
    contexts.push_back(target->make_context());
    if (kHasDevices && !on_host.back()) tensors[contexts.size()] = tensors[kHostSpace];
  }
  stage_values.resize(model().stages.size());
  stage_io_values.resize(model().stages.size());
  for (uint32_t id = 0; id < values.size(); ++id) {
    if (values[id].storage == Storage::kConstant) {
      Tensor& constant = tensors[kHostSpace][id];
      constant.shape = shape_of(values[id], model().registers);
      constant.data = file->weights() + values[id].location;
      // A model inside another file may be aligned for its floats, but not for wider types.
      if (uintptr_t(constant.data) % item_size(constant.dtype)) {
        uploads.push_back(copy_to_host(constant.data, constant.bytes()));
        constant.data = uploads.back()->data;
      }
    } else {
      stage_values[values[id].stage].push_back(id);
    }
    const Storage storage = values[owner_of(model(), id)].storage;
    if (storage == Storage::kInput || storage == Storage::kOutput) {
      stage_io_values[values[id].stage].push_back(id);
    }
    if (values[id].storage == Storage::kOutput) output_owners.push_back(id);
  }
  spaces_using.resize(values.size());
  spaces_working.resize(values.size());
  blocks.resize(model().blocks.size());
  Picker(*this).pick_all();
  for (auto& context : contexts) context->synchronize();
}

}  // namespace lite
