#pragma once

#include <memory>

#include "device/device.h"

namespace lite_vulkan {

// A VkBuffer with memory of its own.
class Block {
 public:
  // With `kDevice`, the host can reach it only where the two have the same memory.
  enum Reach { kDevice, kHost };

  Block(Device& device, VkDeviceSize bytes, Reach reach);

  VkBuffer handle() const { return buffer_.handle; }
  const VkDeviceSize size;
  char* mapped = nullptr;

 private:
  Owned<VkDeviceMemory, &vkFreeMemory> memory_;
  Owned<VkBuffer, &vkDestroyBuffer> buffer_;
};

// A position in a block. One that lies at a multiple of 64 is also what the ABI calls a buffer.
struct Region {
  std::shared_ptr<Block> block;
  VkDeviceSize offset = 0;

  char* mapped() const { return block->mapped ? block->mapped + offset : nullptr; }
};

inline Region region_at(lite_location location) {
  const Region& start = *static_cast<const Region*>(location.buffer);
  return {start.block, start.offset + location.offset};
}

// Packs weights into a few blocks. Vulkan promises only 4,096 allocations, and a shader only a few
// buffers, so a layer's bias should lie in the block that has its weights.
class ConstantPool {
 public:
  explicit ConstantPool(Device& device) : device_(device) {}
  Region allocate(VkDeviceSize bytes);

 private:
  Device& device_;
  std::mutex mutex_;
  std::weak_ptr<Block> current_;
  VkDeviceSize used_ = 0;
};

}  // namespace lite_vulkan
