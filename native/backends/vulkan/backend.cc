// The table that Lite calls.
#include <cstdio>

#include "device/context.h"
#include "kernels/table.h"
#include "lite_vulkan.h"

namespace lite_vulkan {
namespace {

Gpu& gpu_of(void* device) { return *static_cast<Gpu*>(device); }
Context& context_of(void* context) { return *static_cast<Context*>(context); }

template <class Body>
lite_status guarded(lite_error* error, const Body& body) noexcept {
  const auto report = [&](const char* message, lite_status status) {
    std::snprintf(error->message, sizeof error->message, "%s", message);
    return status;
  };
  try {
    body();
    return LITE_OK;
  } catch (const Failure& failure) {
    return report(failure.what(), failure.status);
  } catch (const std::bad_alloc&) {
    return report("out of memory", LITE_ERROR_MEMORY);
  } catch (const std::exception& other) {
    return report(other.what(), LITE_ERROR_RUN);
  }
}

Abilities abilities_of(const Device& device) {
  // Mesa's CPU driver leaves a shader's loops, without a word, after 65,535 rounds in all.
  const bool caps_loops = device.properties.vendorID == VK_VENDOR_ID_MESA;
  const uint64_t range =
      std::min<uint64_t>(device.properties.limits.maxStorageBufferRange, INT32_MAX);
  // A binding starts up to 256 bytes early, and ends with a whole vector.
  return {range - 256 - 16, caps_loops ? 60'000 : UINT64_MAX, device.has_subgroup_sums,
          device.has_dot_products};
}

Plan plan_of(void* context, void* kernel, const lite_call& call) {
  Plan plan(abilities_of(context_of(context).gpu.device), call);
  static_cast<const Kernel*>(kernel)->plan(Operands(*call.ops), plan);
  return plan;
}

lite_status open(const lite_device_options* options, lite_device_info* info, lite_error* error) {
  return guarded(error, [&] {
    Gpu* gpu = new Gpu(*options);
    info->device = gpu, info->shares_memory = 1;
    std::snprintf(info->description, sizeof info->description, "%s",
                  gpu->device.properties.deviceName);
  });
}

void close(void* device) { delete &gpu_of(device); }

lite_status create_context(void* device, void** context, lite_error* error) {
  return guarded(error, [&] { *context = new Context(gpu_of(device)); });
}

void free_context(void* context) { delete &context_of(context); }

lite_status allocate(void* device, size_t bytes, lite_buffer_use use, void** buffer, void** mapped,
                     lite_error* error) {
  return guarded(error, [&] {
    Gpu& gpu = gpu_of(device);
    const Block::Reach reach = use == LITE_BUFFER_SHARED ? Block::kHost : Block::kDevice;
    const Region region = use == LITE_BUFFER_CONSTANT
                              ? gpu.constants.allocate(bytes)
                              : Region{std::make_shared<Block>(gpu.device, bytes, reach)};
    *buffer = new Region(region), *mapped = region.mapped();
  });
}

void free_buffer(void*, void* buffer) { delete static_cast<Region*>(buffer); }

lite_status write(void* context, lite_location to, const void* from, size_t bytes,
                  lite_error* error) {
  return guarded(error, [&] { context_of(context).write(region_at(to), from, bytes); });
}

lite_status read(void* context, void* to, lite_location from, size_t bytes, lite_error* error) {
  return guarded(error, [&] { context_of(context).read(to, region_at(from), bytes); });
}

lite_status copy(void* context, lite_location to, lite_location from, size_t bytes,
                 lite_error* error) {
  return guarded(
      error, [&] { context_of(context).commands().copy(region_at(to), region_at(from), bytes); });
}

lite_status synchronize(void* context, lite_error* error) {
  return guarded(error, [&] { context_of(context).synchronize(); });
}

int supports(void* device, const lite_op* op) {
  lite_error ignored;
  return LITE_OK == guarded(&ignored, [&] {
           const uint64_t most = abilities_of(gpu_of(device).device).most_bytes;
           for (size_t i = 0; i < op->input_count; ++i) require(op->inputs[i]->bytes <= most);
           make_kernel(*op);
         });
}

lite_status create_kernel(void*, const lite_call* call, void** kernel, lite_error* error) {
  return guarded(error, [&] { *kernel = make_kernel(*call->ops).release(); });
}

void free_kernel(void* kernel) { delete static_cast<Kernel*>(kernel); }
const char* kernel_name(const void* kernel) { return static_cast<const Kernel*>(kernel)->name(); }

lite_status reshape(void* context, void* kernel, const lite_call* call, size_t* scratch_bytes,
                    lite_error* error) {
  return guarded(error, [&] { *scratch_bytes = plan_of(context, kernel, *call).scratch_bytes(); });
}

lite_status run(void* context, void* kernel, const lite_call* call, lite_error* error) {
  return guarded(error, [&] {
    Plan plan = plan_of(context, kernel, *call);
    for (Dispatch& each : plan.dispatches) context_of(context).commands().add(std::move(each));
  });
}

lite_status begin_recording(void* context, lite_error* error) {
  return guarded(error, [&] { context_of(context).begin_recording(); });
}

lite_status end_recording(void* context, void** recording, lite_error* error) {
  return guarded(error, [&] { *recording = context_of(context).end_recording().release(); });
}

lite_status replay(void* context, void* recording, lite_error* error) {
  return guarded(error, [&] { context_of(context).replay(*static_cast<Recording*>(recording)); });
}

void free_recording(void* context, void* recording) {
  const std::unique_ptr<Recording> freed(static_cast<Recording*>(recording));
  context_of(context).retire(*freed);
}

const char* counter(void* context, size_t index, uint64_t* count) {
  return context_of(context).counter(index, *count);
}

constexpr lite_backend make_table() {
  lite_backend table{};
  table.abi_version = LITE_BACKEND_ABI_VERSION, table.struct_size = sizeof table;
  table.name = "vulkan", table.op_types = kOpTypes;
  table.open = open, table.close = close;
  table.create_context = create_context, table.free_context = free_context;
  table.allocate = allocate, table.free_buffer = free_buffer;
  table.write = write, table.read = read, table.copy = copy, table.synchronize = synchronize;
  table.supports = supports, table.create_kernel = create_kernel, table.free_kernel = free_kernel;
  table.kernel_name = kernel_name, table.reshape = reshape, table.run = run;
  table.begin_recording = begin_recording, table.end_recording = end_recording;
  table.replay = replay, table.free_recording = free_recording, table.counter = counter;
  return table;
}

}  // namespace
}  // namespace lite_vulkan

const lite_backend lite_vulkan_backend = lite_vulkan::make_table();
