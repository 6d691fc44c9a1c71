// GEMM on weights in blocks. A block's products are summed as integers, and then scaled.
//
// One row reads the packed weights as they stream in. For more, a strip of columns is first
// unpacked to bytes, so that one tile serves every format.
#include "kernels/microkernels/blocks/panel_reader.h"
#include "kernels/microkernels/blocks/quantize.h"
#include "kernels/microkernels/functions.h"
#include "kernels/microkernels/register_epilogue.h"
#include "simd/wasm_products.h"

namespace lite::LITE_ISA {
namespace {

constexpr int kStripVectors = kLanes == 16 ? 2 : kPanelVectors, kStrip = kStripVectors * kLanes;
constexpr int kTileRows = kLanes == 16 ? 6 : kLanes == 8 ? 3 : kRegisters == 32 ? 4 : 2;
static_assert(kStrip <= kBlockStrip && kBlockTileRows % kTileRows == 0);
// The smallest block, which is four runs.
constexpr int kHalfSpan = kSpan / 2;

// Writes a tile's sums, which are `vectors` to a row, through the epilogue.
[[gnu::noinline]] void finish(const BlockGemm& p, const Vec* tile, int vectors, int64_t row,
                              int rows, int64_t column) {
  for (int v = 0; v < vectors && column < p.columns; ++v, column += kLanes) {
    const Part lanes(int(smaller(kLanes, p.columns - column)));
    const Region<1, Part> region{column, row * p.c_stride + column, p.c_stride, rows, lanes};
    Vec sums[kTileRows][1];
    start_from_bias(sums, p.epilogue, region);
    LITE_UNROLL for (int r = 0; r < kTileRows; ++r) {
      if (r < rows) sums[r][0] += tile[r * vectors + v];
    }
    store_with_epilogue(sums, p.epilogue, p.c, region);
  }
}

template <int kRun>
struct Run {
  static constexpr int kIndex = kRun;
};

// Adds the products of 16 inputs of each row, with the weights that `codes(run, vector)` gives.
template <class Method, int kRows, int kVectors, class Codes>
LITE_INLINE void add_half_span(Words (&sums)[kRows][kVectors], const char* a, int64_t stride,
                               const Codes& codes) {
  typename Method::Inputs inputs[kRows];
  LITE_UNROLL for (int r = 0; r < kRows; ++r) inputs[r] = Method::load_inputs(a + r * stride);
  Words partial[kRows][kVectors];
  auto add = [&](auto run) __attribute__((always_inline)) {
    constexpr int kRun = decltype(run)::kIndex, kChain = Method::kChain;
    Words weights[kVectors];
    LITE_UNROLL for (int v = 0; v < kVectors; ++v) weights[v] = codes(kRun, v);
    LITE_EACH_SUM {
      if constexpr (kChain == 0) {
        sums[r][v] = Method::template add<kRun>(sums[r][v], weights[v], inputs[r]);
      } else {
        Words& own = partial[r][v];
        own = Method::template add<kRun>(kRun % kChain ? own : Words{}, weights[v], inputs[r]);
        const bool is_full = (kRun + 1) % kChain == 0;
        if (is_full) sums[r][v] = Method::total(sums[r][v], own);
        // Else the compiler regroups the sums, and runs out of registers.
        keep_in_register(reinterpret_cast<Vec&>(is_full ? sums[r][v] : own));
      }
    }
  };
  add(Run<0>{}), add(Run<1>{}), add(Run<2>{}), add(Run<3>{});
}

template <class Method, int kBits>
[[gnu::noinline]] void packed_row(const BlockGemm& p, int64_t row, int64_t column,
                                  const char* panel) {
  const BlockLayout& layout = p.layout;
  const bool is_halved = layout.block != kSpan, has_minimums = layout.has_minimums;
  const uint32_t whole_span = is_halved ? 0 : ~0u;
  const int64_t span_numbers = is_halved ? 8 : 4;
  const char *a = p.a.data + row * p.a.stride, *numbers = a;
  const int64_t scales = p.a.scales, starts = p.a.starts, totals = p.a.totals;
  PanelReader reader(layout, panel);
  Vec results[kPanelVectors] = {};
  for (int64_t span = 0, spans = layout.spans; span < spans; ++span) {
    reader.enter(span, kBits);
    reader.prefetch<kBits>();
    // Each half has sums of its own, since one chain of eight runs would wait on itself.
    Words halves[2][1][kPanelVectors] = {}, sums[kPanelVectors];
    LITE_UNROLL for (int half = 0; half < 2; ++half, a += kHalfSpan) {
      add_half_span<Method>(halves[half], a, 0, [&](int run, int v) __attribute__((always_inline)) {
        return reader.codes<kBits, Method::kSigned>(4 * half + run, v);
      });
    }
    LITE_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      sums[v] = halves[0][0][v] + (halves[1][0][v] & whole_span);
    }
    for (const char* end = numbers + span_numbers;;) {
      Vec factors[kPanelVectors];
      reader.scales(factors);
      LITE_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        const Words sum = sums[v] + read<uint32_t>(numbers + starts);
        results[v] = fma(to_floats(sum), factors[v] * read<float>(numbers + scales), results[v]);
      }
      if (__builtin_expect(has_minimums, false)) {
        const Vec total = splat(read<float>(numbers + totals));
        reader.minimums(factors);
        LITE_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
          results[v] = fma(factors[v], total, results[v]);
        }
      }
      advance(numbers, 4);
      if (__builtin_expect(numbers == end, true)) break;
      reader.next_block();
      LITE_UNROLL for (int v = 0; v < kPanelVectors; ++v) sums[v] = halves[1][0][v];
    }
  }
  Vec tile[kPanelVectors];
  LITE_UNROLL for (int v = 0; v < kPanelVectors; ++v) tile[v] = results[v];
  finish(p, tile, kPanelVectors, row, 1, column);
}

