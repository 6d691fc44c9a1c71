// int8 GEMM for AVX2 that sums in shorts, wherever that is sure to be exact.
//
// vpmaddubsw gives pairs of products as shorts, and widening each takes a second multiply. Shorts
// may be added first, and may wrap, so long as the true sum fits in one. By Cauchy and Schwarz it
// does if the lengths of the inputs and of the weights that went into it multiply to under 2^15.
// So both are measured, a stretch of four runs at a time, and as many as fit are summed as one
// chain. Inputs count from a centre, such as their zero point, near which most of them lie.
#include "kernels/microkernels/quantized/short_sums.h"

#include "kernels/microkernels/quantized/byte_scaling.h"
#include "kernels/microkernels/quantized/requantize.h"
#include "kernels/microkernels/register_epilogue.h"
#include "simd/integers.h"

#ifdef LITE_ISA_avx2

namespace lite::LITE_ISA {
namespace {

using UnsignedShorts = uint16_t __attribute__((vector_size(sizeof(Vec))));

constexpr Shorts kOnes = Shorts{} + 1;
constexpr int kRuns = ShortSums::kStretch / 4, kRunBytes = 4 * kPanel, kVectors = kPanel / kLanes;
constexpr int kMaxRows = 6, kMeasuredRows = 4;

// A size is at least a quarter of a squared length, unless it saturates. Only an input's can.
constexpr uint32_t kLargestSize = 1 << 17;
constexpr uint64_t kLimit = 1 << 26;  // Of the product of two.

LITE_INLINE __m256i pair_sizes(__m256i distances) {
  const __m256i quarters = _mm256_avg_epu8(_mm256_avg_epu8(distances, __m256i{}), __m256i{});
  return _mm256_maddubs_epi16(distances, quarters);
}

LITE_INLINE uint16_t largest(__m128i sizes) {
  return uint16_t(~_mm_cvtsi128_si32(_mm_minpos_epu16(~sizes)));
}

void measure_weights(const char* panel, int64_t stretches, uint16_t* sizes) {
  for (; stretches > 0; --stretches, panel += kRuns * kRunBytes) {
    __m256i most = {};
    LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
      __m256i sums = {};
      LITE_UNROLL for (int run = 0; run < kRuns; ++run) {
        const __m256i weights = read<__m256i>(panel + run * kRunBytes + v * sizeof(Words));
        sums = _mm256_adds_epu16(sums, pair_sizes(_mm256_abs_epi8(weights)));
      }
      most = _mm256_max_epu16(most, sums);
    }
    *sizes++ =
        largest(_mm_max_epu16(_mm256_castsi256_si128(most), _mm256_extracti128_si256(most, 1)));
  }
}

// The most of any row. A vector holds two stretches, and their runs are summed for four rows at
// once. The last stretches and the last rows step back until they are so many.
[[gnu::noinline]] void measure_rows(const char* a, int64_t rows, int64_t stride,
                                    const ShortSums& job) {
  const __m256i centre = _mm256_set1_epi8(char(job.centre));
  for (int64_t next = 0; next < job.stretches; next += 2) {
    const int64_t first = smaller(next, job.stretches - 2);
    __m256i most = {};
    _Pragma("GCC unroll 1") for (int64_t row = 0; row < rows; row += kMeasuredRows) {
      const char* from =
          a + smaller(row, rows - kMeasuredRows) * stride + first * ShortSums::kStretch;
      __m256i sizes[kMeasuredRows], halves[2];
      LITE_UNROLL for (int r = 0; r < kMeasuredRows; ++r) {
        const __m256i x = read<__m256i>(from + r * stride);
        sizes[r] = pair_sizes(_mm256_subs_epu8(x, centre) | _mm256_subs_epu8(centre, x));
      }
      LITE_UNROLL for (int i = 0; i < 2; ++i) {
        halves[i] = _mm256_adds_epu16(_mm256_unpacklo_epi32(sizes[i], sizes[i + 2]),
                                      _mm256_unpackhi_epi32(sizes[i], sizes[i + 2]));
      }
      most = _mm256_max_epu16(most, _mm256_adds_epu16(_mm256_unpacklo_epi64(halves[0], halves[1]),
                                                      _mm256_unpackhi_epi64(halves[0], halves[1])));
    }
    LITE_UNROLL for (int i = 0; i < 2; ++i) {
      const uint32_t size =
          largest(i ? _mm256_extracti128_si256(most, 1) : _mm256_castsi256_si128(most));
      job.input_sizes[first + i] = size == UINT16_MAX ? kLargestSize : size;
    }
  }
}

// Shorts gain only if most stretches fit in them, which a few rows from the middle show.
bool measure_inputs(const char* a, int64_t rows, int64_t stride, const ShortSums& job) {
  if (rows < 2 * (kMaxRows - 1)) return false;
  measure_rows(a + rows / 2 * stride, kMeasuredRows, stride, job);
  uint64_t total = 0;
  _Pragma("GCC unroll 1") for (int64_t i = 0; i < job.stretches; ++i) total += job.input_sizes[i];
  if (2 * total * job.usual_weight_size > job.stretches * kLimit) return false;
  measure_rows(a, rows, stride, job);
  return true;
}

// These are assembly, or the compiler makes all the products first, and spills them.
LITE_INLINE void start_pairs(Words (&sums)[kVectors], Words inputs,
                             const Words (&weights)[kVectors]) {
  asm("vpmaddubsw %3, %2, %0\n vpmaddubsw %4, %2, %1"
      : "=&x"(sums[0]), "=x"(sums[1])
      : "x"(inputs), "x"(weights[0]), "x"(weights[1]));
}
LITE_INLINE void add_pairs_in_shorts(Words (&sums)[kVectors], Words inputs,
                                     const Words (&weights)[kVectors]) {
  Words pairs;
  asm("vpmaddubsw %4, %2, %3\n vpmaddubsw %5, %2, %2\n vpaddw %3, %0, %0\n vpaddw %2, %1, %1"
      : "+x"(sums[0]), "+x"(sums[1]), "+&x"(inputs), "=&x"(pairs)
      : "x"(weights[0]), "x"(weights[1]));
}
LITE_INLINE void add_pairs_in_words(Words (&sums)[kVectors], Words inputs,
                                    const Words (&weights)[kVectors]) {
  LITE_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] =
      add_small_quads(sums[v], inputs, weights[v]);
}

