// Depthwise convolution of codes. The codes of up to four kernel rows are joined into words, so
// that one dot product serves a whole kernel column.
#include "kernels/vector/functions.h"
#include "kernels/vector/rescale.h"

namespace lite::LITE_ISA {
namespace {

constexpr int kPixels = kSumRows, kRun = 4;

// Rows 0 and 2 of a run are its first part, and rows 1 and 3 its second.
struct Pairs {
  static constexpr int kParts = 2;
  static constexpr uint32_t kCodeShift = 0;
  static LITE_INLINE Words part(Words weights, int index) { return signed_pair(weights, index); }
  static LITE_INLINE Words add(Words sums, Words a, Words b) { return add_pairs(sums, a, b); }
};

#ifdef LITE_DOT_PRODUCTS
struct Quads {
  static constexpr int kParts = 1;
  static constexpr uint32_t kCodeShift = kQuadCodeShift;
  static LITE_INLINE Words part(Words weights, int) { return weights; }
  static LITE_INLINE Words add(Words sums, Words a, Words b) { return add_quads(sums, a, b); }
};
#endif

// The input columns that a block of pixels reads. Those from `begin` to `end` are not padding.
struct Columns {
  int64_t first, count, begin, end;
};

template <class Method, int kRows, class Last>
LITE_INLINE void join_rows(const uint8_t* const* rows, int64_t offset, int64_t channels,
                           int64_t count, Last lanes, Words* words) {
  constexpr int kParts = Method::kParts;
  const uint8_t* from[kRows];
  LITE_UNROLL for (int r = 0; r < kRows; ++r) from[r] = rows[r];
  for (; count > 0; --count, offset += channels, words += kParts) {
    Words parts[kParts] = {};
    LITE_UNROLL for (int r = 0; r < kRows; ++r) {
      parts[r % kParts] |= widen(from[r] + offset, lanes) << (r / kParts * kParts * 8);
    }
    LITE_UNROLL for (int part = 0; part < kParts; ++part) {
      words[part] = parts[part] ^ Method::kCodeShift * 0x01010101;
    }
  }
}

template <class Method, class Last>
LITE_INLINE void add_run(const DepthwiseCodes& d, int64_t row, const Columns& columns,
                         int64_t channel, Last lanes, const char* weights, Words padding,
                         Words (&sums)[kPixels]) {
  constexpr int kParts = Method::kParts;
  auto words = reinterpret_cast<Words*>(d.scratch);
  for (int64_t i = 0; i < columns.begin * kParts; ++i) words[i] = padding;
  for (int64_t i = columns.end * kParts; i < columns.count * kParts; ++i) words[i] = padding;
  const int64_t offset = (columns.first + columns.begin) * d.channels + channel;
  const int64_t inside = columns.end - columns.begin, rows = d.row_count - row;
  Words* to = words + columns.begin * kParts;
  if (rows == 3) {
    join_rows<Method, 3>(d.rows + row, offset, d.channels, inside, lanes, to);
  } else if (rows == 1) {
    join_rows<Method, 1>(d.rows + row, offset, d.channels, inside, lanes, to);
  } else if (rows == 2) {
    join_rows<Method, 2>(d.rows + row, offset, d.channels, inside, lanes, to);
  } else {
    join_rows<Method, 4>(d.rows + row, offset, d.channels, inside, lanes, to);
  }
  for (int part = 0; part < (rows > 1 ? kParts : 1); ++part) {
    for (int64_t tap = 0; tap < d.taps; ++tap) {
      const Words factor = Method::part(read<Words>(weights + tap * kPanel * kRun), part);
      const Words* in = words + tap * d.dilation * kParts + part;
      LITE_UNROLL for (int pixel = 0; pixel < kPixels; ++pixel) {
        sums[pixel] = Method::add(sums[pixel], in[pixel * d.stride * kParts], factor);
      }
    }
  }
}

template <class Method, class Last>
LITE_INLINE void convolve(const DepthwiseCodes& d, uint32_t zero, int64_t channel, Last lanes) {
  const Rescaler<Last> rescaler(d.rescale, channel, lanes);
  const int64_t run_bytes = d.taps * kPanel * kRun, runs = (d.row_count + kRun - 1) / kRun;
  const char* weights =
      d.weights + uint64_t(channel) / kPanel * runs * run_bytes + uint64_t(channel) % kPanel * kRun;
  const Words padding =
      splat_word((zero ^ Method::kCodeShift) * (Method::kParts == 1 ? 0x01010101 : 0x00010001));
  const int64_t reach = (kPixels - 1) * d.stride + (d.taps - 1) * d.dilation + 1;
  for (int64_t x = 0; x < d.out_width; x += kPixels) {
    Columns columns{x * d.stride - d.pad, reach, 0, 0};
    columns.begin = smaller(larger(-columns.first, 0), reach);
    columns.end = larger(smaller(d.width - columns.first, reach), columns.begin);
    Words sums[kPixels] = {};
    for (int64_t run = 0; run < runs; ++run) {
      add_run<Method>(d, run * kRun, columns, channel, lanes, weights + run * run_bytes, padding,
                      sums);
    }
    const int pixels = int(smaller(kPixels, d.out_width - x));
    if (!is_plain(d.rescale)) {
      rescaler.store(sums, x, pixels);
      continue;
    }
    uint8_t* out = static_cast<uint8_t*>(d.rescale.out) + x * d.channels + channel;
    LITE_UNROLL for (int pixel = 0; pixel < kPixels; ++pixel) {
      if (pixel < pixels) rescaler.store_plain(sums[pixel], out + pixel * d.channels);
    }
  }
}

template <class Method>
[[gnu::noinline]] void convolve_row(const DepthwiseCodes& shared) {
  DepthwiseCodes d = shared;  // A copy, which no store can change.
  const uint32_t zero = d.rescale.zero;
  d.rescale.zero -= Method::kCodeShift;
  for_vectors(d.channels, [&](int64_t channel, auto lanes) __attribute__((always_inline)) {
    convolve<Method>(d, zero, channel, lanes);
  });
}

}  // namespace

void depthwise_codes(const DepthwiseCodes& d, [[maybe_unused]] bool has_dot_products) {
#ifdef LITE_DOT_PRODUCTS
  if (has_dot_products) return convolve_row<Quads>(d);
#endif
  convolve_row<Pairs>(d);
}

}  // namespace lite::LITE_ISA