template <class Method, int kBits>
void packed_rows(const BlockGemm& p) {
  const char* panel = p.b;
  for (int64_t column = 0; column < p.columns; column += kPanel, panel += p.layout.panel_bytes) {
    for (int64_t row = 0; row < p.rows; ++row) packed_row<Method, kBits>(p, row, column, panel);
  }
}

// Each block becomes rows of `kStripVectors`: one for each run, then the scales and the minimums.
template <int kBits, bool kSigned>
[[gnu::noinline]] void unpack_codes(const BlockLayout& layout, const char* panel, Words* out) {
  const int64_t spans = layout.spans, gap = layout.block != kSpan ? 2 * kStripVectors : 0;
  PanelReader reader(layout, panel);
  for (int64_t span = 0; span < spans; ++span, out += 10 * kStripVectors + gap) {
    reader.enter(span, kBits);
    reader.prefetch<kBits>();
    _Pragma("GCC unroll 1") for (int v = 0; v < kPanelVectors; ++v) {
      LITE_UNROLL for (int run = 0; run < 8; ++run) {
        out[run * kStripVectors + run / 4 * gap + v] = reader.codes<kBits, kSigned>(run, v);
      }
    }
  }
}

[[gnu::noinline]] void unpack_scales(const BlockLayout& layout, const char* panel, Vec* out) {
  const int64_t spans = layout.spans;
  const int bits = layout.bits, block = layout.block, has_minimums = layout.has_minimums;
  PanelReader reader(layout, panel);
  for (int64_t span = 0; span < spans; ++span) {
    reader.enter(span, bits);
    for (int at = 0; at < kSpan; at += block, reader.next_block(), out += 2 * kStripVectors) {
      out += block / 4 * kStripVectors;
      reader.scales(out);
      if (has_minimums) reader.minimums(out + kStripVectors);
    }
  }
}