template <auto kAdd>
LITE_INLINE void add_run(Words (&sums)[kVectors], Words inputs, const char* run) {
  kAdd(sums, inputs, {read<Words>(run), read<Words>(run + sizeof(Words))});
}

// Some runs that are summed together.
struct Chain {
  UnsignedShorts centres[kVectors];  // In shorts, what a row of centres sums to.
  int64_t runs;
  bool is_in_shorts;
};
static_assert(sizeof(Chain) == ShortSums::kChainBytes);

// What all the tiles of a panel share. As they take the same chains, no branch of theirs waits for
// a vector.
struct Panel {
  Words starts[kMaxRows][kVectors];
  ByteScaling<kVectors> scaling;
  uint8_t* bytes;  // Null if the sums go to `c`.
  uint32_t* c;
  const char* b;
  const Chain* end;
  uintptr_t ahead, ahead_step;
};

// Each takes as many stretches as are sure to fit. Those that do not even alone are summed in
// words.
LITE_INLINE Chain* plan_chains(const ShortSums& job, const uint16_t* weight_sizes, int64_t runs) {
  Chain *const first = static_cast<Chain*>(job.chains), *end = first;
  auto add_in_words = [&](int64_t count) __attribute__((always_inline)) {
    if (end == first || end[-1].is_in_shorts) end->runs = 0, end++->is_in_shorts = false;
    end[-1].runs += count;
  };
  for (int64_t next = 0; next < job.stretches;) {
    const int64_t begin = next;
    for (uint64_t inputs = 0, weights = 0; next < job.stretches; ++next) {
      inputs += job.input_sizes[next], weights += weight_sizes[next];
      if (inputs * weights >= kLimit) break;
    }
    if (next == begin) {
      add_in_words(kRuns), ++next;
    } else {
      end->runs = (next - begin) * kRuns, end++->is_in_shorts = true;
    }
  }
  if (const int64_t left = runs - job.stretches * kRuns) add_in_words(left);
  return end;
}

