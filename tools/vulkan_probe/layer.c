/* A Vulkan layer that counts what any engine submits, makes calls fail, and poses as the least
 * device that Vulkan 1.1 allows. __init__.py is the other end. It serves one driver at a time. */
#include <pthread.h>
#include <string.h>
#include <vulkan/vk_layer.h>

#define EXPORT __attribute__((visibility("default")))

enum {
  kDispatches,
  kBarriers,
  kCopies,
  kSubmissions,
  kSubgroupShaders,
  kDotShaders,
  kCacheBytes,
  kCounts
};
EXPORT uint64_t probe_counts[kCounts];
/* The least device is discrete, and the host cannot reach its own memory. */
EXPORT int probe_is_least, probe_drops_barriers;
/* After `probe_spared_calls` more, one call of that function gives `probe_result`. */
EXPORT char probe_failing[64];
EXPORT int probe_spared_calls, probe_result;

static PFN_vkGetInstanceProcAddr next_in_instance;
static PFN_vkGetDeviceProcAddr next_in_device;

/* clang-format off */
#define INSTANCE_HOOKS(X) X(GetPhysicalDeviceProperties) X(GetPhysicalDeviceProperties2) \
  X(GetPhysicalDeviceMemoryProperties) X(GetPhysicalDeviceFeatures2)
#define DEVICE_HOOKS(X) X(BeginCommandBuffer) X(CmdDispatch) X(CmdPipelineBarrier) \
  X(CmdCopyBuffer) X(QueueSubmit) X(WaitForFences) X(AllocateMemory) X(CreateBuffer) \
  X(GetBufferMemoryRequirements) X(CreateComputePipelines) X(AllocateDescriptorSets) \
  X(CreateShaderModule) X(CreatePipelineCache)
/* clang-format on */
#define DECLARE(name) static PFN_vk##name next_##name;
INSTANCE_HOOKS(DECLARE)
DEVICE_HOOKS(DECLARE)

#define MAY_FAIL(name) \
  if (!strcmp(probe_failing, "vk" #name) && probe_spared_calls-- == 0) return (VkResult)probe_result

/* What a command buffer holds. */
static uint64_t* counts_of(VkCommandBuffer commands) {
  enum { kMost = 1 << 14 };
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static VkCommandBuffer known[kMost];
  static uint64_t counts[kMost][kSubmissions];
  pthread_mutex_lock(&mutex);
  size_t at = 0;
  while (at < kMost - 1 && known[at] && known[at] != commands) ++at;
  known[at] = commands;
  pthread_mutex_unlock(&mutex);
  return counts[at];
}

static VkResult BeginCommandBuffer(VkCommandBuffer commands, const VkCommandBufferBeginInfo* info) {
  memset(counts_of(commands), 0, kSubmissions * sizeof(uint64_t));
  return next_BeginCommandBuffer(commands, info);
}

static void CmdDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
  ++counts_of(commands)[kDispatches];
  next_CmdDispatch(commands, x, y, z);
}

static void CmdPipelineBarrier(VkCommandBuffer commands, VkPipelineStageFlags from,
                               VkPipelineStageFlags to, VkDependencyFlags flags, uint32_t count,
                               const VkMemoryBarrier* memory, uint32_t buffer_count,
                               const VkBufferMemoryBarrier* buffers, uint32_t image_count,
                               const VkImageMemoryBarrier* images) {
  if (probe_drops_barriers) return;
  ++counts_of(commands)[kBarriers];
  next_CmdPipelineBarrier(commands, from, to, flags, count, memory, buffer_count, buffers,
                          image_count, images);
}

static void CmdCopyBuffer(VkCommandBuffer commands, VkBuffer from, VkBuffer to, uint32_t count,
                          const VkBufferCopy* regions) {
  ++counts_of(commands)[kCopies];
  next_CmdCopyBuffer(commands, from, to, count, regions);
}

static VkResult QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo* infos,
                            VkFence fence) {
  MAY_FAIL(QueueSubmit);
  ++probe_counts[kSubmissions];
  for (uint32_t i = 0; i < count; ++i) {
    for (uint32_t k = 0; k < infos[i].commandBufferCount; ++k) {
      const uint64_t* own = counts_of(infos[i].pCommandBuffers[k]);
      for (int kind = 0; kind < kSubmissions; ++kind) probe_counts[kind] += own[kind];
    }
  }
  return next_QueueSubmit(queue, count, infos, fence);
}

