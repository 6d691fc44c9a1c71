// Only the shared library has this, so that an app can link several backends in.
#include "lite_vulkan.h"

extern "C" LITE_BACKEND_EXPORT const lite_backend* lite_backend_entry() {
  return &lite_vulkan_backend;
}
