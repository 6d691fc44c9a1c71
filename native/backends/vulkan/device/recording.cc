#include "device/recording.h"

#include <algorithm>
#include <cstring>

namespace lite_vulkan {
namespace {

constexpr const char* kTask = "recording commands";
constexpr uint32_t kSetsInPool = 64, kMostWorkgroupsAcross = 65535;
// No device asks for more alignment of a descriptor than this.
constexpr VkDeviceSize kStoreAlignment = 256, kStoreBytes = 64 << 10;
constexpr VkPipelineStageFlags kStages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags kWrites = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags kReads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;

}  // namespace

Recording::Recording(Gpu& gpu, VkCommandPool pool)
    : gpu_(gpu), device_(gpu.device), pool_(pool), fence_(device_.handle) {
  const auto fence = info_of<VkFenceCreateInfo>(VK_STRUCTURE_TYPE_FENCE_CREATE_INFO);
  device_.create(vkCreateFence, fence, fence_, kTask);
  auto info = info_of<VkCommandBufferAllocateInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO);
  info.commandPool = pool, info.commandBufferCount = 1;
  device_.check(vkAllocateCommandBuffers(device_.handle, &info, &commands_), kTask);
}

Recording::~Recording() {
  try {
    finish();
  } catch (const std::exception&) {  // Nobody is left to want its results.
  }
  vkFreeCommandBuffers(device_.handle, pool_, 1, &commands_);
}

void Recording::begin() {
  device_.check(vkResetCommandBuffer(commands_, 0), kTask);
  for (auto& pool : descriptor_pools_) {
    if (pool.handle != VK_NULL_HANDLE) vkResetDescriptorPool(device_.handle, pool.handle, 0);
  }
  stores_.resize(std::min<size_t>(stores_.size(), 1));
  spills_.clear(), hazards_.clear(), faults_.clear(), used_.clear(), held_.clear();
  set_count_ = 0, stored_ = 0, work = {};
  const auto info = info_of<VkCommandBufferBeginInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO);
  device_.check(vkBeginCommandBuffer(commands_, &info), kTask);
}

Region Recording::store(const void* bytes, size_t size) {
  const VkDeviceSize room = round_up(VkDeviceSize(size), kStoreAlignment);
  if (stores_.empty() || stored_ + room > stores_.back()->size) {
    stores_.push_back(std::make_shared<Block>(device_, std::max(room, kStoreBytes), Block::kHost));
    stored_ = 0;
  }
  const Region region{stores_.back(), stored_};
  std::memcpy(region.mapped(), bytes, size);
  stored_ += room;
  return region;
}

Recording::Binding Recording::binding_of(const Access& access, const Region& region) const {
  const VkDeviceSize alignment = std::max<VkDeviceSize>(
      device_.properties.limits.minStorageBufferOffsetAlignment, kVectorBytes);
  return {region.block,
          region.offset / alignment * alignment,
          round_up(region.offset + access.bytes, kVectorBytes),
          {{&access, region.offset}}};
}

std::vector<Recording::Binding> Recording::bind_reads(const Dispatch& dispatch) {
  const VkDeviceSize most =
      std::min<VkDeviceSize>(device_.properties.limits.maxStorageBufferRange, INT32_MAX);
  std::vector<Binding> bindings;
  for (const Access& access : dispatch.reads) {
    Binding own =
        binding_of(access, access.table.empty() ? region_at(access.location)
                                                : store(access.table.data(), access.bytes));
    const auto shared = std::find_if(bindings.begin(), bindings.end(), [&](const Binding& other) {
      return other.block == own.block &&
             std::max(other.end, own.end) - std::min(other.begin, own.begin) <= most;
    });
    if (shared == bindings.end()) {
      bindings.push_back(std::move(own));
    } else {
      shared->begin = std::min(shared->begin, own.begin);
      shared->end = std::max(shared->end, own.end);
      shared->members.push_back(own.members[0]);
    }
  }
  const size_t slots = kReadSlots - dispatch.fault.has_value();
  if (bindings.size() > slots) gather_spare(bindings, slots);
  if (!bindings.empty() && bindings.back().end - bindings.back().begin > most) {
    throw Failure("an op's operands are too large for this device's storage buffers");
  }
  return bindings;
}

