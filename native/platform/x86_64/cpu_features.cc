// On x86-64 the processor answers for itself, whatever the operating system.
#include <cpuid.h>
#ifdef __linux__
#include <sys/syscall.h>
#include <unistd.h>
#endif

#include "platform/cpu.h"

namespace lite {
namespace {

// Before Clang 18, __builtin_cpu_supports does not know this one.
bool has_f16c() {
  unsigned eax, ebx, ecx, edx;
  return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
}

bool has_avx_vnni() {
  unsigned last_leaf, eax, ebx, ecx, edx;
  return __get_cpuid_count(7, 0, &last_leaf, &ebx, &ecx, &edx) && last_leaf >= 1 &&
         __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && (eax & 1 << 4);
}

// Linux saves AMX's registers only for a process that asks. No other system has been tried.
bool may_use_amx() {
#ifdef __linux__
  constexpr unsigned kBf16TilesAndInt8 = 1 << 22 | 1 << 24 | 1 << 25;
  constexpr int kRequestPermission = 0x1023, kTileData = 18;
  unsigned eax, ebx, ecx, edx;
  return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) &&
         (edx & kBf16TilesAndInt8) == kBf16TilesAndInt8 &&
         syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
#else
  return false;
#endif
}

}  // namespace

bool cpu_has(CpuFeature feature) {
  static const bool f16c = has_f16c();  // Asked once, since cpuid traps in a virtual machine.
  switch (feature) {
    case CpuFeature::kAvx2:
      return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && f16c;
    case CpuFeature::kAvxVnni: {
      static const bool has_it = cpu_has(CpuFeature::kAvx2) && has_avx_vnni();
      return has_it;
    }
    case CpuFeature::kAmx: {
      static const bool has_it = may_use_amx();
      return has_it;
    }
    case CpuFeature::kAvx512:
      return cpu_has(CpuFeature::kAvx2) && __builtin_cpu_supports("avx512f") &&
             __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
             __builtin_cpu_supports("avx512bw");
    case CpuFeature::kAvx512Vnni:
      return __builtin_cpu_supports("avx512vnni");
    case CpuFeature::kAvx512Bf16:
      return __builtin_cpu_supports("avx512bf16");
    default:
      return false;
  }
}

}  // namespace lite
