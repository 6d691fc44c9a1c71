// What a target supplies to the executor: memory, copies, a context and kernels.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "runtime/temp_allocator.h"
#include "runtime/tensor.h"

namespace lite {

enum class IoDirection { kHtoD, kDtoH, kDtoD };

// One predictor's state on one target.
class Context {
 public:
  virtual ~Context() = default;
  virtual MemoryPtr allocate(size_t size) = 0;
  virtual TempAllocator& temporaries() = 0;
  // Ordered after the kernels launched so far, and complete on return.
  virtual void copy_sync(void* to, const void* from, size_t size, IoDirection direction) = 0;
  virtual void synchronize() = 0;
  // With `overlaps_copies`, for a value that has its memory to itself. Later kernels wait for an
  // upload, but it does not wait for earlier ones. A download is complete after `synchronize`.
  virtual void copy_overlapped(void* to, const void* from, size_t size, IoDirection direction) {
    copy_sync(to, from, size, direction);
  }
  // With `shares_memory`, a block that the host and the device both use at the same address.
  virtual MemoryPtr allocate_shared(size_t size) { return allocate(size); }
  // A segment is a run of kernels in this target's own memory, which `launch` starts one by one.
  // While `version` stays the same so do their shapes and addresses, and a recording may be
  // replayed.
  virtual void run_segment(size_t /*index*/, uint64_t /*version*/,
                           const std::function<void()>& launch) {
    launch();
  }

  bool overlaps_copies = false, shares_memory = false;
  // Above 1, that many of a segment's versions may come again, and `launch` may have to reshape.
  size_t kept_recordings = 1;
  void* binding = nullptr;  // What stands for this context in another language.
};

// A context for each of a schedule's targets.
using Contexts = std::vector<std::shared_ptr<Context>>;

struct Operands {
  std::vector<const Tensor*> inputs, outputs;
};

class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual std::string name() const = 0;
  // Runs once for a predictor and its clones. Only constant inputs have data and shapes yet.
  virtual void prepare(const Operands&) {}
  // A kernel that shares what `prepare` made, and has its own shapes and context.
  virtual std::unique_ptr<Kernel> clone(Context& context) const = 0;
  // Checks that the operands fit, and returns the bytes of scratch that `run` needs. It may keep
  // sizes but not addresses, which can change from one run to the next.
  virtual uint64_t reshape(const Operands& operands, const std::vector<int64_t>& registers) = 0;
  virtual void run(const Operands& operands, char* scratch) = 0;
  // If not, a device's kernel stays outside the segments.
  virtual bool can_be_recorded() const { return true; }
  // Whether it is a RowKernel. A small build has no run-time types to ask.
  virtual bool is_row_kernel() const { return false; }
};

// What only a backend that sees more than one op at a time needs. It lies apart from `Backend`, so
// that a library without plug-ins holds none of it.
class WholeGraphHooks {
 public:
  // One kernel for `count` ops. It owns `whole`, which has the run's inputs and outputs.
  struct Claim {
    std::unique_ptr<Kernel> kernel;
    const Op* whole = nullptr;
    size_t count = 0;
  };

  // Offers the block's ops from `first` on. `tensors` are the host's.
  virtual Claim claim(const Model& model, const Block& block, const Op& first,
                      const std::vector<Tensor>& tensors, Context& context) = 0;
  // Memory for a weight, which may be pooled with the others.
  virtual MemoryPtr allocate_constant(size_t size) = 0;

 protected:
  ~WholeGraphHooks() = default;
};

class Backend {
 public:
  virtual ~Backend() = default;
  virtual std::string name() const = 0;
  virtual bool uses_host_memory() const = 0;
  virtual std::shared_ptr<Context> make_context() = 0;
  // Null if the target cannot run this op with these params and types.
  virtual std::unique_ptr<Kernel> make_kernel(const Op& op, const Operands& operands,
                                              const std::vector<int64_t>& registers,
                                              Context& context) = 0;

  WholeGraphHooks* hooks = nullptr;
};

}  // namespace lite
