#include "device/device.h"

#include <algorithm>
#include <cstring>
#include <vector>

namespace lite_vulkan {
namespace {

struct Candidate {
  VkPhysicalDevice handle;
  uint32_t queue_family;
  int rank;
};

int rank_of(VkPhysicalDeviceType type) {
  if (type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) return 0;
  if (type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU) return 1;
  return type == VK_PHYSICAL_DEVICE_TYPE_CPU ? 3 : 2;
}

std::vector<Candidate> usable_among(const std::vector<VkPhysicalDevice>& devices) {
  std::vector<Candidate> usable;
  for (VkPhysicalDevice device : devices) {
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(device, &properties);
    if (properties.apiVersion < VK_API_VERSION_1_1) continue;
    uint32_t count = 0;
    vkGetPhysicalDeviceQueueFamilyProperties(device, &count, nullptr);
    std::vector<VkQueueFamilyProperties> families(count);
    vkGetPhysicalDeviceQueueFamilyProperties(device, &count, families.data());
    for (uint32_t family = 0; family < count; ++family) {
      if (!(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT)) continue;
      usable.push_back({device, family, rank_of(properties.deviceType)});
      break;
    }
  }
  std::stable_sort(usable.begin(), usable.end(),
                   [](const Candidate& a, const Candidate& b) { return a.rank < b.rank; });
  return usable;
}

// An older Android's loader lacks this function, and linking to it would stop the app's start.
bool sums_in_subgroups(VkInstance instance, VkPhysicalDevice device) {
  const auto get_properties = reinterpret_cast<PFN_vkGetPhysicalDeviceProperties2>(
      vkGetInstanceProcAddr(instance, "vkGetPhysicalDeviceProperties2"));
  auto subgroups = info_of<VkPhysicalDeviceSubgroupProperties>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES);
  auto all = info_of<VkPhysicalDeviceProperties2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2);
  all.pNext = &subgroups;
  if (get_properties) get_properties(device, &all);
  return (subgroups.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT) &&
         (subgroups.supportedOperations & VK_SUBGROUP_FEATURE_ARITHMETIC_BIT);
}

constexpr const char* kDotProducts = VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME;

// What to ask for, which is nothing if the device lacks them.
auto dot_product_features(VkInstance instance, VkPhysicalDevice device) {
  auto features = info_of<VkPhysicalDeviceShaderIntegerDotProductFeaturesKHR>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES_KHR);
  const auto get_features = reinterpret_cast<PFN_vkGetPhysicalDeviceFeatures2>(
      vkGetInstanceProcAddr(instance, "vkGetPhysicalDeviceFeatures2"));
  uint32_t count = 0;
  vkEnumerateDeviceExtensionProperties(device, nullptr, &count, nullptr);
  std::vector<VkExtensionProperties> extensions(count);
  vkEnumerateDeviceExtensionProperties(device, nullptr, &count, extensions.data());
  for (const VkExtensionProperties& extension : extensions) {
    if (!get_features || std::strcmp(extension.extensionName, kDotProducts)) continue;
    auto all = info_of<VkPhysicalDeviceFeatures2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2);
    all.pNext = &features;
    get_features(device, &all);
  }
  return features;
}

}  // namespace

Device::Device(int number) {
  try {
    open(number);
  } catch (...) {
    close();
    throw;
  }
}

void Device::open(int number) {
  auto application = info_of<VkApplicationInfo>(VK_STRUCTURE_TYPE_APPLICATION_INFO);
  application.pEngineName = "Lite";
  application.apiVersion = VK_API_VERSION_1_1;
  auto instance_info = info_of<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
  instance_info.pApplicationInfo = &application;
  VkInstance instance;
  check(vkCreateInstance(&instance_info, nullptr, &instance), "starting Vulkan");
  instance_ = instance;

  uint32_t count = 0;
  check(vkEnumeratePhysicalDevices(instance, &count, nullptr), "listing the devices");
  std::vector<VkPhysicalDevice> devices(count);
  check(vkEnumeratePhysicalDevices(instance, &count, devices.data()), "listing the devices");
  devices.resize(count);
  const std::vector<Candidate> usable = usable_among(devices);
  if (size_t(number) >= usable.size()) {
    throw Failure("there is no device " + std::to_string(number) + ": this machine has " +
                  std::to_string(usable.size()) + " with Vulkan 1.1");
  }
  const VkPhysicalDevice chosen = usable[number].handle;
  queue_family = usable[number].queue_family;
  vkGetPhysicalDeviceProperties(chosen, &properties);
  vkGetPhysicalDeviceMemoryProperties(chosen, &memory);
  has_subgroup_sums = sums_in_subgroups(instance, chosen);

  const float priority = 1;
  auto queue = info_of<VkDeviceQueueCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO);
  queue.queueFamilyIndex = queue_family, queue.queueCount = 1, queue.pQueuePriorities = &priority;
  auto device_info = info_of<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
  device_info.queueCreateInfoCount = 1, device_info.pQueueCreateInfos = &queue;
  const auto dot_products = dot_product_features(instance, chosen);
  if ((has_dot_products = dot_products.shaderIntegerDotProduct)) {
    device_info.pNext = &dot_products;
    device_info.enabledExtensionCount = 1, device_info.ppEnabledExtensionNames = &kDotProducts;
  }
  VkDevice device;
  check(vkCreateDevice(chosen, &device_info, nullptr, &device), "opening the device");
  handle = device;
  vkGetDeviceQueue(handle, queue_family, 0, &queue_);
}

void Device::close() {
  if (handle) vkDestroyDevice(handle, nullptr);
  if (instance_) vkDestroyInstance(instance_, nullptr);
}

void Device::check(VkResult result, const char* task) {
  if (result >= VK_SUCCESS) return;
  const std::string when = std::string(" while ") + task;
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    case VK_ERROR_OUT_OF_POOL_MEMORY:
    case VK_ERROR_TOO_MANY_OBJECTS:
    case VK_ERROR_MEMORY_MAP_FAILED:
      throw Failure("out of memory" + when, LITE_ERROR_MEMORY);
    case VK_ERROR_DEVICE_LOST:
      is_lost_ = true;
      throw Failure("the device was lost" + when + ". Load the model again");
    case VK_ERROR_INCOMPATIBLE_DRIVER:
      throw Failure("this machine has no Vulkan 1.1 driver");
    default:
      throw Failure("the driver gave VkResult " + std::to_string(result) + when);
  }
}

void Device::submit(VkCommandBuffer commands, VkFence fence) {
  if (is_lost_) throw Failure("the device was lost earlier. Load the model again");
  auto info = info_of<VkSubmitInfo>(VK_STRUCTURE_TYPE_SUBMIT_INFO);
  info.commandBufferCount = 1, info.pCommandBuffers = &commands;
  check(vkResetFences(handle, 1, &fence), "starting work");
  const std::lock_guard lock(queue_mutex_);
  const VkResult result = vkQueueSubmit(queue_, 1, &info, fence);
  // On a lost device, the commands count as pending until something has waited for them.
  if (result == VK_ERROR_DEVICE_LOST) vkQueueWaitIdle(queue_);
  check(result, "starting work");
}

void Device::wait(VkFence fence) {
  const VkResult result = vkWaitForFences(handle, 1, &fence, VK_TRUE, UINT64_MAX);
  if (result != VK_SUCCESS) {
    const std::lock_guard lock(queue_mutex_);
    vkQueueWaitIdle(queue_);
  }
  check(result, "running");
}

}  // namespace lite_vulkan
