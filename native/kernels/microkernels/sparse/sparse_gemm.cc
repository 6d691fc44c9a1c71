// A GEMM that skips the weights that are zero. Its vectors run along the rows, so a tile of those
// is transposed into the cache, and its sums are transposed back on their way to the epilogue.
// Sizes are 32-bit, which WebAssembly need not narrow.
#include "kernels/microkernels/functions.h"
#include "kernels/microkernels/register_epilogue.h"
#include "kernels/microkernels/sparse/api.h"

namespace lite::LITE_ISA {
namespace {

#ifdef LITE_ISA_IS_SPARE
constexpr int kMaxVectors = 1;
constexpr bool kHasShortcuts = false;
#else
// For whole squares. AVX-512's masks are free, and its squares too large for branches to count.
constexpr bool kHasShortcuts = kLanes < 16;
// A pair's sums fill most of 16 registers, and a block of the tile fits the L1 cache.
constexpr int kMaxVectors = kLanes == 16 ? 4 : 6;
#endif

template <int kHalf>
struct Zipped {
  static constexpr int of(int lane) { return lane % 2 * kLanes + (kHalf * kLanes + lane) / 2; }
};

// With four lanes, each of these shuffles is one instruction on any CPU.
LITE_INLINE void turn(Vec (&square)[kLanes]) {
  if constexpr (kLanes == 4) {
    LITE_UNROLL for (int round = 0; round < 2; ++round) {
      const Vec a = square[0], b = square[1], c = square[2], d = square[3];
      square[0] = shuffle<Zipped<0>>(a, c), square[1] = shuffle<Zipped<1>>(a, c);
      square[2] = shuffle<Zipped<0>>(b, d), square[3] = shuffle<Zipped<1>>(b, d);
    }
  } else {
    transpose(square);
  }
}

// Adds one block's products to a strip's sums. The first starts from the bias.
template <int kVectors>
[[gnu::noinline]] void add_block(const SparseGemm& p, const SparsePair* pair, const float* a,
                                 const float* bias, int bias_step) {
  constexpr int kWidth = kVectors * kLanes, kRows = 2;
  const int last = p.columns - 1;
  for (const SparsePair* end = pair + last / 2 + 1; pair != end; ++pair) {
    Vec sums[kRows][kVectors];
    float* held[kRows];
    LITE_UNROLL for (int r = 0; r < kRows; ++r) {
      held[r] = p.sums + pair->channels[r] % kSparseStrip * kWidth;
    }
    if (bias) {
      LITE_UNROLL for (int r = 0; r < kRows; ++r) {
        const int channel = pair->channels[r] < last ? pair->channels[r] : last;
        const Vec start = splat(bias[channel * bias_step]);
        LITE_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = start;
      }
    } else {
      LITE_EACH_SUM sums[r][v] = load(held[r] + v * kLanes);
    }
    if (has_steps_within(*pair, p.steps)) {
      const uint8_t *places = p.places + kRows * pair->first_step,
                    *stop = places + kRows * pair->steps;
      const float* values = p.values + kRows * pair->first_step;
      _Pragma("GCC unroll 1") do {
        LITE_UNROLL for (int r = 0; r < kRows; ++r) {
          const float* x = a;
          advance(x, places[r] * kWidth);
          const Vec weight = splat(values[r]);
          LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
            sums[r][v] = fma(load(x + v * kLanes), weight, sums[r][v]);
          }
        }
        advance(places, kRows), advance(values, kRows);
      }
      while (places != stop);
    }
    LITE_EACH_SUM store(held[r] + v * kLanes, sums[r][v]);
  }
}

template <int kVectors = kMaxVectors>
LITE_INLINE auto adder_for(int vectors) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return adder_for<kVectors - 1>(vectors);
  }
  return add_block<kVectors>;
}

LITE_INLINE void read_turned(const float* from, int stride, Vec (&square)[kLanes]) {
  LITE_UNROLL for (int i = 0; i < kLanes; ++i, advance(from, stride)) square[i] = load(from);
  turn(square);
}

[[gnu::noinline]] void store_sums(const SparseGemm& p, int width) {
  const ClampOnly clamping(p.epilogue);
  const bool only_clamps = kHasShortcuts && clamping.suffices;
  const int columns = p.columns, stride = p.c_stride;
  for (int row = 0; row < p.rows; row += kLanes) {
    const int rows = p.rows - row < kLanes ? p.rows - row : kLanes;
    const float* sums = p.sums + row;
    float* const c = p.c + row * stride;
    int column = 0;
    for (; only_clamps && rows == kLanes && column + kLanes <= columns; column += kLanes) {
      Vec square[kLanes];
      read_turned(sums + column * width, width, square);
      float* to = c + column;
      LITE_UNROLL for (int i = 0; i < kLanes; ++i, advance(to, stride)) {
        store(to, clamp(square[i], clamping.low, clamping.high));
      }
    }
    for (; column < columns; column += kLanes) {
      Vec square[kLanes], tile[kLanes][1];
      read_turned(sums + column * width, width, square);
      LITE_UNROLL for (int i = 0; i < kLanes; ++i) tile[i][0] = square[i];
      const Part lanes(columns - column < kLanes ? columns - column : kLanes);
      store_with_epilogue(tile, p.epilogue, p.c,
                          Region<1, Part>{column, row * stride + column, stride, rows, lanes});
    }
  }
}

}  // namespace

SparseTile sparse_tile() { return {kLanes, kMaxVectors}; }

bool transpose_tile(const float* in, int rows, int depth, float* out) {
  const int width = (rows + kLanes - 1) / kLanes * kLanes;
  Vec total{};
  for (int row = 0; row < rows; row += kLanes) {
    const float* from[kLanes];
    LITE_UNROLL for (int i = 0; i < kLanes; ++i) from[i] =
        in + (row + i < rows ? row + i : row) * depth;
    float* to = out + row;
    auto turn_square = [&](int k, auto lanes) __attribute__((always_inline)) {
      Vec square[kLanes], sum;
      LITE_UNROLL for (int i = 0; i < kLanes; ++i) {
        square[i] = load(from[i] + k, lanes);
        sum = i ? sum + square[i] : square[i];
      }
      total += sum;
      turn(square);
      LITE_UNROLL for (int i = 0; i < kLanes; ++i, advance(to, width)) store(to, square[i]);
    };
    int k = 0;
    for (; kHasShortcuts && k + kLanes <= depth; k += kLanes) turn_square(k, Whole{});
    for (; k < depth; k += kLanes) turn_square(k, Part(depth - k < kLanes ? depth - k : kLanes));
  }
  return !any(total - total != 0);
}

void sparse_gemm(const SparseGemm& p) {
  static constexpr float kNoBias = 0;
  const int vectors = (p.rows + kLanes - 1) / kLanes, width = vectors * kLanes;
  const Channelwise bias = p.epilogue.bias.data ? p.epilogue.bias : Channelwise{&kNoBias, 0};
  for (int block = 0; block < p.blocks; ++block) {
    adder_for(vectors)(p, p.pairs + block * p.pair_stride, p.a + block * kSparseBlock * width,
                       block ? nullptr : bias.data, int(bias.step));
  }
  store_sums(p, width);
}

}  // namespace lite::LITE_ISA
