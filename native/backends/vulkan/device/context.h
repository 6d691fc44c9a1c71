// One predictor's work on the device.
#pragma once

#include <exception>
#include <optional>

#include "device/recording.h"

namespace lite_vulkan {

class Context {
 public:
  explicit Context(Gpu& owner);

  // Where commands go: the recording that is being made, or one that is submitted when it must be.
  Recording& commands();
  void begin_recording();
  std::unique_ptr<Recording> end_recording();
  void replay(Recording& recording);
  // For a recording that is about to be freed. Its failure is kept for `synchronize`.
  void retire(Recording& recording) noexcept;
  void synchronize();

  void write(const Region& to, const void* from, size_t bytes);
  void read(void* to, const Region& from, size_t bytes);

  const char* counter(size_t index, uint64_t& count);

  Gpu& gpu;

 private:
  void submit(Recording& recording);
  void submit_loose_commands();

  Owned<VkCommandPool, &vkDestroyCommandPool> pool_;
  std::unique_ptr<Recording> under_way_;
  std::optional<Recording> loose_;  // For commands outside any recording.
  bool has_loose_commands_ = false;
  std::vector<Recording*> running_;
  std::exception_ptr failure_;
  Work submitted_;
  uint64_t submissions_ = 0, recordings_ = 0, host_bytes_ = 0;
};

}  // namespace lite_vulkan
