// One predictor's queue on a plug-in's device, and the recordings that it keeps.
#pragma once

#include "backends/plugin/device.h"
#include "runtime/backend.h"

namespace lite::plugin {

class PluginContext final : public Context {
 public:
  explicit PluginContext(std::shared_ptr<Device> opened);
  ~PluginContext() override;

  MemoryPtr allocate(size_t size) override;
  MemoryPtr allocate_shared(size_t size) override;
  TempAllocator& temporaries() override { return *temporaries_; }
  void copy_sync(void* to, const void* from, size_t size, IoDirection direction) override;
  void synchronize() override;
  void run_segment(size_t index, uint64_t version, const std::function<void()>& launch) override;

  // What an address stands for. A recording that is under way then depends on that buffer.
  lite_location locate(const void* address);
  // Queues a copy within the device.
  void copy(void* to, const void* from, size_t size);

  const std::shared_ptr<Device> device;
  void* handle = nullptr;

 private:
  struct Recording {
    uint64_t version = 0;
    void* handle = nullptr;
    std::vector<uint64_t> buffers;  // Their serials.
    size_t freed_count = 0;         // The device's, when they were last known to be there.
    std::unique_ptr<Recording> older;
  };

  bool is_valid(Recording& recording);
  void drop(std::unique_ptr<Recording>& link);
  std::unique_ptr<Recording> record(const std::function<void()>& launch);

  std::shared_ptr<TempAllocator> temporaries_;
  // A list for each segment, with the latest first.
  std::vector<std::unique_ptr<Recording>> recordings_;
  Recording* under_way_ = nullptr;
};

}  // namespace lite::plugin
