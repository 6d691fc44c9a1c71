// int8 GEMM for AVX2 that sums in shorts, wherever that is sure to be exact.
//
// vpmaddubsw gives pairs of products as shorts, and widening each takes a second multiply. Shorts
// may be added first, and may wrap, so long as the true sum fits in one. By Cauchy and Schwarz it
// does if the lengths of the inputs and of the weights that went into it multiply to under 2^15.
// So both are measured, a stretch of four runs at a time, and up to eight are summed as one chain.
// Inputs count from a centre, such as their zero point, near which most of them lie.
#include "kernels/microkernels/quantized/short_sums.h"

#include "kernels/microkernels/register_epilogue.h"
#include "simd/integers.h"

#ifdef LITE_ISA_avx2

namespace lite::LITE_ISA {
namespace {

using UnsignedShorts = uint16_t __attribute__((vector_size(sizeof(Vec))));

constexpr Shorts kOnes = Shorts{} + 1;
constexpr int kRuns = ShortSums::kStretch / 4, kRunBytes = 4 * kPanel, kVectors = kPanel / kLanes;

// A size is at least a quarter of a squared length, unless it saturates.
LITE_INLINE __m256i pair_sizes(__m256i distances) {
  const __m256i quarters = _mm256_avg_epu8(_mm256_avg_epu8(distances, __m256i{}), __m256i{});
  return _mm256_maddubs_epi16(distances, quarters);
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
    const __m128i half =
        _mm_max_epu16(_mm256_castsi256_si128(most), _mm256_extracti128_si256(most, 1));
    *sizes++ = uint16_t(~_mm_cvtsi128_si32(_mm_minpos_epu16(~half)));
  }
}

// A vector holds two stretches. The last one steps back if their count is odd.
void measure_tile(const char* a, int64_t rows, int64_t stride, const ShortSums& job,
                  uint16_t* sizes) {
  const __m256i centre = _mm256_set1_epi8(char(job.centre));
  write(sizes + job.stride - ShortSums::kBatch, __m256i{});
  for (int64_t next = 0; next < job.stretches; next += 2) {
    const int64_t first = smaller(next, job.stretches - 2);
    __m256i most = {};
    LITE_UNROLL for (int r = 0; r < ShortSums::kRows; ++r) {
      if (r >= rows) break;
      const __m256i x = read<__m256i>(a + r * stride + first * ShortSums::kStretch);
      __m256i sums = pair_sizes(_mm256_subs_epu8(x, centre) | _mm256_subs_epu8(centre, x));
      sums = _mm256_adds_epu16(sums, _mm256_shuffle_epi32(sums, 0x4e));
      most = _mm256_max_epu16(most, _mm256_adds_epu16(sums, _mm256_shuffle_epi32(sums, 0xb1)));
    }
    most = _mm256_max_epu16(most, _mm256_srli_epi32(most, 16));
    sizes[first] = uint16_t(Shorts(most)[0]), sizes[first + 1] = uint16_t(Shorts(most)[kLanes]);
  }
}

// Shorts gain only if a usual chain has two stretches, which a tile from the middle shows.
bool measure_inputs(const char* a, int64_t rows, int64_t stride, const ShortSums& job) {
  constexpr int kRows = ShortSums::kRows;
  measure_tile(a + rows / 2 * stride, rows - rows / 2, stride, job, job.input_sizes);
  uint64_t total = 0;
  _Pragma("GCC unroll 1") for (int64_t i = 0; i < job.stretches; ++i) total += job.input_sizes[i];
  if (4 * total * job.usual_weight_size > uint64_t(job.stretches) * 8191 * 8191) return false;
  for (int64_t row = 0; row < rows; row += kRows) {
    measure_tile(a + row * stride, rows - row, stride, job,
                 job.input_sizes + row / kRows * job.stride);
  }
  return true;
}

// Bit 2i of each is for stretch i of a batch.
struct Chains {
  uint32_t unsafe;  // Even alone.
  uint32_t joined;  // With the next.
};

LITE_INLINE Chains plan_chains(const uint16_t* input_sizes, const uint16_t* weight_sizes) {
  __m256i inputs = read<__m256i>(input_sizes), weights = read<__m256i>(weight_sizes);
  // 1023 * 2^16 is under 8191^2. Beside a size of 1024 or more, one that has saturated fails.
  auto safe = [&]() __attribute__((always_inline)) {
    const __m256i least = _mm256_set1_epi16(1024), most = _mm256_set1_epi16(1022);
    const __m256i high =
        _mm256_mulhi_epu16(_mm256_max_epu16(inputs, least), _mm256_max_epu16(weights, least));
    return uint32_t(_mm256_movemask_epi8(_mm256_cmpeq_epi16(_mm256_min_epu16(high, most), high)));
  };
  // The first lane of each group of twice as many stretches gets their sum.
  auto merge = [&](auto following) __attribute__((always_inline)) {
    inputs = _mm256_adds_epu16(inputs, following(inputs));
    weights = _mm256_adds_epu16(weights, following(weights));
    return safe();
  };
  Chains chains{~safe() & 0x55555555, 0};
  chains.joined = merge([](__m256i x) { return _mm256_srli_si256(x, 2); }) & 0x11111111;
  chains.joined |= (merge([](__m256i x) { return _mm256_srli_si256(x, 4); }) & 0x01010101) << 2;
  chains.joined |= (merge([](__m256i x) { return _mm256_srli_si256(x, 8); }) & 0x00010001) << 6;
  return chains;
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

// For each stretch of a panel, what a row of centres has summed to before it.
LITE_INLINE void sum_centres(const char* b, const ShortSums& job) {
  const Words centre = splat_word(job.centre * 0x01010101);
  Words sums[kVectors] = {}, *out = static_cast<Words*>(job.centre_sums);
  for (int64_t left = job.stretches;; --left, b += kRuns * kRunBytes) {
    LITE_UNROLL for (const Words& sum : sums)* out++ = sum;
    if (!left) return;
    LITE_UNROLL for (int run = 0; run < kRuns; ++run) {
      add_run<add_pairs_in_shorts>(sums, centre, b + run * kRunBytes);
    }
  }
}

// Its sums are of the inputs less their centre.
template <int kRows, bool kHasCentre>
class ShortTile {
 public:
  [[gnu::noinline]] static void run(const QuantizedGemm& p, int64_t row, int64_t column,
                                    uintptr_t ahead, uintptr_t ahead_step) {
    const ShortSums& job = *p.short_sums;
    const uint16_t* inputs = job.input_sizes + uint64_t(row) / ShortSums::kRows * job.stride;
    const uint16_t* weights = job.weight_sizes + uint64_t(column) / kPanel * job.stride;
    auto centres = static_cast<const UnsignedShorts*>(job.centre_sums);
    ShortTile tile(p, row, column, ahead, ahead_step);
    for (int64_t first = 0; first < job.stretches; first += ShortSums::kBatch) {
      const int count = int(smaller(ShortSums::kBatch, job.stretches - first));
      const Chains chains = plan_chains(inputs + first, weights + first);
      // Each change of way costs more than a stretch saves.
      if (4 * __builtin_popcount(chains.unsafe) > count) {
        tile.add_in_words(count * kRuns, job.centre);
        centres += count * kVectors;
        continue;
      }
      const uint32_t last = 1u << 2 * (count - 1);
      uint32_t ends = (~chains.joined & 0x55555555 & (last - 1)) | last;
      for (int done = 0; ends; ends &= ends - 1) {
        const int end = __builtin_ctz(ends), length = end / 2 + 1 - done;
        chains.unsafe >> end & 1 ? tile.add_in_words(kRuns, job.centre)
                                 : tile.add_in_shorts(length, centres);
        done += length, centres += length * kVectors;
      }
    }
    if (const int64_t left = p.runs - job.stretches * kRuns) tile.add_in_words(left, job.centre);
  }

 private:
  using Sums = Words[kRows][kVectors];

  LITE_INLINE ShortTile(const QuantizedGemm& p, int64_t row, int64_t column, uintptr_t ahead,
                        uintptr_t ahead_step)
      : stride_(4 * p.runs),
        c_stride_(p.c_stride),
        b_(p.b + column * stride_),
        c_(p.c + row * c_stride_ + column),
        ahead_(ahead),
        ahead_step_(ahead_step) {
    LITE_UNROLL for (int i = 0; i < kThirds; ++i) a_[i] = p.a + (row + 3 * i) * stride_;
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

  LITE_INLINE void add_in_shorts(int stretches, const UnsignedShorts* centres) {
    const UnsignedShorts* after = centres + stretches * kVectors;
    Sums sums;
    add_step<start_pairs, 0>(sums);
    for (;; add_step<add_pairs_in_shorts, 0>(sums)) {
      add_step<add_pairs_in_shorts, 1>(sums);
      add_step<add_pairs_in_shorts, 2>(sums);
      add_step<add_pairs_in_shorts, 3>(sums);
      move_on(kRuns);
      if (!--stretches) break;
    }
    LITE_UNROLL for (int v = 0; kHasCentre && v < kVectors; ++v) {
      const UnsignedShorts own = after[v] - centres[v];
      LITE_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] =
          Words(UnsignedShorts(sums[r][v]) - own);
    }
    Words ones;
    asm volatile("vmovdqa %1, %0" : "=x"(ones) : "m"(kOnes));  // No register is free to keep it.
    LITE_EACH_SUM sums[r][v] = add_pairs(Words{}, sums[r][v], ones);
    add_to_output(sums);
  }

  LITE_INLINE void add_in_words(int64_t runs, uint32_t centre) {
    Words centres[kVectors] = {};
    _Pragma("GCC unroll 1") for (int64_t run = 0; kHasCentre && run < runs; ++run) {
      add_run<add_pairs_in_words>(centres, splat_word(centre * 0x01010101), b_ + run * kRunBytes);
    }
    Sums sums;
    LITE_EACH_SUM sums[r][v] = -centres[v];
    do add_step<add_pairs_in_words, 0>(sums), move_on(1);
    while (--runs);
    add_to_output(sums);
  }

  LITE_INLINE void add_to_output(Sums& sums) {
    auto each = [&](const auto& make) __attribute__((always_inline)) {
      uint32_t* c = c_;
      asm volatile("" : "+r"(c));
      LITE_UNROLL for (int r = 0; r < kRows; ++r, advance(c, c_stride_)) {
        LITE_UNROLL for (int v = 0; v < kVectors; ++v)
            write(c + v * kLanes, make(sums[r][v], c + v * kLanes));
      }
    };
    has_begun_ ? each([](Words sum, const uint32_t* c) { return sum + read<Words>(c); })
               : each([](Words sum, const uint32_t*) { return sum; });
    has_begun_ = true;
  }

  static constexpr int kThirds = (kRows + 2) / 3;
  const int64_t stride_, c_stride_;
  const char *a_[kThirds], *b_;  // Every third row, from which an address can reach the others.
  uint32_t* const c_;
  uintptr_t ahead_;
  const uintptr_t ahead_step_;
  bool has_begun_ = false;
};

template <bool kHasCentre>
void multiply_panels(const QuantizedGemm& p) {
  constexpr int kRows = ShortSums::kRows;
  const int64_t panel_bytes = p.runs * kRunBytes, tiles = larger(p.rows / kRows, 1);
  const uintptr_t step = p.prefetch_b * smaller((kRunBytes + tiles - 1) / tiles, kRunBytes / kRuns);
  for (int64_t column = 0; column < p.columns; column += kPanel) {
    const char* b = p.b + column / kPanel * panel_bytes;
    if (kHasCentre) sum_centres(b, *p.short_sums);
    uintptr_t ahead = uintptr_t(b) + p.prefetch_b * panel_bytes;
    int64_t row = 0;
    for (; row + kRows <= p.rows; row += kRows, ahead += step * p.runs) {
      ShortTile<kRows, kHasCentre>::run(p, row, column, ahead, step);
    }
    for (; row + 2 <= p.rows; row += 2)
      ShortTile<2, kHasCentre>::run(p, row, column, uintptr_t(b), 0);
    if (row < p.rows) ShortTile<1, kHasCentre>::run(p, row, column, uintptr_t(b), 0);
  }
}

void multiply_in_shorts(const QuantizedGemm& p) {
  p.short_sums->centre ? multiply_panels<true>(p) : multiply_panels<false>(p);
}

}  // namespace

const ShortSumConfig kShortSums{measure_weights, measure_inputs, multiply_in_shorts};

}  // namespace lite::LITE_ISA

#endif