static VkResult WaitForFences(VkDevice device, uint32_t count, const VkFence* fences, VkBool32 all,
                              uint64_t timeout) {
  MAY_FAIL(WaitForFences);
  return next_WaitForFences(device, count, fences, all, timeout);
}

static VkResult CreateBuffer(VkDevice device, const VkBufferCreateInfo* info,
                             const VkAllocationCallbacks* allocator, VkBuffer* buffer) {
  MAY_FAIL(CreateBuffer);
  return next_CreateBuffer(device, info, allocator, buffer);
}

static VkResult CreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                       const VkComputePipelineCreateInfo* infos,
                                       const VkAllocationCallbacks* allocator, VkPipeline* made) {
  for (uint32_t i = 0; i < count; ++i) made[i] = VK_NULL_HANDLE;
  MAY_FAIL(CreateComputePipelines);
  return next_CreateComputePipelines(device, cache, count, infos, allocator, made);
}

static VkResult AllocateDescriptorSets(VkDevice device, const VkDescriptorSetAllocateInfo* info,
                                       VkDescriptorSet* sets) {
  MAY_FAIL(AllocateDescriptorSets);
  return next_AllocateDescriptorSets(device, info, sets);
}

/* A module starts with five words, and then declares its capabilities. */
static VkResult CreateShaderModule(VkDevice device, const VkShaderModuleCreateInfo* info,
                                   const VkAllocationCallbacks* allocator, VkShaderModule* made) {
  enum { kOpCapability = 2 << 16 | 17, kGroupNonUniformArithmetic = 63, kDotProduct = 6019 };
  for (const uint32_t* word = info->pCode + 5; word[0] == kOpCapability; word += 2) {
    probe_counts[kSubgroupShaders] += word[1] == kGroupNonUniformArithmetic;
    probe_counts[kDotShaders] += word[1] == kDotProduct;
  }
  return next_CreateShaderModule(device, info, allocator, made);
}

static VkResult CreatePipelineCache(VkDevice device, const VkPipelineCacheCreateInfo* info,
                                    const VkAllocationCallbacks* allocator, VkPipelineCache* made) {
  probe_counts[kCacheBytes] += info->initialDataSize;
  return next_CreatePipelineCache(device, info, allocator, made);
}

/* The least device has two types of memory, and both stand for the driver's first. */
static VkResult AllocateMemory(VkDevice device, const VkMemoryAllocateInfo* info,
                               const VkAllocationCallbacks* allocator, VkDeviceMemory* memory) {
  MAY_FAIL(AllocateMemory);
  VkMemoryAllocateInfo own = *info;
  if (probe_is_least) own.memoryTypeIndex = 0;
  return next_AllocateMemory(device, &own, allocator, memory);
}

static void GetBufferMemoryRequirements(VkDevice device, VkBuffer buffer,
                                        VkMemoryRequirements* needs) {
  next_GetBufferMemoryRequirements(device, buffer, needs);
  if (probe_is_least) needs->memoryTypeBits = 3;
}

static void GetPhysicalDeviceMemoryProperties(VkPhysicalDevice device,
                                              VkPhysicalDeviceMemoryProperties* memory) {
  next_GetPhysicalDeviceMemoryProperties(device, memory);
  if (!probe_is_least) return;
  memory->memoryTypeCount = 2;
  memory->memoryTypes[0] = (VkMemoryType){VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0};
  memory->memoryTypes[1] =
      (VkMemoryType){VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, 0};
}

/* These are the limits of Android's 2022 baseline profile that bear on compute shaders. */
static void lessen(VkPhysicalDeviceProperties* properties) {
  if (!probe_is_least) return;
  properties->apiVersion = VK_API_VERSION_1_1;
  properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  VkPhysicalDeviceLimits* limits = &properties->limits;
  limits->maxUniformBufferRange = limits->maxComputeSharedMemorySize = 16384;
  limits->maxStorageBufferRange = 1 << 27;
  limits->maxMemoryAllocationCount = 4096;
  limits->maxBoundDescriptorSets = limits->maxPerStageDescriptorStorageBuffers = 4;
  limits->maxPerStageDescriptorUniformBuffers = 12;
  limits->maxPushConstantsSize = limits->maxComputeWorkGroupInvocations = 128;
  limits->minUniformBufferOffsetAlignment = limits->minStorageBufferOffsetAlignment = 256;
  for (int axis = 0; axis < 3; ++axis) {
    limits->maxComputeWorkGroupCount[axis] = 65535;
    limits->maxComputeWorkGroupSize[axis] = axis < 2 ? 128 : 64;
  }
}

