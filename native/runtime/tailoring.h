#pragma once

#include <string_view>

namespace lite {

// Whether `name` is in a list from the build, such as "conv,dense". An empty list stands for all.
constexpr bool is_built(std::string_view list, std::string_view name) {
  for (size_t comma = 0; (comma = list.find(',')) != list.npos; list.remove_prefix(comma + 1)) {
    if (list.substr(0, comma) == name) return true;
  }
  return list.empty() || list == name;
}

#ifndef LITE_OMITTED
#define LITE_OMITTED ""
#endif

// Whether the build keeps a feature that LITE_OMIT can leave out.
constexpr bool has_feature(std::string_view name) {
  return std::string_view(LITE_OMITTED).empty() || !is_built(LITE_OMITTED, name);
}

constexpr bool kHasAttachments = has_feature("attachments");
constexpr bool kHasCaches = has_feature("caches");
constexpr bool kHasControlFlow = has_feature("control_flow");
// Targets that have memory of their own.
constexpr bool kHasDevices = has_feature("devices");
constexpr bool kHasEntryPoints = has_feature("entry_points");
// Backends that are written against lite_backend.h.
constexpr bool kHasPlugins = kHasDevices && has_feature("plugins");
constexpr bool kHasState = has_feature("state");
// Without it, a PReLU runs after the register epilogue.
constexpr bool kHasRegisterPrelu = has_feature("register_prelu");
constexpr bool kHasProfiler = has_feature("profiler");

#ifdef LITE_SMALL
constexpr bool kIsSmallBuild = true;
#else
constexpr bool kIsSmallBuild = false;
#endif

}  // namespace lite
