// A target that is written against lite_backend.h.
#pragma once

#include "backends/plugin/context.h"

namespace lite {

// The table that a shared library exports.
const lite_backend* load_backend_table(const char* path);

// The table in this release's form, unless it is of another version or lacks a function.
lite_backend checked_table(const lite_backend* given);

class PluginBackend final : public Backend, private WholeGraphHooks {
 public:
  // Opens one of a checked table's devices.
  PluginBackend(const lite_backend& table, int device, int threads, const char* cache_folder);

  std::string name() const override { return device_->label; }
  bool uses_host_memory() const override { return device_->uses_host_memory(); }
  std::shared_ptr<Context> make_context() override;
  std::unique_ptr<Kernel> make_kernel(const Op& op, const Operands& operands,
                                      const std::vector<int64_t>& registers,
                                      Context& context) override;

  const char* description() const { return device_->info.description; }
  // Whether any of its functions has reported a failure.
  bool has_failed() const { return device_->has_failed; }

 private:
  MemoryPtr allocate_constant(size_t size) override;
  Claim claim(const Model& model, const Block& block, const Op& first,
              const std::vector<Tensor>& tensors, Context& context) override;
  bool lists(const Op& op) const;

  std::shared_ptr<plugin::Device> device_;
};

}  // namespace lite
