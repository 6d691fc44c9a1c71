// The size of the usual tile of a GEMM on low-precision weights.
#pragma once

#include "kernels/microkernels/gemm/lane_rounds.h"

namespace lite::LITE_ISA {
namespace {

// It fills the registers. With eight lanes it is one panel wide.
constexpr int kMaxVectors = kLanes == 8 ? 2 : 4;
#ifdef LITE_LANE_PRODUCTS
constexpr int kMaxRows = kLaneRows;
#else
constexpr int kMaxRows = kLanes == 8 || kRegisters == 32 ? 6 : 2;
#endif

}  // namespace
}  // namespace lite::LITE_ISA
