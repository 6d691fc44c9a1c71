#include "kernels/table.h"

#include <array>

#include "runtime/tailoring.h"

namespace lite {
namespace {

struct KernelEntry {
  const char* op_type;
  KernelPtr (*make)(const Op&, HostContext&);
};

// It is empty if a tailored build leaves the kernel out.
#define LITE_ENTRY(type) \
  is_built(LITE_BUILT_KERNELS, #type) ? KernelEntry{#type, make_##type} : KernelEntry{},
constexpr KernelEntry kAllEntries[] = {LITE_HOST_OPS(LITE_ENTRY)};

// Without the empty entries, so that an op costs nothing in a build that lacks it.
#define LITE_COUNT(type) +size_t(is_built(LITE_BUILT_KERNELS, #type))
constexpr auto kKernelTable = [] {
  std::array<KernelEntry, 0 LITE_HOST_OPS(LITE_COUNT)> built{};
  size_t count = 0;
  for (const KernelEntry& entry : kAllEntries) {
    if (entry.op_type) built[count++] = entry;
  }
  return built;
}();

}  // namespace

KernelPtr make_host_kernel(const Op& op, HostContext& context) {
  for (const KernelEntry& entry : kKernelTable) {
    if (op.type == entry.op_type) return entry.make(op, context);
  }
  return nullptr;
}

std::vector<std::string> host_op_types() {
  std::vector<std::string> types;
  for (const KernelEntry& entry : kKernelTable) types.push_back(entry.op_type);
  return types;
}

}  // namespace lite
