#include "kernels/isa.h"

#include <algorithm>
#include <cstdlib>

#include "platform/cpu.h"
#include "runtime/error.h"
#include "runtime/tailoring.h"

// Every instruction set, narrowest first. cmake/isas.cmake has their compiler flags.
#define LITE_EACH_ISA(X, ...) \
  X(scalar, __VA_ARGS__)      \
  X(neon, __VA_ARGS__) X(avx2, __VA_ARGS__) X(avx512, __VA_ARGS__) LITE_MODULE_ISA(X, __VA_ARGS__)
// A WebAssembly module defines this as its one set.
#ifndef LITE_MODULE_ISA
#define LITE_MODULE_ISA(...)
#endif

namespace lite {

#define LITE_DECLARE(isa, name, ...) \
  namespace isa {                    \
  Function<__VA_ARGS__> name;        \
  }
#define LITE_VARIANT(isa, name) is_built(LITE_BUILT_ISAS, #isa) ? isa::name : nullptr,
#define LITE_MICROKERNEL(name, ...)              \
  LITE_EACH_ISA(LITE_DECLARE, name, __VA_ARGS__) \
  constexpr Function<__VA_ARGS__>* const variants::name[] = {LITE_EACH_ISA(LITE_VARIANT, name)};
#include "kernels/microkernels/list.h"
#undef LITE_MICROKERNEL

namespace {

#define LITE_ENUMERATOR(isa, ...) k_##isa,
enum Isa { LITE_EACH_ISA(LITE_ENUMERATOR, ) kIsaCount };

constexpr Microkernels microkernels_of(const char* name, int isa) {
  return {
      name,
#define LITE_MICROKERNEL(...) {isa},
#include "kernels/microkernels/list.h"
#undef LITE_MICROKERNEL
  };
}

#define LITE_SET(isa, ...) microkernels_of(#isa, k_##isa),
constexpr Microkernels kSets[] = {LITE_EACH_ISA(LITE_SET, )};

bool cpu_runs(int isa) {
  if (isa == k_neon) return cpu_has(CpuFeature::kNeon);
  if (isa == k_avx2) return cpu_has(CpuFeature::kAvx2);
  if (isa == k_avx512) return cpu_has(CpuFeature::kAvx512);
  return true;
}

bool is_available(int isa) { return is_built(LITE_BUILT_ISAS, kSets[isa].name) && cpu_runs(isa); }

bool is_set(const char* variable, std::string_view value) {
  const char* setting = std::getenv(variable);
  return setting && setting == value;
}

int isa_named(const std::string& name) {
  for (int isa = 0; isa < kIsaCount; ++isa) {
    if (name == kSets[isa].name) return isa;
  }
  fail("isa or LITE_ISA must be scalar, avx2, avx512 or neon, got '", name, "'");
}

}  // namespace

std::vector<const Microkernels*> available_isas() {
  std::vector<const Microkernels*> sets;
  for (int isa = 0; isa < kIsaCount; ++isa) {
    if (is_available(isa)) sets.push_back(&kSets[isa]);
  }
  return sets;
}

bool has_dot_products(const Microkernels& set, DotProducts kind) {
  if (is_set("LITE_DOT_PRODUCTS", "0")) return false;
  const bool is_int8 = kind == DotProducts::kInt8;
  if (&set == &kSets[k_avx2]) return is_int8 && cpu_has(CpuFeature::kAvxVnni);
  if (&set == &kSets[k_avx512]) {
    return cpu_has(is_int8 ? CpuFeature::kAvx512Vnni : CpuFeature::kAvx512Bf16);
  }
  return &set == &kSets[k_neon] &&
         cpu_has(is_int8 ? CpuFeature::kNeonDotProduct : CpuFeature::kNeonBf16);
}

bool has_matrix_products(const Microkernels& set, DotProducts kind) {
  if (is_set("LITE_DOT_PRODUCTS", "0") || &set == &kSets[k_scalar]) return false;
  if (&set != &kSets[k_neon]) return is_set("LITE_AMX", "1") && cpu_has(CpuFeature::kAmx);
  return cpu_has(kind == DotProducts::kInt8 ? CpuFeature::kNeonI8mm : CpuFeature::kNeonBf16);
}

bool has_float16_arithmetic(const Microkernels& set) {
  return &set == &kSets[k_neon] && cpu_has(CpuFeature::kNeonFp16);
}

const Microkernels& choose_isa(std::string cap) {
  const char* setting = std::getenv("LITE_ISA");
  if (cap.empty() && setting) cap = setting;
  for (int isa = cap.empty() ? kIsaCount - 1 : isa_named(cap); isa >= 0; --isa) {
    if (is_available(isa)) return kSets[isa];
  }
  fail("this library has kernels only for " LITE_BUILT_ISAS ", which this CPU",
       cap.empty() ? " lacks" : " or the chosen isa rules out", ". Build it with scalar too");
}

size_t level2_cache_bytes() {
  static const size_t reported = reported_level2_bytes();
  return reported ? std::clamp<size_t>(reported, 256 << 10, 2 << 20) : 512 << 10;
}

// Intel's servers have the room, and an Ice Lake loads too few vectors a cycle for narrower tiles.
bool favours_wide_tiles(const Microkernels& set) {
  return is_built(LITE_BUILT_ISAS, "avx512") && &set == &kSets[k_avx512] &&
         level2_cache_bytes() > 1 << 20;
}

}  // namespace lite
