// Scalar element-wise steps. Casts and selections run on their own types. The rest widen to 64 bits
// and are cast back, so each function is written once.
#include "kernels/elementwise/typed_steps.h"

#include <cmath>

#include "kernels/elementwise/float16.h"
#include "kernels/host_kernel.h"

namespace lite {
namespace {

constexpr int64_t kChunk = 256;

template <class T>
const T* row_of(const StridedView& view, int64_t row) {
  return static_cast<const T*>(view.data) + row * view.row_stride;
}

// Such casts are kept from being vectorized, which makes their code several times as long.
template <class T, class Other>
constexpr bool kIsRare =
    std::is_same_v<T, uint64_t> || (std::is_same_v<T, double> && !std::is_same_v<Other, float>) ||
    sizeof(T) == 8 * sizeof(Other);

// Apart, so that all the casts to one type share its vector loop.
template <class T>
[[gnu::noinline]] void repeat(T x, int64_t count, T* out) {
  std::fill_n(out, count, x);
}

template <class From, class To, bool kTruth>
void cast_tile(const Tile& tile) {
  auto convert = [](From x) {
    if constexpr (kTruth) return To(x != 0);
    if constexpr (std::is_floating_point_v<From> && sizeof(To) == 1) return To(int32_t(x));
    return To(x);
  };
  const int64_t columns = tile.columns;
  for (int64_t row = 0; row < tile.rows; ++row) {
    const From* in = row_of<From>(tile.in[0], row);
    To* out = static_cast<To*>(tile.out) + row * tile.out_stride;
    if (tile.in[0].step) {
      for (int64_t i = 0; i < columns; ++i) {
        out[i] = convert(in[i]);
        if constexpr (kIsRare<From, To> || kIsRare<To, From>) asm volatile("");
      }
    } else {
      repeat(convert(*in), columns, out);
    }
  }
}

template <class Stored, class Wide>
void cast_storage(bool widens, const Tile& tile) {
  widens ? cast_tile<Stored, Wide, false>(tile) : cast_tile<Wide, Stored, false>(tile);
}

void cast(DType from, DType to, const Tile& tile) {
  const bool widens = widened(from) != from;
  // clang-format off
  switch (widens ? from : to) {
    case DType::kFloat16: return cast_storage<Float16, float>(widens, tile);
    case DType::kInt16: return cast_storage<int16_t, int32_t>(widens, tile);
    case DType::kUint16: return cast_storage<uint16_t, int32_t>(widens, tile);
    case DType::kUint32: return cast_storage<uint32_t, int64_t>(widens, tile);
    default: break;
  }
  // clang-format on
  if (from == DType::kBool) {
    return with_type(to, [&](auto b) { cast_tile<uint8_t, decltype(b), true>(tile); });
  }
  with_type(from, [&](auto a) {
    if (to == DType::kBool) return cast_tile<decltype(a), uint8_t, true>(tile);
    with_type(to, [&](auto b) { cast_tile<decltype(a), decltype(b), false>(tile); });
  });
}

template <class T>
void select(const Tile& tile) {
  const int64_t columns = tile.columns;
  const int64_t steps[] = {tile.in[0].step, tile.in[1].step, tile.in[2].step};
  for (int64_t row = 0; row < tile.rows; ++row) {
    const uint8_t* flags = row_of<uint8_t>(tile.in[0], row);
    const T *a = row_of<T>(tile.in[1], row), *b = row_of<T>(tile.in[2], row);
    T* out = static_cast<T*>(tile.out) + row * tile.out_stride;
    for (int64_t i = 0; i < columns; ++i) {
      T if_true = a[i * steps[1]], if_false = b[i * steps[2]];
      out[i] = flags[i * steps[0]] ? if_true : if_false;
    }
  }
}

// This is how int8 values become uint8 and back, at the ends of a quantized model.
void flip_bits(const Tile& tile) {
  const int64_t columns = tile.columns;
  for (int64_t row = 0; row < tile.rows; ++row) {
    const uint8_t *in = row_of<uint8_t>(tile.in[0], row), bits = *row_of<uint8_t>(tile.in[1], row);
    uint8_t* out = static_cast<uint8_t*>(tile.out) + row * tile.out_stride;
    for (int64_t i = 0; i < columns; ++i) out[i] = in[i] ^ bits;
  }
}

template <class T>
struct Chunk {
  T in[3][kChunk];
  int64_t count;

