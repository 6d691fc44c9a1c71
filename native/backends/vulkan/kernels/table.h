// The ops that have kernels. A maker throws for params or types that it does not take.
#pragma once

#include "kernels/kernel.h"

namespace lite_vulkan {

// clang-format off
#define LITE_VULKAN_OPS(X) \
  X(assign_value) X(attention) X(bit_cast) X(concat) X(conv) X(conv_chain) X(conv_transpose) \
  X(dense) X(depthwise_conv) X(dims_value) X(elementwise) X(expand) X(gather) X(layer_norm) \
  X(matmul) X(pad) X(pool) X(quantized_conv) X(quantized_depthwise_conv) X(range) X(reduce) \
  X(reshape) X(resize) X(slice) X(softmax) X(sparse_dense) X(transpose)
// clang-format on

#define LITE_VULKAN_DECLARE(type) KernelPtr make_##type(const lite_op& op);
LITE_VULKAN_OPS(LITE_VULKAN_DECLARE)

#define LITE_VULKAN_NAME(type) #type,
inline constexpr const char* kOpTypes[] = {LITE_VULKAN_OPS(LITE_VULKAN_NAME) nullptr};

inline KernelPtr make_kernel(const lite_op& op) {
#define LITE_VULKAN_MAKER(type) make_##type,
  constexpr KernelPtr (*kMakers[])(const lite_op&) = {LITE_VULKAN_OPS(LITE_VULKAN_MAKER)};
  size_t index = 0;
  while (kOpTypes[index] && std::string(kOpTypes[index]) != op.type) ++index;
  require(kOpTypes[index] && op.output_count == 1);
  return kMakers[index](op);
}

inline bool has_only_floats(const lite_op& op, size_t input_count) {
  return op.input_count == input_count && op.outputs[0]->dtype == LITE_FLOAT32 &&
         std::all_of(op.inputs, op.inputs + input_count,
                     [](const lite_value* x) { return x->dtype == LITE_FLOAT32; });
}

}  // namespace lite_vulkan