// The chains in words have theirs taken off the starts.
LITE_INLINE void sum_centres(const ShortSums& job, Panel& panel) {
  const Words centre = splat_word(job.centre * 0x01010101);
  const char* b = panel.b;
  for (Chain* chain = static_cast<Chain*>(job.chains); chain != panel.end; ++chain) {
    const char* const end = b + chain->runs * kRunBytes;
    Words sums[kVectors] = {};
    if (chain->is_in_shorts) {
      for (; b != end; b += kRuns * kRunBytes) {
        LITE_UNROLL for (int run = 0; run < kRuns; ++run) {
          add_run<add_pairs_in_shorts>(sums, centre, b + run * kRunBytes);
        }
      }
      LITE_UNROLL for (int v = 0; v < kVectors; ++v) chain->centres[v] = UnsignedShorts(sums[v]);
    } else {
      for (; b != end; b += kRunBytes) add_run<add_pairs_in_words>(sums, centre, b);
      LITE_UNROLL for (int v = 0; v < kVectors; ++v) panel.scaling.starts[v] -= sums[v];
    }
  }
}

// Its sums are of the inputs less their centre.
template <int kRows>
class ShortTile {
 public:
  [[gnu::noinline]] static void run(const QuantizedGemm& p, Panel& panel, int64_t row,
                                    int64_t count) {
    ShortTile tile(p, panel);
    for (; count; --count, row += kRows) {
      Sums sums;
      tile.add_chains(p, panel, row, sums);
      if (panel.bytes) {
        const int64_t stride = p.output->stride;
        store_bytes(sums, panel.scaling, panel.bytes + row * stride, stride);
        continue;
      }
      const int64_t stride = p.c_stride;
      uint32_t* c = panel.c + row * stride;
      LITE_UNROLL for (int r = 0; r < kRows; ++r, advance(c, stride)) {
        LITE_UNROLL for (int v = 0; v < kVectors; ++v) write(c + v * kLanes, sums[r][v]);
      }
    }
    panel.ahead = tile.ahead_;
  }

 private:
  using Sums = Words[kRows][kVectors];

  LITE_INLINE ShortTile(const QuantizedGemm& p, const Panel& panel)
      : stride_(4 * p.runs), ahead_(panel.ahead), ahead_step_(panel.ahead_step) {}

  LITE_INLINE void add_chains(const QuantizedGemm& p, const Panel& panel, int64_t row, Sums& sums) {
    b_ = panel.b;
    LITE_UNROLL for (int i = 0; i < kThirds; ++i) a_[i] = p.a + (row + 3 * i) * stride_;
    Sums so_far;
    const Words(*before)[kVectors] = panel.starts;
    for (auto chain = static_cast<const Chain*>(p.short_sums->chains);; before = so_far) {
      asm volatile("" : "+r"(before) : : "memory");  // No register is free to keep them.
      if (chain->is_in_shorts) {
        sum_in_shorts(*chain, p.short_sums->centre, sums);
        LITE_EACH_SUM sums[r][v] += before[r][v];
      } else {
        LITE_EACH_SUM sums[r][v] = before[r][v];
        int64_t runs = chain->runs;
        do add_step<add_pairs_in_words, 0>(sums), move_on(1);
        while (--runs);
      }
      if (++chain == panel.end) return;
      LITE_EACH_SUM so_far[r][v] = sums[r][v];
    }
  }

