// Attention over one span of a cache, and the merging of spans.
#include "kernels/microkernels/functions.h"
#include "kernels/microkernels/math.h"
#include "kernels/microkernels/reduction/ordered_sum.h"
#include "kernels/microkernels/sequence/api.h"
#include "simd/integers.h"

namespace lite::LITE_ISA {
namespace {

constexpr float kLowest = -__builtin_inff();
constexpr int64_t kCacheLine = 64, kPrefetchBytes = 8192;

// c = a b, where `b` is keys or values as they lie in the cache. `columns` fills whole panels.
struct Product {
  int64_t columns, depth;
  const float* a;
  int64_t a_stride;
  const char* b;
  int64_t b_stride, panel_stride;  // In elements.
  const char* next;                // What is read after `b`.
  float* c;
  int64_t c_stride;
};

LITE_INLINE Vec load_item(const float* from) { return load(from); }
LITE_INLINE Vec load_item(const uint16_t* from) { return widen_float16(from); }

// Few rows need a wide tile, to have enough sums in flight.
constexpr int vectors_for(int rows) {
  if (kLanes == 16) return 4;
  if (kRegisters == 32) return rows <= 2 ? 8 : 4;
  return rows == 1 ? 8 : rows <= 3 ? 4 : 2;
}

// One step along the depth. The shorter side of the tile is the one that waits in registers.
template <class Item, int kRows, int kVectors>
LITE_INLINE void add_products(Vec (&sums)[kRows][kVectors], const float* a, int64_t a_stride,
                              const Item* b, const int64_t (&offsets)[kVectors]) {
  if constexpr (kRows < kVectors) {
    Vec factors[kRows];
    LITE_UNROLL for (int r = 0; r < kRows; ++r) factors[r] = splat(a[r * a_stride]);
    LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
      const Vec item = load_item(b + offsets[v]);
      LITE_UNROLL for (int r = 0; r < kRows; ++r) add_product(sums[r][v], factors[r], item);
    }
  } else {
    Vec items[kVectors];
    LITE_UNROLL for (int v = 0; v < kVectors; ++v) items[v] = load_item(b + offsets[v]);
    LITE_UNROLL for (int r = 0; r < kRows; ++r) {
      const Vec factor = splat(a[r * a_stride]);
      LITE_UNROLL for (int v = 0; v < kVectors; ++v) add_product(sums[r][v], factor, items[v]);
    }
  }
}

template <class Item, int kRows>
[[gnu::noinline]] void multiply(const Product& shared) {
  constexpr int kVectors = vectors_for(kRows), kColumns = kVectors * kLanes;
  constexpr int64_t kStepBytes = kColumns * sizeof(Item);
  const Product p = shared;
  // A token's weights drive the cache out to main memory, and a tile's reads jump about too much
  // for the CPU to foresee. So they are preceded by prefetches in order, which run on into `next`.
  const char* ahead = p.b + kPrefetchBytes;
  int64_t steps_in_b = (p.columns * p.depth * int64_t{sizeof(Item)} - kPrefetchBytes) / kStepBytes;
  for (int64_t first = 0; first < p.columns; first += kColumns) {
    int64_t columns[kVectors], offsets[kVectors];
    LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
      columns[v] = smaller(first + v * kLanes, p.columns - kLanes);  // The last may repeat.
      offsets[v] = columns[v] / kPanel * p.panel_stride + columns[v] % kPanel;
    }
    Vec sums[kRows][kVectors];
    LITE_UNROLL for (int r = 0; r < kRows; ++r) {
      LITE_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = Vec{};
    }
    const Item* b = reinterpret_cast<const Item*>(p.b);
    for (const float* a = p.a; a < p.a + p.depth;) {
      if (steps_in_b <= 0) ahead = p.next, steps_in_b = INT64_MAX;
      const float* const end = a + smaller(p.a + p.depth - a, steps_in_b);
      steps_in_b -= end - a;
      do {
        LITE_UNROLL for (int64_t at = 0; at < kStepBytes; at += kCacheLine) {
          __builtin_prefetch(ahead + at);
        }
        add_products(sums, a, p.a_stride, b, offsets);
        advance(b, p.b_stride), ahead += kStepBytes;
      } while (++a < end);
    }
    LITE_UNROLL for (int r = 0; r < kRows; ++r) {
      LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
        store(p.c + r * p.c_stride + columns[v], sums[r][v]);
      }
    }
  }
}

