// A command buffer, with the descriptors and arguments that its commands use.
#pragma once

#include <deque>

#include "device/gpu.h"
#include "device/hazards.h"

namespace lite_vulkan {

struct Work {
  uint64_t dispatches = 0, barriers = 0, copies = 0;
  uint64_t bytes = 0;  // Of each command's operands, counted once each.
};

class Recording {
 public:
  // For one thread at a time, together with all else from `pool`.
  Recording(Gpu& gpu, VkCommandPool pool);
  ~Recording();

  // Drops any earlier commands, which must have finished.
  void begin();
  void add(Dispatch dispatch);
  void copy(const Region& to, const Region& from, VkDeviceSize bytes);
  void end();

  void submit();
  // Waits for it, if it is running, and throws what its shaders have reported.
  void finish();

  Work work;

 private:
  // Operands that lie in one block, and so can share a binding.
  struct Binding {
    std::shared_ptr<Block> block;
    VkDeviceSize begin, end;
    std::vector<std::pair<const Access*, VkDeviceSize>> members;  // With their offsets.
  };
  struct Report {
    uint32_t is_set, unused;
    int64_t index;
  };

  Region store(const void* bytes, size_t size);
  Binding binding_of(const Access& access, const Region& region) const;
  std::vector<Binding> bind_reads(const Dispatch& dispatch);
  void gather_spare(std::vector<Binding>& bindings, size_t slots);
  VkDescriptorBufferInfo use(const Binding& binding);
  VkDescriptorSet make_set(const VkDescriptorBufferInfo* buffers);
  void barrier(VkPipelineStageFlags more_stages, VkAccessFlags more_access);

  Gpu& gpu_;
  Device& device_;
  const VkCommandPool pool_;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  Owned<VkFence, &vkDestroyFence> fence_;
  std::deque<Owned<VkDescriptorPool, &vkDestroyDescriptorPool>> descriptor_pools_;
  size_t set_count_ = 0;
  // Arguments and tables. The last block is filled up to `stored_`.
  std::vector<std::shared_ptr<Block>> stores_, spills_;
  VkDeviceSize stored_ = 0;
  Hazards hazards_;
  std::vector<std::pair<Report*, Fault>> faults_;
  // It holds the blocks that it uses only while it is being made or run, so that they can be freed.
  std::vector<std::weak_ptr<Block>> used_;
  std::vector<std::shared_ptr<Block>> held_;
  bool is_running_ = false;
};

}  // namespace lite_vulkan
