// The matrix product behind dense layers, convolutions and attention. Neither side is repacked:
// the activations are broadcast from their rows, and the weights stream from their panels.
#include "kernels/vector/finish.h"
#include "kernels/vector/functions.h"

namespace lite::LITE_ISA {
namespace {

constexpr int kMaxVectors = 4;

// As many rows as the registers hold sums for. More than 8 would run out of address registers.
constexpr int max_rows(int vectors) {
  int fitting = (kRegisters - 1 - vectors) / vectors;
  return fitting > 8 ? 8 : vectors == 4 && fitting > 6 ? 6 : fitting;
}

// A strip of columns, and the weights to fetch for the next strip while this one is worked on.
struct Strip {
  int64_t column;
  Part last;
  uintptr_t ahead, ahead_step;
};

template <int kRows, int kVectors>
LITE_INLINE void tile(const Product& p, Strip& strip, int64_t row) {
  Region<kVectors, Part> region{strip.column, row * p.c_stride + strip.column, p.c_stride, kRows,
                                strip.last};
  Vec sums[kRows][kVectors];
  start_from_bias(sums, p.finish, region);
  const int64_t depth = p.depth, b_stride = p.b_stride, panel_stride = p.panel_stride;
  const uintptr_t ahead_step = strip.ahead_step;
  uintptr_t ahead = strip.ahead;
  for (int64_t segment = 0; segment < p.segments; ++segment) {
    const float* a[kRows];
    LITE_UNROLL for (int r = 0; r < kRows; ++r) {
      a[r] = p.table ? p.table[segment * p.a_stride + row + r] : p.a + (row + r) * p.a_stride;
    }
    const float* b = p.b + strip.column / kPanel * panel_stride + segment * p.segment_stride;
    for (int64_t k = 0; k < depth; ++k, b += b_stride) {
      Vec weights[kVectors];
      LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
        weights[v] = load(b + v * kLanes / kPanel * panel_stride + v * kLanes % kPanel);
      }
      if constexpr (kRows > 2 && kRows * kVectors > 8) {
        __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 2);
        ahead += ahead_step;
      }
      LITE_UNROLL for (int r = 0; r < kRows; ++r) {
        Vec x = splat(a[r][k]);
        LITE_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = fma(x, weights[v], sums[r][v]);
      }
    }
  }
  strip.ahead = ahead;
  finish_and_store(sums, p.finish, p.c, region);
}

template <int kRows, int kVectors>
[[gnu::noinline]] void tiles(const Product& p, Strip& strip, int64_t row, int64_t count) {
  for (; count; --count, row += kRows) tile<kRows, kVectors>(p, strip, row);
}

template <int kVectors, int kRows = max_rows(kVectors)>
LITE_INLINE void tiles_of(int64_t height, const Product& p, Strip& strip, int64_t row,
                          int64_t count) {
  if (height == kRows) return tiles<kRows, kVectors>(p, strip, row, count);
  if constexpr (kRows > 1) tiles_of<kVectors, kRows - 1>(height, p, strip, row, count);
}

// The rows are spread evenly over the tiles, since a last tile of one or two rows runs slowly.
template <int kVectors>
void run_strip(const Product& p, int64_t column, int64_t columns) {
  uint32_t count = uint32_t(p.rows + max_rows(kVectors) - 1) / max_rows(kVectors);
  int64_t height = uint32_t(p.rows) / count, taller = uint32_t(p.rows) % count;
  Strip strip{column, Part(int(columns - (kVectors - 1) * kLanes)), uintptr_t(p.b), 0};
  if (p.prefetch_b) {
    constexpr int kPanels = (kVectors * kLanes + kPanel - 1) / kPanel;
    strip.ahead += (column / kPanel + kPanels) * p.panel_stride * sizeof(float);
    strip.ahead_step = smaller((kPanels * kPanel * sizeof(float) + count - 1) / count, 64);
  }
  if (taller) tiles_of<kVectors>(height + 1, p, strip, 0, taller);
  tiles_of<kVectors>(height, p, strip, taller * (height + 1), count - taller);
}

// Every strip but the last is a whole number of panels.
int strip_vectors(int64_t left, int64_t rows) {
  if (kLanes == 8 && rows > max_rows(kMaxVectors)) return left <= 3 ? int(left) : 2;
  if (kLanes == kPanel && left == kMaxVectors + 1) return kMaxVectors - 1;
  return int(smaller(left, kMaxVectors));
}

}  // namespace

void product(const Product& p) {
  constexpr decltype(&run_strip<1>) kStrips[] = {run_strip<1>, run_strip<2>, run_strip<3>,
                                                 run_strip<4>};
  for (int64_t column = 0; column < p.columns && p.rows;) {
    int vectors = strip_vectors((p.columns - column + kLanes - 1) / kLanes, p.rows);
    int64_t columns = smaller(vectors * kLanes, p.columns - column);
    kStrips[vectors - 1](p, column, columns);
    column += columns;
  }
}

double peak(int64_t rounds) {
  constexpr int kChains = kRegisters * 3 / 4;
  volatile float seed = 0.5f;
  Vec sums[kChains], factor = splat(seed), term = splat(seed);
  LITE_UNROLL for (int i = 0; i < kChains; ++i) sums[i] = splat(seed);
  for (int64_t round = 0; round < rounds; ++round) {
    LITE_UNROLL for (int i = 0; i < kChains; ++i) sums[i] = sums[i] * factor + term;
  }
  LITE_UNROLL for (int i = 0; i < kChains; ++i) seed = sum_across(sums[i])[0];
  return 2.0 * kLanes * kChains * double(rounds);
}

}  // namespace lite::LITE_ISA