  // As assembly, or the compiler keeps an offset for each row and run, and spills them.
  template <int kRow, int kRun>
  LITE_INLINE Words inputs() const {
    Words x;
    const char* from = a_[kRow / 3];
    if constexpr (kRow % 3 == 0)
      return splat_word(read<uint32_t>(from + 4 * kRun));
    else
      asm("vpbroadcastd %c3(%1,%2,%c4), %0"
          : "=x"(x)
          : "r"(from), "r"(stride_), "i"(4 * kRun), "i"(kRow % 3));
    return x;
  }
  template <auto kAdd, int kRun, int kRow = 0>
  LITE_INLINE void add_rows(Sums& sums, const Words (&weights)[kVectors]) const {
    kAdd(sums[kRow], inputs<kRow, kRun>(), weights);
    if constexpr (kRow + 1 < kRows) add_rows<kAdd, kRun, kRow + 1>(sums, weights);
  }
  template <auto kAdd, int kRun>
  LITE_INLINE void add_step(Sums& sums) const {
    const char* run = b_ + kRun * kRunBytes;
    add_rows<kAdd, kRun>(sums, {read<Words>(run), read<Words>(run + sizeof(Words))});
  }
  LITE_INLINE void move_on(int runs) {
    LITE_UNROLL for (const char*& rows : a_) advance(rows, 4 * runs);
    advance(b_, runs * kRunBytes);
    __builtin_prefetch(reinterpret_cast<const void*>(ahead_), 0, 2);
    ahead_ += ahead_step_ * runs;
  }

  LITE_INLINE void sum_in_shorts(const Chain& chain, bool has_centre, Sums& sums) {
    add_step<start_pairs, 0>(sums);
    for (int64_t runs = chain.runs;; add_step<add_pairs_in_shorts, 0>(sums)) {
      add_step<add_pairs_in_shorts, 1>(sums);
      add_step<add_pairs_in_shorts, 2>(sums);
      add_step<add_pairs_in_shorts, 3>(sums);
      move_on(kRuns);
      if (!(runs -= kRuns)) break;
    }
    if (has_centre) LITE_EACH_SUM sums[r][v] = Words(UnsignedShorts(sums[r][v]) - chain.centres[v]);
    Words ones;
    asm volatile("vmovdqa %1, %0" : "=x"(ones) : "m"(kOnes));  // No register is free to keep it.
    LITE_EACH_SUM sums[r][v] = add_pairs(Words{}, sums[r][v], ones);
  }

  static constexpr int kThirds = (kRows + 2) / 3;
  const int64_t stride_;
  const char *a_[kThirds], *b_;  // Every third row, from which an address can reach the others.
  uintptr_t ahead_;
  const uintptr_t ahead_step_;
};

// Tiles have one of two heights. If no mix of them fits, the last steps back over some rows.
void multiply_in_shorts(const QuantizedGemm& p) {
  constexpr int kLower = kMaxRows - 1;
  const ShortSums& job = *p.short_sums;
  const int64_t panel_bytes = p.runs * kRunBytes, tiles = (p.rows + kLower) / kMaxRows;
  const int64_t taller = p.rows - tiles * kLower;
  Panel panel;
  panel.ahead_step = p.prefetch_b * smaller((kRunBytes + tiles - 1) / tiles, kRunBytes / kRuns);
  for (int64_t column = 0; column < p.columns; column += kPanel) {
    panel.b = p.b + column / kPanel * panel_bytes, panel.c = p.output ? p.c : p.c + column;
    panel.ahead = uintptr_t(panel.b) + p.prefetch_b * panel_bytes;
    panel.bytes = plan_bytes(p, column, panel.scaling);
    panel.end = plan_chains(job, job.weight_sizes + column / kPanel * job.stretches, p.runs);
    if (job.centre) sum_centres(job, panel);
    LITE_UNROLL for (auto& row : panel.starts) {
      LITE_UNROLL for (int v = 0; v < kVectors; ++v) row[v] = panel.scaling.starts[v];
    }
    if (taller >= 0) {
      ShortTile<kMaxRows>::run(p, panel, 0, taller);
      ShortTile<kLower>::run(p, panel, taller * kMaxRows, tiles - taller);
    } else {
      ShortTile<kLower>::run(p, panel, 0, tiles - 1);
      ShortTile<kLower>::run(p, panel, p.rows - kLower, 1);
    }
    if (p.output && !panel.bytes) {
      requantize_columns(*p.output, {p.c, p.c_stride, 0, p.rows, column},
                         smaller(p.columns - column, kPanel));
    }
  }
}

}  // namespace

const ShortSumConfig kShortSums{measure_weights, measure_inputs, multiply_in_shorts};

}  // namespace lite::LITE_ISA

#endif
