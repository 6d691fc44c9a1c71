// Whether the build has a `depthwise_pair` that is worth asking for.
#pragma once

#include "runtime/tailoring.h"

namespace lite {

#if defined(__aarch64__) || defined(__x86_64__)
constexpr bool kPairsRows = !kIsSmallBuild;
#else
constexpr bool kPairsRows = false;
#endif

}  // namespace lite
