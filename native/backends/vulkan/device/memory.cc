#include "device/memory.h"

#include <algorithm>

namespace lite_vulkan {
namespace {

constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags kCached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
constexpr VkMemoryPropertyFlags kVisible =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;

// The specification promises a type that is local, and one that is visible and coherent.
uint32_t memory_type(const Device& device, uint32_t allowed, Block::Reach reach) {
  const bool is_unified = device.properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  const VkMemoryPropertyFlags for_host[] = {kVisible | kCached, kVisible};
  const VkMemoryPropertyFlags for_device[] = {is_unified ? kLocal | kVisible : kLocal, kLocal};
  for (VkMemoryPropertyFlags wanted : reach == Block::kHost ? for_host : for_device) {
    for (uint32_t type = 0; type < device.memory.memoryTypeCount; ++type) {
      const VkMemoryPropertyFlags flags = device.memory.memoryTypes[type].propertyFlags;
      if (allowed >> type & 1 && (flags & wanted) == wanted) return type;
    }
  }
  throw Failure("the device has no kind of memory for a buffer");
}

}  // namespace

// Shaders read and write whole vectors, so a buffer's end is padded.
Block::Block(Device& device, VkDeviceSize bytes, Reach reach)
    : size(round_up(bytes, LITE_BUFFER_ALIGNMENT)), memory_(device.handle), buffer_(device.handle) {
  const std::string task = "allocating " + std::to_string(bytes) + " bytes";
  auto info = info_of<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
  info.size = size;
  info.usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
               VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  device.create(vkCreateBuffer, info, buffer_, task.c_str());
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device.handle, handle(), &needs);

  auto request = info_of<VkMemoryAllocateInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO);
  request.allocationSize = needs.size;
  request.memoryTypeIndex = memory_type(device, needs.memoryTypeBits, reach);
  const VkMemoryType& type = device.memory.memoryTypes[request.memoryTypeIndex];
  // Asking for more than a heap holds is invalid, and need not fail cleanly.
  if (std::max(needs.size, size) > device.memory.memoryHeaps[type.heapIndex].size) {
    device.check(VK_ERROR_OUT_OF_DEVICE_MEMORY, task.c_str());
  }
  device.create(vkAllocateMemory, request, memory_, task.c_str());
  device.check(vkBindBufferMemory(device.handle, handle(), memory_.handle, 0), task.c_str());
  if ((type.propertyFlags & kVisible) != kVisible) return;
  void* start = nullptr;
  device.check(vkMapMemory(device.handle, memory_.handle, 0, VK_WHOLE_SIZE, 0, &start),
               task.c_str());
  mapped = static_cast<char*>(start);
}

Region ConstantPool::allocate(VkDeviceSize bytes) {
  constexpr VkDeviceSize kSmall = 16 << 10, kSpare = 64 << 10, kFirst = 1 << 20, kMost = 8 << 20;
  bytes = round_up(bytes, LITE_BUFFER_ALIGNMENT);
  // Room is left after a matrix for the vectors that follow it.
  const VkDeviceSize needed = bytes > kSmall ? bytes + kSpare : bytes;
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Block> block = current_.lock();
  if (!block || used_ + needed > block->size) {
    const VkDeviceSize usual = block ? std::min(2 * block->size, kMost) : kFirst;
    current_ = block = std::make_shared<Block>(device_, std::max(needed, usual), Block::kDevice);
    used_ = 0;
  }
  used_ += bytes;
  return {block, used_ - bytes};
}

}  // namespace lite_vulkan
