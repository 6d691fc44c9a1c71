#include "device/pipelines.h"

#include <cstring>
#include <fstream>
#include <random>

namespace lite_vulkan {
namespace {

namespace fs = std::filesystem;

// FNV-1a.
uint64_t checksum(const void* bytes, size_t size) {
  uint64_t hash = 0xCBF29CE484222325;
  for (size_t i = 0; i < size; ++i) {
    hash = (hash ^ static_cast<const uint8_t*>(bytes)[i]) * 0x100000001B3;
  }
  return hash;
}

// Drivers have crashed on another driver's cache, so each has a file of its own.
std::string cache_name(const VkPhysicalDeviceProperties& device) {
  const uint64_t identity[] = {device.vendorID, device.deviceID, device.driverVersion,
                               sizeof(void*), checksum(device.pipelineCacheUUID, VK_UUID_SIZE)};
  return "vulkan-" + std::to_string(checksum(identity, sizeof identity)) + ".pipelines";
}

// The file is a checksum and then the driver's bytes, since drivers trust what they are given.
std::string read_cache(const fs::path& path) {
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  uint64_t stored = 0;
  if (error || size <= sizeof stored) return {};
  std::string bytes(size_t(size) - sizeof stored, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(reinterpret_cast<char*>(&stored), sizeof stored).read(bytes.data(), bytes.size());
  return file && stored == checksum(bytes.data(), bytes.size()) ? bytes : std::string();
}

// By a rename, so that no process sees half a file.
void write_cache(const fs::path& path, uint64_t sum, const std::string& bytes) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  const fs::path partial = fs::path(path) += "." + std::to_string(std::random_device()());
  std::ofstream file(partial, std::ios::binary);
  file.write(reinterpret_cast<const char*>(&sum), sizeof sum).write(bytes.data(), bytes.size());
  file.close();
  if (file) fs::rename(partial, path, error);
  fs::remove(partial, error);
}

}  // namespace

Pipelines::Pipelines(Device& device, const char* cache_folder)
    : set_layout(device.handle), layout(device.handle), device_(device), cache_(device.handle) {
  constexpr const char* kTask = "preparing for shaders";
  VkDescriptorSetLayoutBinding bindings[kArgumentsBinding + 1];
  for (uint32_t i = 0; i <= kArgumentsBinding; ++i) {
    const VkDescriptorType type = i == kArgumentsBinding ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
                                                         : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    bindings[i] = {i, type, 1, VK_SHADER_STAGE_COMPUTE_BIT, nullptr};
  }
  auto set =
      info_of<VkDescriptorSetLayoutCreateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO);
  set.bindingCount = kArgumentsBinding + 1, set.pBindings = bindings;
  device.create(vkCreateDescriptorSetLayout, set, set_layout, kTask);
  auto whole = info_of<VkPipelineLayoutCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO);
  whole.setLayoutCount = 1, whole.pSetLayouts = &set_layout.handle;
  device.create(vkCreatePipelineLayout, whole, layout, kTask);

  if (!cache_folder) return;
  cache_file_ = fs::u8path(cache_folder) / cache_name(device.properties);
  const std::string bytes = read_cache(cache_file_);
  saved_checksum_ = checksum(bytes.data(), bytes.size());
  auto cache = info_of<VkPipelineCacheCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO);
  cache.initialDataSize = bytes.size(), cache.pInitialData = bytes.empty() ? nullptr : bytes.data();
  device.create(vkCreatePipelineCache, cache, cache_, kTask);
}

VkPipeline Pipelines::get(const Shader& shader, const Constants& constants) {
  constexpr const char* kTask = "compiling a shader";
  const std::lock_guard lock(mutex_);
  auto& pipeline = pipelines_.try_emplace({&shader, constants}, device_.handle).first->second;
  if (pipeline.handle != VK_NULL_HANDLE) return pipeline.handle;

  auto& module = modules_.try_emplace(&shader, device_.handle).first->second;
  if (module.handle == VK_NULL_HANDLE) {
    auto code = info_of<VkShaderModuleCreateInfo>(VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
    code.codeSize = shader.bytes, code.pCode = shader.words;
    device_.create(vkCreateShaderModule, code, module, kTask);
  }
  VkSpecializationMapEntry entries[kConstantCount];
  for (uint32_t id = 0; id < kConstantCount; ++id) entries[id] = {id, 4 * id, 4};
  const VkSpecializationInfo values{kConstantCount, entries, sizeof constants, constants.data()};
  auto info = info_of<VkComputePipelineCreateInfo>(VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO);
  info.stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                nullptr,
                0,
                VK_SHADER_STAGE_COMPUTE_BIT,
                module.handle,
                "main",
                &values};
  info.layout = layout.handle;
  device_.check(
      vkCreateComputePipelines(device_.handle, cache_.handle, 1, &info, nullptr, &pipeline.handle),
      kTask);
  has_compiled_ = true;
  return pipeline.handle;
}

void Pipelines::save() noexcept try {
  const std::lock_guard lock(mutex_);
  if (cache_file_.empty() || !has_compiled_) return;
  has_compiled_ = false;
  size_t size = 0;
  if (vkGetPipelineCacheData(device_.handle, cache_.handle, &size, nullptr) != VK_SUCCESS) return;
  std::string bytes(size, '\0');
  if (vkGetPipelineCacheData(device_.handle, cache_.handle, &size, bytes.data())) return;
  bytes.resize(size);
  const uint64_t sum = checksum(bytes.data(), size);
  if (sum != saved_checksum_) write_cache(cache_file_, saved_checksum_ = sum, bytes);
} catch (const std::exception&) {
}

size_t Pipelines::count() {
  const std::lock_guard lock(mutex_);
  return pipelines_.size();
}

}  // namespace lite_vulkan
