// The bits are those of the kernel's asm/hwcap.h, which older headers lack.
#include <sys/auxv.h>

#include <initializer_list>

#include "platform/cpu.h"

namespace lite {

bool cpu_has(CpuFeature feature) {
  switch (feature) {
#if defined(__aarch64__)
    case CpuFeature::kNeon:
      return getauxval(AT_HWCAP) & (1 << 1);
    case CpuFeature::kNeonDotProduct:
      return getauxval(AT_HWCAP) & (1 << 20);
    case CpuFeature::kNeonBf16:
      return getauxval(AT_HWCAP2) & (1 << 14);
    case CpuFeature::kNeonI8mm:
      return getauxval(AT_HWCAP2) & (1 << 13);
    case CpuFeature::kNeonFp16:
      return getauxval(AT_HWCAP) & (1 << 10);
#elif defined(__arm__)
    case CpuFeature::kNeon: {
      constexpr unsigned long kNeonAndVfpv4 = 1 << 12 | 1 << 16;
      return (getauxval(AT_HWCAP) & kNeonAndVfpv4) == kNeonAndVfpv4;
    }
#endif
    default:
      return false;
  }
}

#ifdef __aarch64__
const bool has_in_order_cores = [] {
  if (!(getauxval(AT_HWCAP) & (1 << 11))) return false;  // The kernel would not answer for MIDR.
  unsigned long id;
  asm volatile("mrs %0, midr_el1" : "=r"(id));
  // The maker and the part: Cortex-A53, A35, A55, A510 and A520, and Qualcomm's A53 and A55.
  for (unsigned core : {0x41d03, 0x41d04, 0x41d05, 0x41d46, 0x41d80, 0x51801, 0x51803, 0x51805}) {
    if (core == ((id >> 12 & 0xff000) | (id >> 4 & 0xfff))) return true;
  }
  return false;
}();
#endif

}  // namespace lite
