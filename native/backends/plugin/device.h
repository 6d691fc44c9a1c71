// An open device of a backend that is written against lite_backend.h, and its memory.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "include/lite_backend.h"
#include "platform/fork.h"
#include "runtime/error.h"
#include "runtime/memory.h"

namespace lite::plugin {

struct DeviceBuffer;

// The executor does arithmetic on addresses, so each opaque buffer has a range of the host's to
// stand for it. Nothing is ever stored there, unless the buffer is shared.
class Device : public std::enable_shared_from_this<Device> {
 public:
  // Takes a table that `checked_table` gave.
  Device(const lite_backend& functions, const lite_device_options& options);
  ~Device();

  bool uses_host_memory() const { return !table.allocate; }
  MemoryPtr allocate(size_t size, lite_buffer_use use);
  // A null buffer if the address stands for none. `serial` is the buffer's, and never comes again.
  lite_location find(const void* address, uint64_t* serial = nullptr);
  // How many buffers have been freed, and whether that one has not.
  size_t freed_count() const { return freed_count_; }
  bool still_holds(uint64_t serial);

  // Calls one of the table's functions, and throws its failure.
  template <class... Parameters, class... Arguments>
  void call(lite_status (*function)(Parameters...), Arguments... arguments) {
    lite_error error;
    begin_call(error);
    end_call(function(arguments..., &error), error);
  }
  // A device's threads do not exist in a forked child, which must leave it alone.
  bool has_forked() const { return !uses_host_memory() && origin_.has_forked(); }

  const lite_backend table;
  const std::string label;  // Such as "vulkan:1".
  lite_device_info info{};
  std::atomic<bool> has_failed{false};

 private:
  friend DeviceBuffer;

  void begin_call(lite_error& error) const;
  void end_call(lite_status status, lite_error& error);
  std::vector<DeviceBuffer*>::iterator first_after(const void* address);

  ForkDetector origin_;
  ForkSafeMutex mutex_;
  std::vector<DeviceBuffer*> buffers_;  // In the order of their addresses.
  uint64_t last_serial_ = 0;
  std::atomic<size_t> freed_count_{0};
};

}  // namespace lite::plugin