static void GetPhysicalDeviceProperties(VkPhysicalDevice device, VkPhysicalDeviceProperties* all) {
  next_GetPhysicalDeviceProperties(device, all);
  lessen(all);
}

static void GetPhysicalDeviceProperties2(VkPhysicalDevice device,
                                         VkPhysicalDeviceProperties2* all) {
  next_GetPhysicalDeviceProperties2(device, all);
  lessen(&all->properties);
  for (VkBaseOutStructure* more = all->pNext; more && probe_is_least; more = more->pNext) {
    if (more->sType != VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES) continue;
    ((VkPhysicalDeviceSubgroupProperties*)more)->supportedOperations =
        VK_SUBGROUP_FEATURE_BASIC_BIT;
  }
}

static void GetPhysicalDeviceFeatures2(VkPhysicalDevice device, VkPhysicalDeviceFeatures2* all) {
  next_GetPhysicalDeviceFeatures2(device, all);
  for (VkBaseOutStructure* more = all->pNext; more && probe_is_least; more = more->pNext) {
    if (more->sType != VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES)
      continue;
    ((VkPhysicalDeviceShaderIntegerDotProductFeatures*)more)->shaderIntegerDotProduct = VK_FALSE;
  }
}

static VkResult CreateInstance(const VkInstanceCreateInfo* info,
                               const VkAllocationCallbacks* allocator, VkInstance* instance) {
  VkLayerInstanceCreateInfo* link = (VkLayerInstanceCreateInfo*)info->pNext;
  while (link->sType != VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO ||
         link->function != VK_LAYER_LINK_INFO) {
    link = (VkLayerInstanceCreateInfo*)link->pNext;
  }
  next_in_instance = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
  link->u.pLayerInfo = link->u.pLayerInfo->pNext;
  const VkResult result =
      ((PFN_vkCreateInstance)next_in_instance(NULL, "vkCreateInstance"))(info, allocator, instance);
  if (result != VK_SUCCESS) return result;
#define FIND_IN_INSTANCE(name) next_##name = (PFN_vk##name)next_in_instance(*instance, "vk" #name);
  INSTANCE_HOOKS(FIND_IN_INSTANCE)
  return result;
}

static VkResult CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                             const VkAllocationCallbacks* allocator, VkDevice* device) {
  MAY_FAIL(CreateDevice);
  VkLayerDeviceCreateInfo* link = (VkLayerDeviceCreateInfo*)info->pNext;
  while (link->sType != VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO ||
         link->function != VK_LAYER_LINK_INFO) {
    link = (VkLayerDeviceCreateInfo*)link->pNext;
  }
  next_in_device = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
  const PFN_vkCreateDevice create =
      (PFN_vkCreateDevice)link->u.pLayerInfo->pfnNextGetInstanceProcAddr(NULL, "vkCreateDevice");
  link->u.pLayerInfo = link->u.pLayerInfo->pNext;
  const VkResult result = create(physical, info, allocator, device);
  if (result != VK_SUCCESS) return result;
#define FIND_IN_DEVICE(name) next_##name = (PFN_vk##name)next_in_device(*device, "vk" #name);
  DEVICE_HOOKS(FIND_IN_DEVICE)
  return result;
}

#define OFFER(own) \
  if (!strcmp(name, "vk" #own)) return (PFN_vkVoidFunction)own;

static PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char* name) {
  OFFER(GetDeviceProcAddr)
  DEVICE_HOOKS(OFFER)
  return next_in_device(device, name);
}

static PFN_vkVoidFunction GetInstanceProcAddr(VkInstance instance, const char* name) {
  OFFER(GetInstanceProcAddr)
  OFFER(GetDeviceProcAddr)
  OFFER(CreateInstance)
  OFFER(CreateDevice)
  INSTANCE_HOOKS(OFFER)
  return next_in_instance ? next_in_instance(instance, name) : NULL;
}

EXPORT VkResult vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface* interface) {
  interface->loaderLayerInterfaceVersion = 2;
  interface->pfnGetInstanceProcAddr = GetInstanceProcAddr;
  interface->pfnGetDeviceProcAddr = GetDeviceProcAddr;
  return VK_SUCCESS;
}
