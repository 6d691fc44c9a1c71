// One Vulkan device and its queue, which all of a model's predictors share.
#pragma once

#include <vulkan/vulkan.h>

#include <atomic>
#include <mutex>

#include "device/failure.h"

namespace lite_vulkan {

// Owns one object of a device.
template <class Handle, auto destroy>
class Owned {
 public:
  explicit Owned(VkDevice device) : device_(device) {}
  Owned(const Owned&) = delete;
  ~Owned() {
    if (handle != VK_NULL_HANDLE) destroy(device_, handle, nullptr);
  }

  Handle handle = VK_NULL_HANDLE;

 private:
  VkDevice device_;
};

// A struct of zeros, but for its type.
template <class Info>
Info info_of(VkStructureType type) {
  Info info{};
  info.sType = type;
  return info;
}

class Device {
 public:
  // Devices are numbered from the likeliest to be fast: discrete, integrated, and last a CPU.
  explicit Device(int number);
  Device(const Device&) = delete;
  ~Device() { close(); }

  // Throws unless the call for that `task` has succeeded.
  void check(VkResult result, const char* task);
  // A call that fails may leave anything in its result, so that is taken only afterwards.
  template <class Create, class Info, class Object>
  void create(Create function, const Info& info, Object& object, const char* task) {
    auto made = object.handle;
    check(function(handle, &info, nullptr, &made), task);
    object.handle = made;
  }
  void submit(VkCommandBuffer commands, VkFence fence);
  // If it throws, the work is over all the same.
  void wait(VkFence fence);

  VkDevice handle = VK_NULL_HANDLE;
  uint32_t queue_family = 0;
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  bool has_subgroup_sums = false, has_dot_products = false;

 private:
  void open(int number);
  void close();

  VkInstance instance_ = VK_NULL_HANDLE;
  VkQueue queue_ = VK_NULL_HANDLE;
  std::mutex queue_mutex_;
  std::atomic<bool> is_lost_{false};
};

}  // namespace lite_vulkan
