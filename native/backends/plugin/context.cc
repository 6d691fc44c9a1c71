#include "backends/plugin/context.h"

#include <cstring>

namespace lite::plugin {

constexpr size_t kKeptRecordings = 8;

PluginContext::PluginContext(std::shared_ptr<Device> opened)
    : device(std::move(opened)),
      temporaries_(std::make_shared<TempAllocator>([device = device](size_t size) {
        return device->allocate(size, LITE_BUFFER_ACTIVATIONS);
      })) {
  const lite_backend& table = device->table;
  shares_memory = table.allocate && device->info.shares_memory;
  if (table.replay) kept_recordings = kKeptRecordings;
  handle = device->info.device;
  if (table.create_context) device->call(table.create_context, device->info.device, &handle);
}

PluginContext::~PluginContext() {
  if (device->has_forked()) return;
  for (auto& latest : recordings_) {
    while (latest) drop(latest);
  }
  if (device->table.free_context) device->table.free_context(handle);
}

MemoryPtr PluginContext::allocate(size_t size) {
  return device->allocate(size, LITE_BUFFER_ACTIVATIONS);
}

MemoryPtr PluginContext::allocate_shared(size_t size) {
  return device->allocate(size, LITE_BUFFER_SHARED);
}

lite_location PluginContext::locate(const void* address) {
  uint64_t serial = 0;
  const lite_location location = device->find(address, &serial);
  if (!serial && !device->uses_host_memory()) {
    fail("a tensor is not in the memory of this open ", device->label, " device");
  }
  if (under_way_) {
    std::vector<uint64_t>& used = under_way_->buffers;
    if (!std::count(used.begin(), used.end(), serial)) used.push_back(serial);
  }
  return location;
}

void PluginContext::copy(void* to, const void* from, size_t size) {
  if (device->uses_host_memory()) return void(std::memmove(to, from, size));
  device->call(device->table.copy, handle, locate(to), locate(from), size);
}

void PluginContext::copy_sync(void* to, const void* from, size_t size, IoDirection direction) {
  if (direction == IoDirection::kDtoD || device->uses_host_memory()) {
    copy(to, from, size);
    synchronize();
  } else if (direction == IoDirection::kHtoD) {
    device->call(device->table.write, handle, locate(to), from, size);
  } else {
    device->call(device->table.read, handle, to, locate(from), size);
  }
}

void PluginContext::synchronize() {
  if (device->table.synchronize) device->call(device->table.synchronize, handle);
}

// A new buffer may get a freed one's addresses, and so bring back an old version.
bool PluginContext::is_valid(Recording& recording) {
  const size_t freed_count = device->freed_count();
  if (recording.freed_count == freed_count) return true;
  for (uint64_t serial : recording.buffers) {
    if (!device->still_holds(serial)) return false;
  }
  recording.freed_count = freed_count;
  return true;
}

void PluginContext::drop(std::unique_ptr<Recording>& link) {
  device->table.free_recording(handle, link->handle);
  link = std::move(link->older);
}

std::unique_ptr<PluginContext::Recording> PluginContext::record(
    const std::function<void()>& launch) {
  const lite_backend& table = device->table;
  auto recording = std::make_unique<Recording>();
  recording->freed_count = device->freed_count();
  device->call(table.begin_recording, handle);
  under_way_ = recording.get();
  try {
    launch();
  } catch (...) {
    under_way_ = nullptr;
    lite_error ignored;
    if (table.end_recording(handle, &recording->handle, &ignored) == LITE_OK) drop(recording);
    throw;
  }
  under_way_ = nullptr;
  device->call(table.end_recording, handle, &recording->handle);
  return recording;
}

void PluginContext::run_segment(size_t index, uint64_t version,
                                const std::function<void()>& launch) {
  if (!device->table.replay || device->has_forked()) return launch();
  while (recordings_.size() <= index) recordings_.emplace_back();
  std::unique_ptr<Recording>&latest = recordings_[index], *link = &latest, found;
  for (size_t kept = 1; *link && (*link)->version != version;) {
    if (++kept > kKeptRecordings) {
      drop(*link);
    } else {
      link = &(*link)->older;
    }
  }
  if (*link && is_valid(**link)) {
    found = std::move(*link);
    *link = std::move(found->older);
  } else {
    if (*link) drop(*link);
    found = record(launch);
    found->version = version;
  }
  found->older = std::move(latest);
  latest = std::move(found);
  device->call(device->table.replay, handle, latest->handle);
}

}  // namespace lite::plugin
