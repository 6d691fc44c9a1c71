/* Lite's Vulkan backend, for an app that links it in. Its target is "vulkan". */
#ifndef LITE_VULKAN_H
#define LITE_VULKAN_H

#include <lite_backend.h>

#ifdef __cplusplus
extern "C" {
#endif

/* List its address among the `backends` of a load's options. */
extern const lite_backend lite_vulkan_backend;

#ifdef __cplusplus
}
#endif

#endif /* LITE_VULKAN_H */
