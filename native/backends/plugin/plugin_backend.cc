#include "backends/plugin/plugin_backend.h"

#include <cstring>

#include "backends/plugin/claimed_run.h"
#include "backends/plugin/kernel.h"
#include "platform/library.h"

namespace lite {

const lite_backend* load_backend_table(const char* path) {
  std::string reason;
  void* entry = load_function(path, "lite_backend_entry", reason);
  if (!entry) fail("cannot load the backend '", path, "': ", reason);
  return reinterpret_cast<const lite_backend* (*)()>(entry)();
}

lite_backend checked_table(const lite_backend* given) {
  expect(given, "a backend's table is null");
  if (given->abi_version != LITE_BACKEND_ABI_VERSION) {
    fail("a backend was built for ABI version ", given->abi_version, ", but this Lite has ",
         LITE_BACKEND_ABI_VERSION, ". Build it with this Lite's lite_backend.h");
  }
  lite_backend table{};
  std::memcpy(&table, given, std::min<size_t>(given->struct_size, sizeof table));
  const bool has_memory = table.free_buffer && table.write && table.read && table.copy;
  const bool records = table.begin_recording && table.end_recording && table.free_recording;
  if (!table.name || !table.op_types || !(table.supports || table.claim) || !table.create_kernel ||
      !table.run || (table.allocate && !has_memory) || (table.replay && !records)) {
    fail("the backend '", table.name ? table.name : "?",
         "' leaves out a field that lite_backend.h requires");
  }
  return table;
}

PluginBackend::PluginBackend(const lite_backend& table, int device, int threads,
                             const char* cache_folder)
    : device_(std::make_shared<plugin::Device>(
          table, lite_device_options{sizeof(lite_device_options), device, threads, cache_folder})) {
  hooks = this;
}

std::shared_ptr<Context> PluginBackend::make_context() {
  return std::make_shared<plugin::PluginContext>(device_);
}

MemoryPtr PluginBackend::allocate_constant(size_t size) {
  return device_->allocate(size, LITE_BUFFER_CONSTANT);
}

bool PluginBackend::lists(const Op& op) const {
  for (const char* const* type = device_->table.op_types; *type; ++type) {
    if (op.type == *type) return true;
  }
  return false;
}

std::unique_ptr<Kernel> PluginBackend::make_kernel(const Op& op, const Operands& operands,
                                                   const std::vector<int64_t>&, Context& context) {
  if (!device_->table.supports || !lists(op)) return nullptr;
  auto prepared = std::make_shared<plugin::PreparedKernel>(device_, &op, 1, op, nullptr);
  size_t index = 0;
  for (const auto* group : {&operands.inputs, &operands.outputs}) {
    for (const Tensor* tensor : *group) {
      lite_value& value = prepared->call.operand(index++);
      Shape shape = tensor->shape;
      if (!tensor->data) std::fill_n(shape.dims, shape.rank, -1);
      plugin::set_shape(value, tensor->dtype, shape);
      value.constant = tensor->data;
      // Outside a model, a kernel's constants lie on the device already.
      if (value.bytes && !uses_host_memory() && device_->find(tensor->data).buffer) {
        prepared->constants.push_back(allocate_host(value.bytes));
        char* copy = prepared->constants.back()->data;
        context.copy_sync(copy, tensor->data, value.bytes, IoDirection::kDtoH);
        value.constant = copy;
      }
    }
  }
  if (!device_->table.supports(device_->info.device, prepared->call.described.ops)) return nullptr;
  return plugin::create_kernel(std::move(prepared), context);
}

WholeGraphHooks::Claim PluginBackend::claim(const Model& model, const Block& block, const Op& first,
                                            const std::vector<Tensor>& tensors, Context& context) {
  if (!device_->table.claim) return {};
  const Op* const end = block.ops.data() + block.ops.size();
  size_t offered = 0;
  while (&first + offered < end && lists((&first)[offered]) &&
         plugin::can_be_claimed(model, (&first)[offered])) {
    ++offered;
  }
  if (!offered) return {};
  plugin::Call offer(&first, offered, Op{});
  plugin::describe_values(offer, model, tensors);
  const size_t count = device_->table.claim(device_->info.device, offer.described.ops, offered);
  if (!count) return {};
  if (count > offered) fail(name(), " claims more ops than it was offered");
  auto prepared = std::make_shared<plugin::PreparedKernel>(
      device_, &first, count, plugin::boundary_of(model, block, &first, count), &model);
  prepared->whole.type = {"claimed", 7}, prepared->whole.name = first.name;
  plugin::describe_values(prepared->call, model, tensors);
  const Op* whole = &prepared->whole;
  return {plugin::create_kernel(std::move(prepared), context), whole, count};
}

}  // namespace lite