  // The result replaces the first argument.
  template <class Function>
  bool map(const Function& function) {
    for (int64_t i = 0; i < count; ++i) in[0][i] = T(function(in[0][i], in[1][i], in[2][i]));
    return true;
  }
};

#define LITE_MAP(expression) \
  chunk.map(                 \
      [](T a, [[maybe_unused]] const T& b, [[maybe_unused]] const T& c) { return expression; })

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

// A remainder that takes the divisor's sign.
template <class T>
T floored(T remainder, T divisor) {
  return remainder != 0 && (remainder > 0) != (divisor > 0) ? remainder + divisor : remainder;
}

template <class T>
bool is_negative(T x) {
  return std::is_signed_v<T> && int64_t(x) < 0;
}

// Dividing the lowest integer by this one would trap.
template <class T>
bool is_minus_one(T x) {
  return std::is_signed_v<T> && int64_t(x) == -1;
}

template <class T>
T integer_power(T base, T exponent) {
  if (is_negative(exponent)) return base == 1 || is_minus_one(base) ? (exponent & 1 ? base : 1) : 0;
  uint64_t result = 1, factor = base;
  for (; exponent; exponent >>= 1, factor *= factor) result *= exponent & 1 ? factor : 1;
  return T(result);
}

bool map_function(double (*function)(double), Chunk<double>& chunk) {
  for (int64_t i = 0; i < chunk.count; ++i) chunk.in[0][i] = function(chunk.in[0][i]);
  return true;
}

// clang-format off
bool apply_arithmetic(Fn fn, Chunk<double>& chunk) {
  using T = double;
  switch (fn) {
    case Fn::kNeg: return LITE_MAP(-a);
    case Fn::kAbs: return LITE_MAP(std::abs(a));
    case Fn::kFloor: return LITE_MAP(std::floor(a));
    case Fn::kCeil: return LITE_MAP(std::ceil(a));
    case Fn::kRound: return LITE_MAP(std::nearbyint(a));
    case Fn::kSqrt: return LITE_MAP(std::sqrt(a));
    case Fn::kExp: return map_function(std::exp, chunk);
    case Fn::kLog: return map_function(std::log, chunk);
    case Fn::kSin: return map_function(std::sin, chunk);
    case Fn::kCos: return map_function(std::cos, chunk);
    case Fn::kTan: return map_function(std::tan, chunk);
    case Fn::kAsin: return map_function(std::asin, chunk);
    case Fn::kAcos: return map_function(std::acos, chunk);
    case Fn::kAtan: return map_function(std::atan, chunk);
    case Fn::kSinh: return map_function(std::sinh, chunk);
    case Fn::kCosh: return map_function(std::cosh, chunk);
    case Fn::kAsinh: return map_function(std::asinh, chunk);
    case Fn::kAcosh: return map_function(std::acosh, chunk);
    case Fn::kAtanh: return map_function(std::atanh, chunk);
    case Fn::kLog1P: return map_function(std::log1p, chunk);
    case Fn::kExpm1: return map_function(std::expm1, chunk);
    case Fn::kTanh: return map_function(std::tanh, chunk);
    case Fn::kErf: return map_function(std::erf, chunk);
    case Fn::kSigmoid: return LITE_MAP(sigmoid(a));
    case Fn::kSoftplus: return LITE_MAP(std::max(a, 0.0) + std::log1p(std::exp(-std::abs(a))));
    case Fn::kSilu: return LITE_MAP(a * sigmoid(a));
    case Fn::kHardSwish: return LITE_MAP(a * std::clamp(a / 6 + 0.5, 0.0, 1.0));
    case Fn::kGelu: return LITE_MAP(0.5 * a * std::erfc(-a * M_SQRT1_2));
    case Fn::kGeluTanh: return LITE_MAP(a * sigmoid(M_SQRT2 * M_2_SQRTPI * (a + 0.044715 * a * a * a)));
    case Fn::kAdd: return LITE_MAP(a + b);
    case Fn::kSub: return LITE_MAP(a - b);
    case Fn::kMul: return LITE_MAP(a * b);
    case Fn::kDiv: return LITE_MAP(a / b);
    case Fn::kMod: return LITE_MAP(floored(std::fmod(a, b), b));
    case Fn::kFmod: return LITE_MAP(std::fmod(a, b));
    case Fn::kPow: return LITE_MAP(std::pow(a, b));
    case Fn::kPrelu: return LITE_MAP(a < 0 ? a * b : a);
    default: return true;
  }
}

// Sums and products wrap round.
template <class T>
bool apply_arithmetic(Fn fn, Chunk<T>& chunk) {
  bool divides = fn == Fn::kDiv || fn == Fn::kMod || fn == Fn::kFmod;
  if (divides && std::count(chunk.in[1], chunk.in[1] + chunk.count, T(0))) return false;
  switch (fn) {
    case Fn::kNeg: return LITE_MAP(-uint64_t(a));
    case Fn::kAbs: return LITE_MAP(is_negative(a) ? -uint64_t(a) : uint64_t(a));
    case Fn::kNot: return LITE_MAP(!a);
    case Fn::kAdd: return LITE_MAP(uint64_t(a) + uint64_t(b));
    case Fn::kSub: return LITE_MAP(uint64_t(a) - uint64_t(b));
    case Fn::kMul: return LITE_MAP(uint64_t(a) * uint64_t(b));
    case Fn::kDiv: return LITE_MAP(is_minus_one(b) ? T(-uint64_t(a)) : a / b);
    case Fn::kMod: return LITE_MAP(is_minus_one(b) ? 0 : floored(a % b, b));
    case Fn::kFmod: return LITE_MAP(is_minus_one(b) ? 0 : a % b);
    case Fn::kPow: return LITE_MAP(integer_power(a, b));
    case Fn::kAnd: case Fn::kBitAnd: return LITE_MAP(a & b);
    case Fn::kOr: case Fn::kBitOr: return LITE_MAP(a | b);
    case Fn::kBitXor: return LITE_MAP(a ^ b);
    case Fn::kShiftLeft: return LITE_MAP(uint64_t(b) < 64 ? uint64_t(a) << b : 0);
    case Fn::kShiftRight: return LITE_MAP(uint64_t(b) < 64 ? a >> b : a >> 63 >> 1);
    default: return true;
  }
}

template <class T>
bool apply(Fn fn, Chunk<T>& chunk) {
  switch (fn) {
    case Fn::kSign: return LITE_MAP(a > 0 ? T(1) : a == 0 ? T(0) : a != a ? a : T(-1));
    case Fn::kMin: return LITE_MAP(b < a || b != b ? b : a);
    case Fn::kMax: return LITE_MAP(b > a || b != b ? b : a);
    case Fn::kEqual: return LITE_MAP(a == b);
    case Fn::kLess: return LITE_MAP(a < b);
    case Fn::kLessEqual: return LITE_MAP(a <= b);
    case Fn::kClip: return LITE_MAP(std::min(std::max(a, b), c));
    default: return apply_arithmetic(fn, chunk);
  }
}
// clang-format on

template <class T>
bool run_widened(Fn fn, DType dtype, DType wide, DType result, const Tile& tile) {
  Chunk<T> chunk;
  const int64_t width = std::min(tile.columns, kChunk), height = kChunk / width;
  for (int64_t row = 0; row < tile.rows; row += height) {
    for (int64_t column = 0; column < tile.columns; column += width) {
      int64_t rows = std::min(height, tile.rows - row);
      int64_t columns = std::min(width, tile.columns - column);
      chunk.count = rows * columns;
      for (int i = 0; i < arity(fn); ++i) {
        StridedView view = tile.in[i];
        int64_t offset = row * view.row_stride + column * view.step;
        view.data = static_cast<const char*>(view.data) + offset * item_size(dtype);
        cast(dtype, wide, {rows, columns, {view}, chunk.in[i], columns});
      }
      if (!apply(fn, chunk)) return false;
      char* out =
          static_cast<char*>(tile.out) + (row * tile.out_stride + column) * item_size(result);
      cast(wide, result, {rows, columns, {{chunk.in[0], columns, 1}}, out, tile.out_stride});
    }
  }
  return true;
}

}  // namespace

bool run_typed_step(Fn fn, DType dtype, DType result, const Tile& tile) {
  if (fn == Fn::kCast) {
    cast(dtype, result, tile);
  } else if (fn == Fn::kWhere) {
    with_size(item_size(dtype), [&](auto item) { select<decltype(item)>(tile); });
  } else if (fn == Fn::kBitXor && dtype == DType::kUint8 && tile.in[0].step && !tile.in[1].step) {
    flip_bits(tile);
  } else if (dtype == DType::kFloat32 || dtype == DType::kFloat64) {
    return run_widened<double>(fn, dtype, DType::kFloat64, result, tile);
  } else if (dtype == DType::kUint64) {
    return run_widened<uint64_t>(fn, dtype, dtype, result, tile);
  } else {
    return run_widened<int64_t>(fn, dtype, DType::kInt64, result, tile);
  }
  return true;
}

}  // namespace lite
