// One launch of a shader, before its operands have been given buffers. See shaders/operands.glsl.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "device/failure.h"
#include "shaders.h"

namespace lite_vulkan {

constexpr uint32_t kWorkgroup = 64;
constexpr size_t kVectorBytes = 16;
// Operands before these are a program's, or a list of parts.
enum : size_t { kA = 16, kB, kC };
enum : size_t {
  kWeightSums = kC + 1,
  kZeroPoint,
  kWeightZeroPoints,
  kAddend,
  kAddendScales,
  kOperandCount
};

// The numbers of the specialization constants. A shader's own come first.
enum : size_t {
  kFirstForm = 16,
  kOutputForm = kFirstForm + kOperandCount,
  kProgramOperands,
  kProgramSteps,
  kFirstStep,
  kConstantCount = kFirstStep + 32
};
using Constants = std::array<uint32_t, kConstantCount>;

// How a shader reads four neighbouring elements, and finds the first.
enum class Lanes : uint32_t { kSeparate, kVector, kSplat };
enum class Indexing : uint32_t { kByRuns, kByIndex, kByColumn };

// The uniform block, in std140.
struct Arguments {
  struct Operand {
    uint32_t first, last, scalar[2];
    uint32_t divisors[4], sizes[4], strides[4];
  };
  uint32_t workgroups, output_first, output_last, unused;
  std::array<int32_t, 4> sizes[16];
  Operand operands[kOperandCount];
};

// Bytes that a shader takes as elements of `unit` bytes.
struct Access {
  size_t operand = 0, unit = 4, bytes = 0;
  lite_location location{};
  std::vector<char> table;  // What the host has worked out, in place of a location.
};

// What a shader may report: a bad index along an axis of that size, or else a NaN to be quantized.
struct Fault {
  std::optional<int64_t> axis_size = {};
};

struct Dispatch {
  explicit Dispatch(const Shader& code) : shader(&code) {}

  void set_form(size_t operand, lite_dtype dtype, Lanes lanes, uint32_t runs = 0,
                Indexing indexing = Indexing::kByRuns) {
    constants[kFirstForm + operand] =
        uint32_t(dtype) << 2 | uint32_t(lanes) << 6 | runs << 8 | uint32_t(indexing) << 11;
  }

  const Shader* shader;
  Constants constants{};
  Arguments arguments{};
  std::vector<Access> reads;
  Access output;
  uint64_t loops = 0;  // About how many rounds of its loops one invocation makes.
  std::optional<Fault> fault;
};

}  // namespace lite_vulkan
