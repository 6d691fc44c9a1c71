#pragma once

#include "device/memory.h"
#include "device/pipelines.h"

namespace lite_vulkan {

// What the ABI calls a device.
struct Gpu {
  explicit Gpu(const lite_device_options& options)
      : device(options.device), pipelines(device, options.cache_folder), constants(device) {}

  Device device;
  Pipelines pipelines;
  ConstantPool constants;
};

}  // namespace lite_vulkan
