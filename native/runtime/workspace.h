#pragma once

#include <memory>
#include <vector>

#include "runtime/schedule.h"
#include "runtime/shape_program.h"

namespace lite {

// One predictor's activations: the shape and address of every value, in every memory space.
class Workspace {
 public:
  // Changes whenever a stage's shapes do. Zero is never a valid one.
  using Stamp = uint64_t;

  Workspace(const Schedule& schedule, const std::vector<std::shared_ptr<Context>>& contexts);

  const Registers& registers() const { return registers_; }
  std::vector<Tensor>& tensors(int space = kHostSpace) { return spaces_[space].tensors; }

  // Sets one of a stage's symbols, before the stage is entered.
  void bind(uint32_t stage, uint32_t symbol, int64_t value);
  // Works out a stage's shapes and offsets, unless it and the stage before it are unchanged.
  Stamp plan(uint32_t stage, Stamp previous);
  // Gives the values of a planned stage their memory. The caller has set the inputs' addresses.
  void place(uint32_t stage);
  // The offset of `size` bytes in or above a stage's host arena that are idle while `op`, its
  // block's `step`th, runs.
  size_t find_gap(uint32_t stage, const Op& op, size_t step, size_t size) const;
  // Returns a placed stage's host arena, grown to `size` bytes. Its values may move.
  char* extend(uint32_t stage, size_t size);
  // Forgets which stages the last run entered.
  void begin_run() { ++run_; }

  // The memory of an output value. Once given away, it is never written again.
  const MemoryPtr& output_memory(uint32_t owner) const { return spaces_[kHostSpace].own[owner]; }
  void drop_outputs();
  // Says which inputs and outputs the caller holds on `device`. Their tensors in the host's space
  // then have addresses on the device.
  void hold_on(Context* device, std::vector<uint32_t> owners) {
    holder_ = device, held_ = std::move(owners);
  }
  bool is_held_on_device(uint32_t id) const {
    return !held_.empty() && std::count(held_.begin(), held_.end(), owner_of(model_, id));
  }
  // Whether the last run gave this value a shape.
  bool is_planned(uint32_t id) const;

  size_t arena_bytes() const;
  size_t held_bytes() const;
  void shrink();

 private:
  struct Space {
    Context* context = nullptr;  // Null for the host.
    std::vector<Tensor> tensors;
    std::vector<size_t> offsets;      // Per value.
    std::vector<MemoryPtr> own;       // Per value, for inputs and outputs.
    std::vector<BufferStack> stacks;  // Per stage.
    std::vector<MemoryPtr> arenas;
  };
  struct StageState {
    Stamp stamp = 0, previous = 0;
    uint64_t run = 0;
    bool placed = false;
    std::vector<uint32_t> external;  // Values whose address can change with no change of shape.
  };

  // An output's memory is idle until the op that first writes it, so the largest one takes in
  // buffers of the first stage that have died by then.
  struct Lodging {
    uint32_t output = 0;
    size_t saved_bytes = 0;
    BufferStack stack;
    std::vector<char> holds;  // Per value.

    void clear() { saved_bytes = 0, stack.clear(), std::fill(holds.begin(), holds.end(), false); }
  };

  void stack_buffers(uint32_t stage, int space);
  void lodge_buffers();
  void place_value(uint32_t id, int space);

  const Schedule& schedule_;
  const Model& model_;
  Registers registers_;
  std::vector<Space> spaces_;
  std::vector<int> active_spaces_;
  std::vector<StageState> stages_;
  std::shared_ptr<TempAllocator> outputs_ = std::make_shared<TempAllocator>(allocate_host);
  std::vector<uint32_t> output_owners_;
  Lodging lodging_;
  Context* holder_ = nullptr;
  std::vector<uint32_t> held_;
  Stamp last_stamp_ = 0;
  uint64_t run_ = 1;
};

}  // namespace lite
