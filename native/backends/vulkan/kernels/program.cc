#include "kernels/program.h"

#include <cstring>

namespace lite_vulkan {
namespace {

constexpr size_t kMostOperands = 16, kMostSteps = 32;

enum Takes { kFloats = 1, kIntegers = 2, kBoth = 3 };
// Whether a device may round its result otherwise than the host, or make a jump of that.
enum Rounding { kExact, kLoose, kJumps };
struct Function {
  int fn;
  size_t arity;
  Takes takes;
  Rounding rounding;
};

// Vulkan's trigonometry and powers are too loose, and integer division would need a fault report.
constexpr Function kFunctions[] = {
    {LITE_FN_CAST, 1, kBoth, kExact},       {LITE_FN_NEG, 1, kBoth, kExact},
    {LITE_FN_ABS, 1, kBoth, kExact},        {LITE_FN_SIGN, 1, kFloats, kJumps},
    {LITE_FN_FLOOR, 1, kFloats, kJumps},    {LITE_FN_CEIL, 1, kFloats, kJumps},
    {LITE_FN_ROUND, 1, kFloats, kJumps},    {LITE_FN_SQRT, 1, kFloats, kLoose},
    {LITE_FN_EXP, 1, kFloats, kLoose},      {LITE_FN_LOG, 1, kFloats, kLoose},
    {LITE_FN_LOG1P, 1, kFloats, kLoose},    {LITE_FN_EXPM1, 1, kFloats, kLoose},
    {LITE_FN_TANH, 1, kFloats, kLoose},     {LITE_FN_ERF, 1, kFloats, kLoose},
    {LITE_FN_SIGMOID, 1, kFloats, kLoose},  {LITE_FN_SOFTPLUS, 1, kFloats, kLoose},
    {LITE_FN_SILU, 1, kFloats, kLoose},     {LITE_FN_HARD_SWISH, 1, kFloats, kLoose},
    {LITE_FN_GELU, 1, kFloats, kLoose},     {LITE_FN_GELU_TANH, 1, kFloats, kLoose},
    {LITE_FN_NOT, 1, kIntegers, kExact},    {LITE_FN_ADD, 2, kBoth, kExact},
    {LITE_FN_SUB, 2, kBoth, kExact},        {LITE_FN_MUL, 2, kBoth, kExact},
    {LITE_FN_DIV, 2, kFloats, kLoose},      {LITE_FN_MIN, 2, kBoth, kExact},
    {LITE_FN_MAX, 2, kBoth, kExact},        {LITE_FN_PRELU, 2, kFloats, kExact},
    {LITE_FN_EQUAL, 2, kBoth, kJumps},      {LITE_FN_LESS, 2, kBoth, kJumps},
    {LITE_FN_LESS_EQUAL, 2, kBoth, kJumps}, {LITE_FN_AND, 2, kIntegers, kExact},
    {LITE_FN_OR, 2, kIntegers, kExact},     {LITE_FN_BIT_AND, 2, kIntegers, kExact},
    {LITE_FN_BIT_OR, 2, kIntegers, kExact}, {LITE_FN_BIT_XOR, 2, kIntegers, kExact},
    {LITE_FN_CLIP, 3, kBoth, kExact},       {LITE_FN_WHERE, 3, kBoth, kExact},
    {LITE_FN_QUANTIZE, 3, kFloats, kExact}, {LITE_FN_DEQUANTIZE, 3, kIntegers, kExact}};

bool is_integer(int dtype) {
  return dtype == LITE_INT64 || dtype == LITE_INT32 || dtype == LITE_BOOL || dtype == LITE_UINT8 ||
         dtype == LITE_INT8;
}

const Function& function_of(int fn) {
  const Function* found = std::find_if(std::begin(kFunctions), std::end(kFunctions),
                                       [&](const Function& each) { return each.fn == fn; });
  require(found != std::end(kFunctions));
  return *found;
}

}  // namespace

Program::Program(lite_list steps, const lite_op& op, size_t first_input, bool has_result)
    : first_input_(first_input),
      first_operand_(has_result),
      operand_count_(op.input_count - first_input + has_result) {
  require(first_input <= op.input_count && operand_count_ && operand_count_ <= kMostOperands &&
          steps.count <= kMostSteps);
  struct Value {
    lite_dtype dtype;
    bool is_loose;
  };
  std::vector<Value> values(first_operand_, {LITE_FLOAT32, false});
  for (size_t i = first_input; i < op.input_count; ++i) {
    // A float16 is widened as it is read, so its cast has nothing left to do.
    const lite_dtype dtype = op.inputs[i]->dtype;
    values.push_back({dtype == LITE_FLOAT16 ? LITE_FLOAT32 : dtype, false});
    require(values.back().dtype == LITE_FLOAT32 || is_integer(dtype));
  }
  for (size_t i = 0; i < steps.count; ++i) {
    const lite_step step = read_table(lite_read_step, lite_table_at(steps, i), 3);
    const Function& function = function_of(step.fn);
    const Sizes args = ints_of(step.args);
    require(args.size() == function.arity &&
            (step.dtype == LITE_FLOAT32 || is_integer(step.dtype)));
    uint32_t code = step.fn;
    bool is_loose = false;
    for (size_t k = 0; k < args.size(); ++k) {
      require(uint64_t(args[k]) < values.size());
      const size_t arg = size_t(args[k]);
      is_loose |= values[arg].is_loose;
      code |= uint32_t(arg < operand_count_ ? arg : arg - operand_count_ + kMostOperands)
              << 6 * (k + 1);
    }
    const lite_dtype from = values[size_t(args[0])].dtype;
    require(function.takes & (from == LITE_FLOAT32 ? kFloats : kIntegers));
    // What a float that does not fit an integer becomes follows the host's CPU.
    require(step.fn != LITE_FN_CAST || from != LITE_FLOAT32 || step.dtype == LITE_FLOAT32 ||
            step.dtype == LITE_BOOL);
    quantizes_ |= step.fn == LITE_FN_QUANTIZE;
    // As in floor(x / y), where the last bit decides the result.
    require(!is_loose || function.rounding != kJumps);
    steps_.push_back(code | uint32_t(from) << 24 | uint32_t(step.dtype) << 28);
    values.push_back({result_ = lite_dtype(step.dtype), is_loose || function.rounding == kLoose});
  }
}

Program Program::of_op(lite_list steps, const lite_op& op) {
  const Program program(steps, op, 0, false);
  require(steps.count && program.result_ == op.outputs[0]->dtype);
  return program;
}

Program Program::epilogue(lite_list steps, const lite_op& op, size_t first_extra) {
  require(op.outputs[0]->dtype == LITE_FLOAT32);
  return before_rounding(steps, op, first_extra);
}

Program Program::before_rounding(lite_list steps, const lite_op& op, size_t first_extra) {
  const Program program(steps, op, first_extra, true);
  require(program.result_ == LITE_FLOAT32 && !program.quantizes_);
  return program;
}

void Program::bind(Dispatch& dispatch, const Operands& operands, const Sizes& shape,
                   bool in_fours) const {
  dispatch.constants[kProgramOperands] = uint32_t(operand_count_);
  dispatch.constants[kProgramSteps] = uint32_t(steps_.size());
  std::copy(steps_.begin(), steps_.end(), &dispatch.constants[kFirstStep]);
  for (size_t operand = first_operand_; operand < operand_count_; ++operand) {
    const lite_value& x = operands[first_input_ + operand - first_operand_];
    read_broadcast(dispatch, operand, x, shape, in_fours);
  }
}

void read_broadcast(Dispatch& dispatch, size_t operand, const lite_value& x, const Sizes& shape,
                    bool in_fours) {
  Arguments::Operand& described = dispatch.arguments.operands[operand];
  const uint32_t runs = describe_broadcast(described, shape_of(x), shape);
  if (x.constant && count_of(x) == 1) {
    std::memcpy(described.scalar, x.constant, x.bytes);
    return dispatch.set_form(operand, x.dtype, Lanes::kSplat);
  }
  read(dispatch, operand, x, false);
  const uint32_t inner_divisor = described.divisors[0], inner_size = described.sizes[0];
  if (!runs || (in_fours && inner_divisor % 4 == 0)) {
    return dispatch.set_form(operand, x.dtype, Lanes::kSplat, runs);
  }
  if (!in_fours || x.dtype == LITE_INT64 || !is_vector_aligned(x) || inner_divisor != 1 ||
      inner_size % 4) {
    return dispatch.set_form(operand, x.dtype, Lanes::kSeparate, runs);
  }
  int64_t total = 1;
  for (int64_t size : shape) total *= size;
  const bool is_whole = count_of(x) == total;
  const bool is_row = runs == 1 && inner_size == shape.back();
  const Indexing indexing = is_whole ? Indexing::kByIndex
                            : is_row ? Indexing::kByColumn
                                     : Indexing::kByRuns;
  dispatch.set_form(operand, x.dtype, Lanes::kVector, runs, indexing);
}

}  // namespace lite_vulkan
