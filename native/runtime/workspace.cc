#include "runtime/workspace.h"

namespace lite {
namespace {

constexpr size_t kSmallestLodging = 128 << 10;

// The first step of the main block that may touch an output.
uint32_t first_use(const Model& model, uint32_t output) {
  uint32_t step = 0;
  for (const Op& op : model.blocks[0].ops) {
    if (op.opens || !op.branches.empty()) break;
    for (uint32_t id : op.outputs) {
      if (owner_of(model, id) == output) return step;
    }
    ++step;
  }
  return step;
}

}  // namespace

Workspace::Workspace(const Schedule& schedule,
                     const std::vector<std::shared_ptr<Context>>& contexts)
    : schedule_(schedule),
      model_(schedule.model()),
      registers_(model_.registers),
      spaces_(schedule.tensors.size()),
      stages_(model_.stages.size()) {
  for (int index = 0; index < int(spaces_.size()); ++index) {
    if (index != kHostSpace && schedule.on_host[index - 1]) continue;
    Space& space = spaces_[index];
    space.context = index == kHostSpace ? nullptr : contexts[index - 1].get();
    space.tensors = schedule.tensors[index];
    space.offsets.resize(model_.values.size());
    space.own.resize(model_.values.size());
    space.stacks.resize(stages_.size());
    space.arenas.resize(stages_.size());
    active_spaces_.push_back(index);
  }
  for (uint32_t id = 0; id < model_.values.size(); ++id) {
    Storage storage = model_.values[owner_of(model_, id)].storage;
    if (storage == Storage::kInput || storage == Storage::kOutput) {
      stages_[model_.values[id].stage].external.push_back(id);
    }
    if (model_.values[id].storage == Storage::kOutput) output_owners_.push_back(id);
  }
  lodging_.holds.resize(model_.values.size());
}

void Workspace::bind(uint32_t stage, uint32_t symbol, int64_t value) {
  if (registers_[symbol] != value) stages_[stage].stamp = 0;
  registers_[symbol] = value;
}

Workspace::Stamp Workspace::plan(uint32_t index, Stamp previous) {
  StageState& state = stages_[index];
  if (!state.stamp || state.previous != previous) {
    state.stamp = 0;  // Stays so if a check fails.
    state.placed = false;
    evaluate(model_.stages[index], registers_);
    for (uint32_t id : schedule_.stage_values[index]) {
      const Value& value = model_.values[id];
      Shape shape = shape_of(value, registers_);
      for (int space : active_spaces_) spaces_[space].tensors[id].shape = shape;
      if (value.storage != Storage::kView) continue;
      size_t bytes = tensors()[id].bytes(), whole = tensors()[value.location].bytes();
      size_t offset = bytes ? registers_[value.offset] : 0;
      expect(offset <= whole && bytes <= whole - offset && offset % item_size(value.dtype) == 0,
             "a slice leaves its tensor");
      for (int space : active_spaces_) spaces_[space].offsets[id] = offset;
    }
    if (index == 0) lodging_.clear();
    for (int space : active_spaces_) stack_buffers(index, space);
    if (index == 0 && active_spaces_.size() == 1) lodge_buffers();
    state.previous = previous;
    state.stamp = ++last_stamp_;
  }
  state.run = run_;
  return state.stamp;
}

void Workspace::stack_buffers(uint32_t stage, int index) {
  Space& space = spaces_[index];
  BufferStack& stack = space.stacks[stage];
  stack.clear();
  for (const Buffer& buffer : model_.stages[stage].buffers) {
    if (!schedule_.is_used_in(buffer.value, index) || lodging_.holds[buffer.value]) continue;
    space.offsets[buffer.value] = stack.push(buffer, space.tensors[buffer.value].bytes());
  }
}

void Workspace::lodge_buffers() {
  Space& host = spaces_[kHostSpace];
  size_t room = 0;
  for (uint32_t id : output_owners_) {
    if (model_.values[id].stage != 0 || host.tensors[id].bytes() <= room) continue;
    room = host.tensors[lodging_.output = id].bytes();
  }
  if (room < kSmallestLodging) return;

  const size_t whole = host.stacks[0].size();
  const uint32_t taken_from = first_use(model_, lodging_.output);
  // Those near the arena's top have first pick. Moving the others only makes room for scratch.
  for (size_t lowest_top : {whole - std::min(whole, room), size_t{0}}) {
    for (const Buffer& buffer : model_.stages[0].buffers) {
      const uint32_t id = buffer.value;
      const size_t bytes = host.tensors[id].bytes();
      if (lodging_.holds[id] || !bytes || host.offsets[id] + bytes <= lowest_top) continue;
      if (buffer.last >= taken_from || lodging_.stack.floor(buffer) + bytes > room) continue;
      lodging_.holds[id] = true;
      host.offsets[id] = lodging_.stack.push(buffer, bytes);
    }
  }
  stack_buffers(0, kHostSpace);
  lodging_.saved_bytes = whole - host.stacks[0].size();
}

void Workspace::place(uint32_t stage) {
  StageState& state = stages_[stage];
  if (stage == 0 && lodging_.stack.size()) {
    place_value(lodging_.output, kHostSpace);
    state.placed = false;  // The output may have moved.
  }
  for (int index : active_spaces_) {
    Space& space = spaces_[index];
    MemoryPtr& arena = space.arenas[stage];
    size_t size = space.stacks[stage].size();
    if (!arena || arena->size < size) {
      arena.reset();
      arena = space.context ? space.context->allocate(size) : allocate_host(size);
    }
    for (uint32_t id : state.placed ? state.external : schedule_.stage_values[stage]) {
      place_value(id, index);
    }
  }
  state.placed = true;
}

size_t Workspace::find_gap(uint32_t stage, const Op& op, size_t step, size_t size) const {
  const Space& host = spaces_[kHostSpace];
  const BufferStack& stack = host.stacks[stage];
  // The search takes time, so it is only for what would make the arena grow.
  const bool searches = stack.height_at(step) + size > stack.size();
  size_t offset = searches ? 0 : stack.size() - size, before;
  auto avoid = [&](uint32_t id) {
    const Value& value = model_.values[id];
    if (value.storage != Storage::kArena || value.stage != stage || lodging_.holds[id]) return;
    const size_t end = round_up(host.offsets[id] + host.tensors[id].bytes(), kAlignment);
    if (host.offsets[id] < offset + size) offset = std::max(offset, end);
  };
  do {
    before = offset;
    // Scratch can hold indices and pointers, so not even a damaged plan may put it on an operand.
    for (const auto* operands : {&op.inputs, &op.outputs}) {
      for (uint32_t id : *operands) avoid(owner_of(model_, id));
    }
    for (size_t i = 0; searches && i < model_.stages[stage].buffers.size(); ++i) {
      const Buffer& buffer = model_.stages[stage].buffers[i];
      if (buffer.first <= step && step <= buffer.last) avoid(buffer.value);
    }
  } while (offset != before);
  return offset;
}

char* Workspace::extend(uint32_t stage, size_t size) {
  MemoryPtr& arena = spaces_[kHostSpace].arenas[stage];
  if (arena->size < size) {
    arena = allocate_host(size);
    stages_[stage].placed = false;
    place(stage);
  }
  return arena->data;
}

void Workspace::place_value(uint32_t id, int index) {
  if (index != kHostSpace && !schedule_.is_used_in(owner_of(model_, id), index)) return;
  Space& space = spaces_[index];
  const Value& value = model_.values[id];
  Tensor& tensor = space.tensors[id];
  if (value.storage == Storage::kArena) {
    const MemoryPtr& memory =
        lodging_.holds[id] ? space.own[lodging_.output] : space.arenas[value.stage];
    tensor.data = memory->data + space.offsets[id];
  } else if (value.storage == Storage::kView) {
    tensor.data = space.tensors[value.location].raw() + space.offsets[id];
  } else if (value.storage == Storage::kOutput || space.context) {
    MemoryPtr& memory = space.own[id];
    size_t size = tensor.bytes();
    if (!memory || memory->size < size) {
      memory.reset();
      TempAllocator& results = is_held_on_device(id) ? holder_->temporaries() : *outputs_;
      memory = space.context ? space.context->allocate(size) : results.acquire(size);
    }
    tensor.data = memory->data;
  }
}

void Workspace::drop_outputs() {
  for (uint32_t id : output_owners_) spaces_[kHostSpace].own[id].reset();
}

bool Workspace::is_planned(uint32_t id) const {
  const StageState& state = stages_[model_.values[id].stage];
  return state.stamp && state.run == run_;
}

size_t Workspace::arena_bytes() const {
  size_t total = 0;
  for (size_t stage = 0; stage < stages_.size(); ++stage) {
    if (!stages_[stage].stamp || stages_[stage].run != run_) continue;
    for (int space : active_spaces_) total += spaces_[space].stacks[stage].size();
    if (stage == 0) total += lodging_.saved_bytes;
  }
  return total;
}

size_t Workspace::held_bytes() const {
  size_t total = outputs_->usage().cached;
  for (const Space& space : spaces_) {
    for (const auto* blocks : {&space.arenas, &space.own}) {
      for (const MemoryPtr& memory : *blocks) total += memory ? memory->size : 0;
    }
  }
  return total;
}

void Workspace::shrink() {
  for (Space& space : spaces_) {
    for (MemoryPtr& arena : space.arenas) arena.reset();
    for (MemoryPtr& memory : space.own) memory.reset();
  }
  for (StageState& state : stages_) state.placed = false;
  outputs_->shrink();
}

}  // namespace lite
