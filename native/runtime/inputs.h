#pragma once

#include <vector>

#include "runtime/backend.h"
#include "runtime/caller_buffer.h"
#include "runtime/memory.h"
#include "runtime/tensor.h"

namespace lite {

// An array that keeps its memory alive, whatever becomes of the executor.
struct HeldTensor {
  Tensor tensor;
  MemoryPtr memory;
};

// One of a model's inputs: the sizes that it accepts, and its buffer on the zero-copy path.
class Input {
 public:
  // Its buffer comes from `sharer`, if there is one.
  Input(const Model& model, const Value& value, Context* sharer);

  void set_sharer(Context* sharer) { sharer_ = sharer; }

  const Value& value() const { return *value_; }
  // The sizes that it must have, with -1 for those that are free.
  const Shape& declared() const { return declared_; }
  void check(const Shape& shape) const;

  void resize(const Shape& shape);
  bool is_sized() const { return is_sized_; }
  // Without memory until `buffer` is called.
  const HeldTensor& held() const { return held_; }
  const HeldTensor& buffer();
  // Keeps the contents, in a buffer that is no larger than they are.
  void shrink();

  // While the caller's buffer is bound, it stands in for the input's own.
  void bind(CallerBuffer buffer) { bound_ = buffer; }
  // Of whichever buffer the kernels would read, or null if there is none yet.
  const void* address() const {
    return bound_.data ? bound_.data : held_.memory ? held_.tensor.data : nullptr;
  }
  // What the kernels read. It fails unless the input is sized, and fits any buffer that is bound.
  Tensor tensor();
  // Whether a device can read that where it lies.
  bool is_shared() const { return sharer_ && !bound_.data; }

 private:
  void require_sizes() const;
  MemoryPtr allocate() const;

  const Value* value_;
  Context* sharer_;
  Shape declared_;
  HeldTensor held_;
  CallerBuffer bound_;
  bool is_sized_ = true;
};

}  // namespace lite
