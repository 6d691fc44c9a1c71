// The host kernels, by op type. Each `make_<type>` is defined beside its kernel.
#pragma once

#include "kernels/host_context.h"

// clang-format off
#define LITE_HOST_OPS(X) \
  X(assign_value) \
  X(attention) \
  X(bit_cast) \
  X(block_dense) \
  X(block_gather) \
  X(cache_write) \
  X(cached_attention) \
  X(concat) \
  X(conv) \
  X(conv_chain) \
  X(conv_transpose) \
  X(cumulate) \
  X(dense) \
  X(depthwise_conv) \
  X(dims_value) \
  X(elementwise) \
  X(expand) \
  X(gather) \
  X(grid_sample) \
  X(layer_norm) \
  X(matmul) \
  X(nms) \
  X(nonzero) \
  X(pad) \
  X(pool) \
  X(quantized_conv) \
  X(quantized_depthwise_conv) \
  X(random) \
  X(range) \
  X(recurrent) \
  X(reduce) \
  X(reshape) \
  X(resize) \
  X(roi_align) \
  X(rotary) \
  X(scatter) \
  X(slice) \
  X(softmax) \
  X(sparse_dense) \
  X(top_k) \
  X(transpose) \
  X(tree_ensemble) \
  X(viterbi) \
  X(weight_only_dense)
// clang-format on

namespace lite {

using KernelPtr = std::unique_ptr<Kernel>;

#define LITE_DECLARE(type) KernelPtr make_##type(const Op& op, HostContext& context);
LITE_HOST_OPS(LITE_DECLARE)
#undef LITE_DECLARE

// Null if the build has no kernel for the op's type.
KernelPtr make_host_kernel(const Op& op, HostContext& context);

// The op types that have a kernel.
std::vector<std::string> host_op_types();

}  // namespace lite
