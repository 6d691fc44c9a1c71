// Turns the sizes of the inputs into every other size and arena offset.
#pragma once

#include <vector>

#include "runtime/tensor.h"

namespace lite {

using Registers = std::vector<int64_t>;

// Runs a stage's instructions, then its checks.
void evaluate(const Stage& stage, Registers& registers);

Shape shape_of(const Value& value, const Registers& registers);

// The value whose storage holds value `id`.
inline uint32_t owner_of(const Model& model, uint32_t id) {
  const Value& value = model.values[id];
  return value.storage == Storage::kView ? uint32_t(value.location) : id;
}

// Places each buffer on top of the earlier ones whose lives overlap its own.
class BufferStack {
 public:
  void clear() { std::fill(heights_.begin(), heights_.end(), 0), size_ = 0; }
  size_t size() const { return size_; }
  size_t height_at(size_t step) const { return step < heights_.size() ? heights_[step] : 0; }

  // Where the buffer would go.
  size_t floor(const Buffer& buffer) {
    if (heights_.size() <= buffer.last) heights_.resize(buffer.last + 1);
    return *std::max_element(&heights_[buffer.first], &heights_[buffer.last] + 1);
  }

  size_t push(const Buffer& buffer, size_t bytes) {
    size_t offset = floor(buffer), top = offset + round_up(bytes, kAlignment);
    expect(top <= size_t(kMaxElements) * 8, "the activations would be too large");
    std::fill(&heights_[buffer.first], &heights_[buffer.last] + 1, top);
    size_ = std::max(size_, top);
    return offset;
  }

 private:
  std::vector<size_t> heights_;
  size_t size_ = 0;
};

}  // namespace lite
