#pragma once

#include <vulkan/vulkan.h>

#include <vector>

namespace lite_vulkan {

// Remembers what the commands since the last barrier read and write.
class Hazards {
 public:
  using Range = VkDescriptorBufferInfo;

  // Notes one command, and returns whether a barrier must come before it.
  bool add(const Range& written, const Range* reads, size_t read_count) {
    bool conflicts = overlaps(written, reads_) || overlaps(written, writes_);
    for (size_t i = 0; i < read_count; ++i) conflicts = conflicts || overlaps(reads[i], writes_);
    if (conflicts) clear();
    writes_.push_back(written);
    reads_.insert(reads_.end(), reads, reads + read_count);
    return conflicts;
  }
  void clear() { reads_.clear(), writes_.clear(); }

 private:
  static bool overlaps(const Range& own, const std::vector<Range>& others) {
    for (const Range& other : others) {
      if (own.buffer == other.buffer && own.offset < other.offset + other.range &&
          other.offset < own.offset + own.range) {
        return true;
      }
    }
    return false;
  }

  std::vector<Range> reads_, writes_;
};

}  // namespace lite_vulkan