// Takes the rows in tiles of the given heights, the tallest first.
template <class Item, int kRows, int... kFewer>
LITE_INLINE void in_tiles(Product& p, int rows) {
  for (; rows >= kRows; rows -= kRows, p.a += kRows * p.a_stride, p.c += kRows * p.c_stride) {
    multiply<Item, kRows>(p);
  }
  if constexpr (sizeof...(kFewer) > 0) in_tiles<Item, kFewer...>(p, rows);
}

// Each height costs a kilobyte or two, so the rarer cases have fewer.
void multiply_rows(Product p, int rows, bool is_float16) {
#if defined(LITE_ISA_scalar) && defined(LITE_SMALL)
  is_float16 ? in_tiles<uint16_t, 1>(p, rows) : in_tiles<float, 1>(p, rows);
#else
  is_float16 ? in_tiles<uint16_t, 6, 4, 3, 2, 1>(p, rows) : in_tiles<float, 6, 3, 1>(p, rows);
#endif
}

// Turns the scores from `first` to `last` into weights, and notes their scale and their sum.
LITE_INLINE void weigh(float* scores, int64_t first, int64_t last, float* statistics) {
  Vec top = splat(kLowest);
  // A NaN that this misses still reaches the result, through the sum.
  for (int64_t at = first; at < last; at += kLanes) top = at_least(top, load(scores + at));
  top = across(top, [](Vec a, Vec b) { return at_least(a, b); });
  const Vec shift = top == kLowest ? Vec{} : top;
  OrderedSum sum;
  for (int64_t at = first; at < last; at += kLanes) {
    Vec weight = exp_of_negative(load(scores + at) - shift);
    keep_in_register(weight);
    store(scores + at, weight);
    sum.add(weight);
  }
  statistics[0] = top[0], statistics[1] = sum.total()[0];
}

}  // namespace

void attend_span(const AttentionSpan& span) {
  const CachedHead& head = span.head;
  const int64_t width = head.width, stride = span_sums_size(width);
  const int64_t position_bytes = width * (head.is_float16 ? 2 : 4);
  int64_t begin = kSpanLength, end = 0;
  for (int r = 0; r < span.rows; ++r) {
    if (span.begin[r] >= span.end[r]) continue;
    begin = smaller(begin, span.begin[r]), end = larger(end, span.end[r]);
  }
  begin = smaller(begin, end);
  const int64_t first = begin / kPanel * kPanel, last = (end + kPanel - 1) / kPanel * kPanel;
  const char* values = head.values + begin * position_bytes;

  alignas(64) float scores[kSpanRows][kSpanLength];
  multiply_rows(
      {last - first, head.head_size, span.queries, width, head.keys + first * position_bytes,
       kPanel, kPanel * width, values, scores[0] + first, kSpanLength},
      span.rows, head.is_float16);
  for (int r = 0; r < span.rows; ++r) {
    for (int64_t at = first; at < smaller(span.begin[r], last); ++at) scores[r][at] = kLowest;
    for (int64_t at = larger(span.end[r], first); at < last; ++at) scores[r][at] = kLowest;
  }
  for (int r = 0; r < span.rows; ++r) weigh(scores[r], first, last, span.sums + r * stride + width);
  multiply_rows({width, end - begin, scores[0] + begin, kSpanLength, values, width, kPanel,
                 span.next_keys, span.sums, stride},
                span.rows, head.is_float16);
}

void merge_spans(const float* sums, int64_t spans, int64_t stride, int64_t width, int64_t head_size,
                 float* out) {
  float top = kLowest;
  for (int64_t i = 0; i < spans; ++i) {
    if (sums[i * stride + width] > top) top = sums[i * stride + width];
  }
  Vec total{};
  for (int64_t i = 0; i < spans; ++i, sums += stride) {
    Vec share = exp_of_negative(splat(sums[width] - top));
    keep_in_register(share);
    total = fma(share, splat(sums[width + 1]), total);
    const Vec scale = i + 1 < spans ? splat(1) : 1.f / total;
    for_vectors(head_size, [&](int64_t at, auto lanes) {
      const Vec so_far = i ? load(out + at, lanes) : Vec{};
      store(out + at, fma(share, load(sums + at), so_far) * scale, lanes);
    });
  }
}

}  // namespace lite::LITE_ISA
