#pragma once

#include <memory>
#include <vector>

#include "runtime/schedule.h"
#include "runtime/shape_program.h"
#include "runtime/tailoring.h"

namespace lite {

// Knows where the caller holds each input and output, and allocates the outputs there.
class IoMemory {
 public:
  IoMemory(const Schedule& schedule, const Contexts& contexts)
      : schedule_(schedule), model_(schedule.model()), contexts_(contexts) {}

  // Says which inputs and outputs the caller holds on `device`. Their tensors in the host's space
  // then have addresses on the device.
  void hold_on(Context* device, std::vector<uint32_t> owners) {
    if (kHasDevices) device_ = device, on_device_ = std::move(owners);
  }
  bool is_on_device(uint32_t id) const {
    return kHasDevices && !on_device_.empty() &&
           std::count(on_device_.begin(), on_device_.end(), owner_of(model_, id));
  }

  // The context that can work on an input or an output where the host has it, if there is one.
  Context* sharer_of(uint32_t owner) const {
    for (int target = 0; kHasDevices && target < int(contexts_.size()); ++target) {
      if (contexts_[target]->shares_memory && schedule_.is_used_in(owner, target + 1) &&
          schedule_.is_direct_io(owner, target)) {
        return contexts_[target].get();
      }
    }
    return nullptr;
  }
  // Says whether the outputs keep their memory from run to run. Only then is it worth sharing.
  void set_lasting(bool outputs_last) { outputs_last_ = outputs_last; }
  // Notes where the host has a value in its sharer's memory, or with null that it has not.
  void share(uint32_t owner, void* data) {
    if (!kHasDevices) return;
    if (data && shared_.empty()) shared_ = std::vector<void*>(model_.values.size());
    if (!shared_.empty()) shared_[owner] = data;
  }
  void* shared_address(uint32_t owner) const { return shared_.empty() ? nullptr : shared_[owner]; }

  MemoryPtr allocate_output(uint32_t id, size_t size) {
    share(id, nullptr);
    if (Context* sharer = outputs_last_ ? sharer_of(id) : nullptr) {
      MemoryPtr memory = sharer->allocate_shared(size);
      share(id, memory->data);
      return memory;
    }
    return (is_on_device(id) ? device_->temporaries() : *host_outputs_).acquire(size);
  }
  // Of the outputs that the caller has dropped, which are kept for later runs.
  size_t cached_bytes() const { return host_outputs_->usage().cached; }
  void shrink() { host_outputs_->shrink(); }

 private:
  const Schedule& schedule_;
  const Model& model_;
  const Contexts& contexts_;
  std::shared_ptr<TempAllocator> host_outputs_ = std::make_shared<TempAllocator>(allocate_host);
  Context* device_ = nullptr;
  std::vector<uint32_t> on_device_;
  bool outputs_last_ = false;
  std::vector<void*> shared_;  // Per value, and empty until one is shared.
};

}  // namespace lite
