#include "kernels/isa.h"

#include <cstdlib>

#include "runtime/error.h"

namespace lite {

namespace scalar {
extern const VectorKernels kKernels;
}
namespace avx2 {
extern const VectorKernels kKernels;
}
namespace avx512 {
extern const VectorKernels kKernels;
}
namespace neon {
extern const VectorKernels kKernels;
}

namespace {

int width_of(const std::string& isa) {
  if (isa == "scalar") return 0;
  if (isa == "neon") return 128;
  if (isa == "avx2") return 256;
  if (isa == "avx512") return 512;
  fail("LITE_ISA must be scalar, avx2, avx512 or neon, got '", isa, "'");
}

}  // namespace

std::vector<const VectorKernels*> available_isas() {
  std::vector<const VectorKernels*> sets{&scalar::kKernels};
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return sets;
  sets.push_back(&avx2::kKernels);
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw")) {
    sets.push_back(&avx512::kKernels);
  }
#elif defined(__aarch64__)
  sets.push_back(&neon::kKernels);
#endif
  return sets;
}

const VectorKernels& choose_isa(std::string cap) {
  const char* setting = std::getenv("LITE_ISA");
  if (cap.empty() && setting) cap = setting;
  std::vector<const VectorKernels*> sets = available_isas();
  while (!cap.empty() && width_of(sets.back()->name) > width_of(cap)) sets.pop_back();
  return *sets.back();
}

}  // namespace lite