// Operands in more blocks than there are bindings: the smallest are first copied into one.
void Recording::gather_spare(std::vector<Binding>& bindings, size_t slots) {
  const auto bytes_in = [](const Binding& binding) {
    VkDeviceSize total = 0;
    for (const auto& member : binding.members) total += member.first->bytes + 2 * kVectorBytes;
    return total;
  };
  std::stable_sort(bindings.begin(), bindings.end(),
                   [&](const Binding& a, const Binding& b) { return bytes_in(a) > bytes_in(b); });
  VkDeviceSize size = 0;
  for (size_t i = slots - 1; i < bindings.size(); ++i) size += bytes_in(bindings[i]);
  spills_.push_back(std::make_shared<Block>(device_, size, Block::kDevice));
  Binding gathered{spills_.back(), 0, 0, {}};
  for (size_t i = slots - 1; i < bindings.size(); ++i) {
    for (const auto& [access, offset] : bindings[i].members) {
      const VkDeviceSize at = gathered.end + offset % kVectorBytes;
      copy({gathered.block, at}, {bindings[i].block, offset}, access->bytes);
      gathered.members.emplace_back(access, at);
      gathered.end = round_up(at + access->bytes, kVectorBytes);
    }
  }
  bindings.resize(slots - 1);
  bindings.push_back(std::move(gathered));
}

VkDescriptorBufferInfo Recording::use(const Binding& binding) {
  if (!std::count(held_.begin(), held_.end(), binding.block)) held_.push_back(binding.block);
  return {binding.block->handle(), binding.begin, binding.end - binding.begin};
}

VkDescriptorSet Recording::make_set(const VkDescriptorBufferInfo* buffers) {
  if (set_count_ == descriptor_pools_.size() * kSetsInPool) {
    descriptor_pools_.emplace_back(device_.handle);
  }
  auto& pool = descriptor_pools_[set_count_ / kSetsInPool];
  if (pool.handle == VK_NULL_HANDLE) {
    const VkDescriptorPoolSize sizes[] = {
        {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, kArgumentsBinding * kSetsInPool},
        {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, kSetsInPool}};
    auto info = info_of<VkDescriptorPoolCreateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO);
    info.maxSets = kSetsInPool, info.poolSizeCount = 2, info.pPoolSizes = sizes;
    device_.create(vkCreateDescriptorPool, info, pool, kTask);
  }
  auto info = info_of<VkDescriptorSetAllocateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO);
  info.descriptorPool = pool.handle;
  info.descriptorSetCount = 1, info.pSetLayouts = &gpu_.pipelines.set_layout.handle;
  VkDescriptorSet set;
  device_.check(vkAllocateDescriptorSets(device_.handle, &info, &set), kTask);
  ++set_count_;
  VkWriteDescriptorSet writes[kArgumentsBinding + 1];
  for (uint32_t i = 0; i <= kArgumentsBinding; ++i) {
    writes[i] = info_of<VkWriteDescriptorSet>(VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET);
    writes[i].dstSet = set, writes[i].dstBinding = i;
    writes[i].descriptorCount = 1, writes[i].pBufferInfo = &buffers[i];
    writes[i].descriptorType = i == kArgumentsBinding ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
                                                      : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  }
  vkUpdateDescriptorSets(device_.handle, kArgumentsBinding + 1, writes, 0, nullptr);
  return set;
}

void Recording::barrier(VkPipelineStageFlags more_stages, VkAccessFlags more_access) {
  const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, kWrites,
                               kReads | kWrites | more_access};
  vkCmdPipelineBarrier(commands_, kStages, kStages | more_stages, 0, 1, &memory, 0, nullptr, 0,
                       nullptr);
  ++work.barriers;
}

