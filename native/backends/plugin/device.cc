#include "backends/plugin/device.h"

#include <algorithm>

#include "runtime/tensor.h"

namespace lite::plugin {

struct DeviceBuffer : Memory {
  ~DeviceBuffer() override {
    if (!device || device->has_forked()) return;
    if (serial) {
      const std::lock_guard lock(device->mutex_);
      device->buffers_.erase(device->first_after(data) - 1);
      ++device->freed_count_;
    }
    device->table.free_buffer(device->info.device, handle);
  }

  std::shared_ptr<Device> device;  // Null until there is a handle.
  void* handle = nullptr;
  uint64_t serial = 0;  // 0 until it is listed.
  MemoryPtr addresses;
};

Device::Device(const lite_backend& functions, const lite_device_options& options)
    : table(functions),
      label(options.device ? join(functions.name, ":", options.device) : functions.name) {
  if (table.open) call(table.open, &options, &info);
  info.description[sizeof info.description - 1] = '\0';
}

Device::~Device() {
  if (table.close && !has_forked()) table.close(info.device);
}

void Device::begin_call(lite_error& error) const {
  if (has_forked()) fail(label, ": a forked process must load the model again");
  error.message[0] = '\0';
}

void Device::end_call(lite_status status, lite_error& error) {
  if (status == LITE_OK) return;
  has_failed = true;
  error.message[sizeof error.message - 1] = '\0';
  const std::string message = join(label, ": ", *error.message ? error.message : "it failed");
  if (status == LITE_ERROR_MEMORY) throw OutOfMemory(message);
  fail(message);
}

std::vector<DeviceBuffer*>::iterator Device::first_after(const void* address) {
  return std::upper_bound(
      buffers_.begin(), buffers_.end(), uintptr_t(address),
      [](uintptr_t at, const DeviceBuffer* buffer) { return at < uintptr_t(buffer->data); });
}

MemoryPtr Device::allocate(size_t size, lite_buffer_use use) {
  if (uses_host_memory()) return allocate_host(size);
  auto buffer = std::make_shared<DeviceBuffer>();
  buffer->size = size = std::max<size_t>(size, 1);  // Drivers refuse an empty block.
  void* mapped = nullptr;
  call(table.allocate, info.device, size, use, &buffer->handle, &mapped);
  buffer->device = shared_from_this();
  if (use != LITE_BUFFER_SHARED) mapped = (buffer->addresses = reserve_host(size))->data;
  if (!mapped || uintptr_t(mapped) % kAlignment) fail(label, ": a shared buffer is not aligned");
  buffer->data = static_cast<char*>(mapped);
  const std::lock_guard lock(mutex_);
  buffers_.insert(first_after(mapped), buffer.get());
  buffer->serial = ++last_serial_;
  return buffer;
}

lite_location Device::find(const void* address, uint64_t* serial) {
  if (uses_host_memory()) return {const_cast<void*>(address), 0};
  const std::lock_guard lock(mutex_);
  const auto after = first_after(address);
  if (after == buffers_.begin()) return {};
  const DeviceBuffer& buffer = *after[-1];
  const size_t offset = uintptr_t(address) - uintptr_t(buffer.data);
  if (offset >= buffer.size) return {};
  if (serial) *serial = buffer.serial;
  return {buffer.handle, offset};
}

bool Device::still_holds(uint64_t serial) {
  const std::lock_guard lock(mutex_);
  for (const DeviceBuffer* buffer : buffers_) {
    if (buffer->serial == serial) return true;
  }
  return false;
}

}  // namespace lite::plugin
