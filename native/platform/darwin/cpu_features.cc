#include "platform/cpu.h"
#include "platform/darwin/sysctl.h"

namespace lite {

bool cpu_has(CpuFeature feature) {
  // Asked once, since each is a system call, and kernels ask whenever a shape changes.
  static const bool has_dot_product = sysctl_number("hw.optional.arm.FEAT_DotProd");
  static const bool has_bf16 = sysctl_number("hw.optional.arm.FEAT_BF16");
  static const bool has_i8mm = sysctl_number("hw.optional.arm.FEAT_I8MM");
  static const bool has_fp16 = sysctl_number("hw.optional.arm.FEAT_FP16");
  if (feature == CpuFeature::kNeonI8mm) return has_i8mm;
  if (feature == CpuFeature::kNeonFp16) return has_fp16;
  if (feature == CpuFeature::kNeonDotProduct) return has_dot_product;
  if (feature == CpuFeature::kNeonBf16) return has_bf16;
  return feature == CpuFeature::kNeon;
}

const bool has_in_order_cores = false;

}  // namespace lite