template <class Method, int kRows>
[[gnu::noinline]] void tile(const BlockGemm& p, int64_t row, int64_t column) {
  constexpr int kVectors = kStripVectors;
  const int64_t stride = p.a.stride, block = p.layout.block;
  const bool has_minimums = p.layout.has_minimums;
  const char *a = p.a.data + row * stride, *scales = a + p.a.scales;
  const int64_t starts = p.a.starts - p.a.scales, totals = p.a.totals - p.a.scales;
  const Words* b = reinterpret_cast<const Words*>(p.unpacked);
  Vec results[kRows][kVectors];
  LITE_EACH_SUM results[r][v] = Vec{};
  for (const char* end = scales + 4 * p.layout.blocks; scales != end; advance(scales, 4)) {
    Words sums[kRows][kVectors];
    LITE_EACH_SUM sums[r][v] = splat_word(read<uint32_t>(scales + starts + r * stride));
    const char* block_end = a + block;
    do {
      add_half_span<Method>(sums, a, stride, [&](int run, int v) { return b[run * kVectors + v]; });
      advance(a, kHalfSpan), b += 4 * kVectors;
    } while (a != block_end);
    LITE_EACH_SUM {
      const Vec scale = Vec(b[v]) * read<float>(scales + r * stride);
      add_product(results[r][v], to_floats(sums[r][v]), scale);
    }
    if (has_minimums) {
      LITE_EACH_SUM {
        const Vec total = splat(read<float>(scales + totals + r * stride));
        add_product(results[r][v], Vec(b[kVectors + v]), total);
      }
    }
    b += 2 * kVectors;
  }
  Vec whole[kRows * kVectors];
  LITE_EACH_SUM whole[r * kVectors + v] = results[r][v];
  finish(p, whole, kVectors, row, int(smaller(kRows, p.rows - row)), column);
}

using Unpack = void(const BlockLayout&, const char* panel, Words* out);
using TileOf = void(const BlockGemm&, int64_t row, int64_t column);

[[gnu::noinline]] void strips(const BlockGemm& p, Unpack* unpack, TileOf* tile, int height) {
  for (int64_t column = 0; column < p.columns; column += kStrip) {
    for (int part = 0; part < kStrip / kPanel; ++part) {
      // Past the last panel, that one is read again.
      const int64_t panel = smaller(column / kPanel + part, (p.columns - 1) / kPanel);
      Words* out = reinterpret_cast<Words*>(p.unpacked) + part * kPanelVectors;
      unpack(p.layout, p.b + panel * p.layout.panel_bytes, out);
      unpack_scales(p.layout, p.b + panel * p.layout.panel_bytes, reinterpret_cast<Vec*>(out));
    }
    for (int64_t row = 0; row < p.rows; row += height) tile(p, row, column);
  }
}

template <class Method, int kBits, int kRows>
void unpacked_rows(const BlockGemm& p) {
  constexpr bool kSigned = kBits == 8 && Method::kSigned;
  strips(p, unpack_codes<kBits, kSigned>, tile<Method, kRows>, kRows);
}

template <class Method, int kBits>
LITE_INLINE BlockConfig config_with() {
  return {quantize_blocks, packed_rows<Method, kBits>, unpacked_rows<Method, kBits, kTileRows>,
          kBits == 8 && Method::kSigned ? 128 : 0};
}

template <int kBits>
LITE_INLINE BlockConfig config_for([[maybe_unused]] bool has_dot_products) {
#ifdef LITE_DOT_PRODUCTS
  if (has_dot_products) return config_with<QuadProducts, kBits>();
#endif
#ifdef LITE_ISA_relaxed
  if constexpr (kBits < 8) {
    return relaxed_dots() == RelaxedDots::kUnsignedPairs
               ? config_with<RelaxedShortProducts<kBits == 6 ? 2 : 4>, kBits>()
               : config_with<RelaxedQuadProducts, kBits>();
  }
#endif
#ifdef LITE_WIDE_PAIRS
  if constexpr (kBits == 8) {
    return config_with<SignedProducts, kBits>();
  } else {
    return config_with<ShortProducts<kBits == 6 ? 2 : 4>, kBits>();
  }
#else
  // Widening takes far longer than unpacking, so one row does without code of its own.
  constexpr int kRows = kIsSmallBuild ? 1 : 2;
  return {quantize_blocks, unpacked_rows<WidenedProducts, kBits, 1>,
          unpacked_rows<WidenedProducts, kBits, kRows>, 0};
#endif
}

}  // namespace

BlockConfig block_config(int bits, bool has_dot_products) {
  // clang-format off
  switch (bits) {
    case 2: return config_for<2>(has_dot_products);
    case 3: return config_for<3>(has_dot_products);
    case 4: return config_for<4>(has_dot_products);
    case 5: return config_for<5>(has_dot_products);
    case 6: return config_for<6>(has_dot_products);
    default: return config_for<8>(has_dot_products);
  }
  // clang-format on
}

}  // namespace lite::LITE_ISA
