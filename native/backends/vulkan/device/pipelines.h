// Each shader's pipelines, one for each set of specialization constants.
#pragma once

#include <filesystem>
#include <map>

#include "device/device.h"
#include "device/dispatch.h"

namespace lite_vulkan {

// Every shader has the same bindings: its output, three buffers that it reads, and its arguments.
constexpr uint32_t kReadSlots = 3, kArgumentsBinding = 4;

class Pipelines {
 public:
  // The driver's compiled code is kept in `cache_folder`, unless that is null.
  Pipelines(Device& device, const char* cache_folder);
  ~Pipelines() { save(); }

  VkPipeline get(const Shader& shader, const Constants& constants);
  // Writes the cache if anything has been compiled since. Failing to only costs a later load time.
  void save() noexcept;
  size_t count();

  Owned<VkDescriptorSetLayout, &vkDestroyDescriptorSetLayout> set_layout;
  Owned<VkPipelineLayout, &vkDestroyPipelineLayout> layout;

 private:
  Device& device_;
  std::filesystem::path cache_file_;
  std::mutex mutex_;
  Owned<VkPipelineCache, &vkDestroyPipelineCache> cache_;
  uint64_t saved_checksum_ = 0;
  bool has_compiled_ = false;
  std::map<const Shader*, Owned<VkShaderModule, &vkDestroyShaderModule>> modules_;
  std::map<std::pair<const Shader*, Constants>, Owned<VkPipeline, &vkDestroyPipeline>> pipelines_;
};

}  // namespace lite_vulkan
