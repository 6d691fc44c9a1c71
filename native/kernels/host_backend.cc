#include "kernels/host_backend.h"

#include <cstring>

#include "kernels/isa.h"
#include "kernels/table.h"
#include "kernels/tailoring.h"

namespace lite {
namespace {

constexpr int kMaxThreads = 1024;

struct KernelEntry {
  const char* op_type;
  KernelPtr (*make)(const Op&, HostContext&);  // Null if a tailored build leaves it out.
};

#define LITE_ENTRY(type) {#type, is_built(LITE_BUILT_KERNELS, #type) ? make_##type : nullptr},
constexpr KernelEntry kKernelTable[] = {LITE_HOST_OPS(LITE_ENTRY)};

class HostBackend : public Backend {
 public:
  HostBackend(int threads, const VectorKernels& vector) : threads_(threads), vector_(vector) {}

  std::string name() const override { return "host"; }
  bool uses_host_memory() const override { return true; }
  std::shared_ptr<Context> make_context() override {
    return std::make_shared<HostContext>(threads_, vector_);
  }
  std::unique_ptr<Kernel> make_kernel(const Op& op, const Operands&, const std::vector<int64_t>&,
                                      Context& context) override {
    return make_host_kernel(op, static_cast<HostContext&>(context));
  }

 private:
  int threads_;
  const VectorKernels& vector_;
};

}  // namespace

KernelPtr make_host_kernel(const Op& op, HostContext& context) {
  for (const KernelEntry& entry : kKernelTable) {
    if (op.type == entry.op_type && entry.make) return entry.make(op, context);
  }
  return nullptr;
}

void HostContext::copy_sync(void* to, const void* from, size_t size, IoDirection) {
  std::memmove(to, from, size);
}

void check_thread_count(int threads) {
  if (threads < 1 || threads > kMaxThreads) {
    fail("threads must be from 1 to ", kMaxThreads, ", got ", threads);
  }
}

std::shared_ptr<Backend> make_host_backend(int threads, const std::string& isa) {
  check_thread_count(threads);
  return std::make_shared<HostBackend>(threads, choose_isa(isa));
}

std::vector<std::string> host_op_types() {
  std::vector<std::string> types;
  for (const KernelEntry& entry : kKernelTable) {
    if (entry.make) types.push_back(entry.op_type);
  }
  return types;
}

}  // namespace lite
