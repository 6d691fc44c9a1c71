#include "device/context.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace lite_vulkan {
namespace {

constexpr uint64_t kMostLooseCommands = 1024;
constexpr size_t kMostStagedBytes = 16 << 20;

}  // namespace

Context::Context(Gpu& owner) : gpu(owner), pool_(owner.device.handle) {
  auto info = info_of<VkCommandPoolCreateInfo>(VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO);
  info.flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT;
  info.queueFamilyIndex = gpu.device.queue_family;
  gpu.device.create(vkCreateCommandPool, info, pool_, "making a context");
}

Recording& Context::commands() {
  if (under_way_) return *under_way_;
  if (!loose_) loose_.emplace(gpu, pool_.handle);
  if (loose_->work.dispatches + loose_->work.copies >= kMostLooseCommands) submit_loose_commands();
  if (!has_loose_commands_) {
    retire(*loose_);
    loose_->begin();
    has_loose_commands_ = true;
  }
  return *loose_;
}

void Context::begin_recording() {
  auto recording = std::make_unique<Recording>(gpu, pool_.handle);
  recording->begin();
  under_way_ = std::move(recording);
}

std::unique_ptr<Recording> Context::end_recording() {
  std::unique_ptr<Recording> recording = std::move(under_way_);
  recording->end();
  ++recordings_;
  return recording;
}

void Context::submit(Recording& recording) {
  if (!std::count(running_.begin(), running_.end(), &recording)) running_.push_back(&recording);
  recording.submit();
  const Work& work = recording.work;
  submitted_.dispatches += work.dispatches, submitted_.barriers += work.barriers;
  submitted_.copies += work.copies, submitted_.bytes += work.bytes;
  ++submissions_;
}

void Context::submit_loose_commands() {
  if (!std::exchange(has_loose_commands_, false)) return;
  loose_->end();
  submit(*loose_);
}

void Context::replay(Recording& recording) {
  submit_loose_commands();
  submit(recording);
}

void Context::retire(Recording& recording) noexcept {
  running_.erase(std::remove(running_.begin(), running_.end(), &recording), running_.end());
  try {
    recording.finish();
  } catch (const std::exception&) {
    if (!failure_) failure_ = std::current_exception();
  }
}

void Context::synchronize() {
  try {
    submit_loose_commands();
  } catch (const std::exception&) {
    if (!failure_) failure_ = std::current_exception();
  }
  while (!running_.empty()) retire(*running_.front());
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Context::write(const Region& to, const void* from, size_t bytes) {
  synchronize();
  host_bytes_ += bytes;
  if (to.mapped()) return void(std::memcpy(to.mapped(), from, bytes));
  const size_t most = std::min(bytes, kMostStagedBytes);
  const Region staging{std::make_shared<Block>(gpu.device, most, Block::kHost)};
  for (size_t done = 0; done < bytes; done += most) {
    const size_t part = std::min(most, bytes - done);
    std::memcpy(staging.mapped(), static_cast<const char*>(from) + done, part);
    commands().copy({to.block, to.offset + done}, staging, part);
    synchronize();
  }
}

void Context::read(void* to, const Region& from, size_t bytes) {
  host_bytes_ += bytes;
  if (from.mapped()) {
    synchronize();
    return void(std::memcpy(to, from.mapped(), bytes));
  }
  const size_t most = std::min(bytes, kMostStagedBytes);
  const Region staging{std::make_shared<Block>(gpu.device, most, Block::kHost)};
  for (size_t done = 0; done < bytes; done += most) {
    const size_t part = std::min(most, bytes - done);
    commands().copy(staging, {from.block, from.offset + done}, part);
    synchronize();
    std::memcpy(static_cast<char*>(to) + done, staging.mapped(), part);
  }
}

const char* Context::counter(size_t index, uint64_t& count) {
  const std::pair<const char*, uint64_t> counters[] = {
      {"submissions", submissions_},     {"dispatches", submitted_.dispatches},
      {"barriers", submitted_.barriers}, {"copies", submitted_.copies},
      {"bytes", submitted_.bytes},       {"host_bytes", host_bytes_},
      {"recordings", recordings_},       {"pipelines", gpu.pipelines.count()}};
  if (index >= std::size(counters)) return nullptr;
  count = counters[index].second;
  return counters[index].first;
}

}  // namespace lite_vulkan
