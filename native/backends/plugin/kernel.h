// A plug-in's kernel, for one op or for a run that it has claimed.
#pragma once

#include "backends/plugin/call.h"
#include "backends/plugin/context.h"

namespace lite::plugin {

// What a kernel shares with its clones.
struct PreparedKernel {
  PreparedKernel(std::shared_ptr<Device> opened, const Op* first, size_t count, const Op& outer,
                 const Model* source)
      : device(std::move(opened)), ops(first), model(source), call(first, count, outer) {
    whole.inputs = outer.inputs, whole.outputs = outer.outputs;
  }
  ~PreparedKernel();

  std::shared_ptr<Device> device;
  const Op* ops;
  const Model* model;  // Only for a claimed run, whose inner values have no tensors.
  Op whole;
  Call call;
  std::vector<MemoryPtr> constants;  // Those that had to be read back from the device.
  void* handle = nullptr;
  bool is_created = false;
};

// Has the backend create the kernel. It runs in `context`, unless it is cloned for another.
std::unique_ptr<Kernel> create_kernel(std::shared_ptr<PreparedKernel> prepared, Context& context);

}  // namespace lite::plugin