void Recording::add(Dispatch dispatch) {
  Arguments& arguments = dispatch.arguments;
  const std::vector<Binding> bindings = bind_reads(dispatch);
  VkDescriptorBufferInfo buffers[kArgumentsBinding + 1];
  for (uint32_t slot = 1; slot <= bindings.size(); ++slot) {
    const Binding& binding = bindings[slot - 1];
    buffers[slot] = use(binding);
    for (const auto& [access, offset] : binding.members) {
      dispatch.constants[kFirstForm + access->operand] |= slot;
      arguments.operands[access->operand].first = uint32_t((offset - binding.begin) / access->unit);
      arguments.operands[access->operand].last = uint32_t(access->bytes / access->unit - 1);
      work.bytes += access->bytes;
    }
  }
  const Access& output = dispatch.output;
  const Binding written = binding_of(output, region_at(output.location));
  buffers[0] = use(written);
  arguments.output_first = uint32_t((written.members[0].second - written.begin) / output.unit);
  arguments.output_last = uint32_t(output.bytes / output.unit - 1);

  const Region stored = store(&arguments, sizeof arguments);
  buffers[kArgumentsBinding] = {stored.block->handle(), stored.offset, sizeof arguments};
  // A binding that no operand needs must still be valid.
  std::fill(buffers + 1 + bindings.size(), buffers + kArgumentsBinding, buffers[kArgumentsBinding]);
  if (dispatch.fault) {
    const Report none{};
    const Region report = store(&none, sizeof none);
    buffers[kReadSlots] = {report.block->handle(), report.offset, sizeof none};
    faults_.push_back({reinterpret_cast<Report*>(report.mapped()), *dispatch.fault});
  }

  const VkPipeline pipeline = gpu_.pipelines.get(*dispatch.shader, dispatch.constants);
  const VkDescriptorSet set = make_set(buffers);
  if (hazards_.add(buffers[0], buffers + 1, bindings.size())) barrier(0, 0);
  vkCmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  vkCmdBindDescriptorSets(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, gpu_.pipelines.layout.handle,
                          0, 1, &set, 0, nullptr);
  const uint32_t down = ceil_div(arguments.workgroups, kMostWorkgroupsAcross);
  vkCmdDispatch(commands_, ceil_div(arguments.workgroups, down), down, 1);
  ++work.dispatches, work.bytes += output.bytes;
}

void Recording::copy(const Region& to, const Region& from, VkDeviceSize bytes) {
  const VkDescriptorBufferInfo source = use({from.block, from.offset, from.offset + bytes, {}});
  const VkDescriptorBufferInfo target = use({to.block, to.offset, to.offset + bytes, {}});
  if (hazards_.add(target, &source, 1)) barrier(0, 0);
  const VkBufferCopy region{from.offset, to.offset, bytes};
  vkCmdCopyBuffer(commands_, source.buffer, target.buffer, 1, &region);
  ++work.copies, work.bytes += 2 * bytes;
}

// The last barrier serves both the host and whatever is submitted next.
void Recording::end() {
  barrier(VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
  device_.check(vkEndCommandBuffer(commands_), kTask);
  used_.assign(held_.begin(), held_.end());
  gpu_.pipelines.save();
}

void Recording::submit() {
  finish();
  // In this order, since what is held may be all that keeps a block.
  for (size_t i = 0; i < used_.size(); ++i) {
    if (i == held_.size()) held_.push_back(used_[i].lock());
    if (!held_[i]) throw Failure("a recording uses a buffer that has been freed");
  }
  for (const auto& fault : faults_) fault.first->is_set = 0;
  device_.submit(commands_, fence_.handle);
  is_running_ = true;
}

void Recording::finish() {
  if (!is_running_) return;
  is_running_ = false;
  device_.wait(fence_.handle);
  held_.clear();
  for (const auto& [report, fault] : faults_) {
    if (!report->is_set) continue;
    if (!fault.axis_size) {
      throw Failure(
          "cannot quantize a NaN, or with a scale that is not finite: check the inputs for NaN and "
          "infinity");
    }
    throw Failure("gather: index " + std::to_string(report->index) +
                  " is out of range for an axis of size " + std::to_string(*fault.axis_size));
  }
}

}  // namespace lite_vulkan
