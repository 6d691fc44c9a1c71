// Depthwise convolution of quantized values. Those of up to four kernel rows are joined into words,
// so that one dot product serves a whole kernel column.
#include "kernels/microkernels/functions.h"
#include "kernels/microkernels/quantized/depthwise_groups.h"
#include "kernels/microkernels/quantized/requantize.h"

namespace lite::LITE_ISA {
namespace {

constexpr int kPixels = kDepthwisePixels, kRun = 4, kPiece = 8 * kPixels;

// Rows 0 and 2 of a run are its first part, and rows 1 and 3 its second.
struct Pairs {
  static constexpr int kParts = 2;
  static constexpr uint32_t kInputShift = 0;
  static LITE_INLINE Words part(Words weights, int index) { return signed_pair(weights, index); }
  static LITE_INLINE Words add(Words sums, Words a, Words b) { return add_pairs(sums, a, b); }
};

#ifdef LITE_DOT_PRODUCTS
struct Quads {
  static constexpr int kParts = 1;
  static constexpr uint32_t kInputShift = kQuadInputShift;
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
      words[part] = parts[part] ^ Method::kInputShift * 0x01010101;
    }
  }
}

template <class Method, class Last>
LITE_INLINE void add_run(const QuantizedDepthwiseRows& d, int64_t row, const Columns& columns,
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

// Some pixels of one vector of channels. Their sums lie a group of vectors apart.
struct Piece {
  int64_t x, pixels, channel;
  const char* weights;
  uint32_t padding;
  Part lanes;
};

template <class Method>
[[gnu::noinline]] void any_window(const QuantizedDepthwiseRows& d, const Piece& piece, Words* out) {
  const int64_t reach = (kPixels - 1) * d.stride + (d.taps - 1) * d.dilation + 1;
  for (int64_t done = 0; done < piece.pixels; done += kPixels) {
    Columns columns{(piece.x + done) * d.stride - d.pad, reach, 0, 0};
    columns.begin = smaller(larger(-columns.first, 0), reach);
    columns.end = larger(smaller(d.width - columns.first, reach), columns.begin);
    Words sums[kPixels] = {};
    for (int64_t row = 0; row < d.row_count; row += kRun) {
      add_run<Method>(d, row, columns, piece.channel, piece.lanes,
                      piece.weights + row * d.taps * kPanel, splat_word(piece.padding), sums);
    }
    LITE_UNROLL for (int pixel = 0; pixel < kPixels; ++pixel) out[(done + pixel) * kGroupVectors] =
        sums[pixel];
  }
}

// Slides along the row. Each column is joined once, and adds to the sums of all the pixels that
// read it. It writes up to four pixels before `out`.
template <class Method, int kSize, int kStride>
[[gnu::noinline]] void square_window(const QuantizedDepthwiseRows& d, const Piece& piece,
                                     Words* out) {
  constexpr int kParts = Method::kParts, kWords = kParts + (kSize > kRun);
  constexpr int kOpen = (kSize + kStride - 1) / kStride;
  Words factors[kSize][kWords];
  const uint8_t* rows[kSize];
  LITE_UNROLL for (int i = 0; i < kSize; ++i) {
    rows[i] = d.rows[i];
    LITE_UNROLL for (int word = 0; word < kWords; ++word) {
      const char* run = piece.weights + (word / kParts * kSize + i) * kPanel * kRun;
      factors[i][word] = Method::part(read<Words>(run), word % kParts);
    }
  }
  const Words padding = splat_word(piece.padding);
  const FreePart lanes = free_part(piece.lanes);
  const int64_t channels = d.channels, row_bytes = d.width * channels;
  int64_t at = (piece.x * kStride - d.pad) * channels + piece.channel;
  Words sums[kOpen] = {};
  Words* const end = out + piece.pixels * kGroupVectors;
  for (Words* to = out + (1 - kOpen) * kGroupVectors; to != end; to += kGroupVectors) {
    LITE_UNROLL for (int i = kOpen - 1; i >= 0; --i) sums[i] = i ? sums[i - 1] : Words{};
    LITE_UNROLL for (int step = 0; step < kStride; ++step, at += channels) {
      Words words[kWords] = {};
      if (__builtin_expect(uint64_t(at) < uint64_t(row_bytes), true)) {
        LITE_UNROLL for (int r = 0; r < kSize; ++r) {
          const int shift = r % kRun / kParts * kParts * 8;
          words[r / kRun * kParts + r % kParts] |= widen(rows[r] + at, lanes) << shift;
        }
        LITE_UNROLL for (Words& word : words) word ^= Method::kInputShift * 0x01010101;
      } else {
        LITE_UNROLL for (Words& word : words) word = padding;
      }
      LITE_UNROLL for (int tap = step; tap < kSize; tap += kStride) {
        LITE_UNROLL for (int word = 0; word < kWords; ++word) {
          sums[tap / kStride] = Method::add(sums[tap / kStride], words[word], factors[tap][word]);
        }
      }
    }
    *to = sums[kOpen - 1];
  }
}

using WindowFunction = void (*)(const QuantizedDepthwiseRows&, const Piece&, Words*);

template <class Method>
WindowFunction fastest_function(const QuantizedDepthwiseRows& d) {
  if (d.dilation == 1 && d.taps == d.row_count) {
    if (d.taps == 3 && d.stride == 1) return square_window<Method, 3, 1>;
    if (d.taps == 3 && d.stride == 2) return square_window<Method, 3, 2>;
    if (d.taps == 5 && d.stride == 1) return square_window<Method, 5, 1>;
    if (d.taps == 5 && d.stride == 2) return square_window<Method, 5, 2>;
  }
  return any_window<Method>;
}

// A second pass, with weights of one, gives the sums that the zero points multiply.
[[gnu::noinline]] void take_off_zero_points(const QuantizedDepthwiseRows& d, Piece piece,
                                            WindowFunction function, Words* sums) {
  if (!has_any(d.zero_points + piece.channel, piece.lanes.count)) return;
  const Words zero_points = widen_signed(d.zero_points + piece.channel, piece.lanes);
  Words buffer[kPixels + kPiece][kGroupVectors];
  piece.weights = d.ones;
  function(d, piece, buffer[kPixels]);
  for (int64_t i = 0; i < piece.pixels; ++i) {
    sums[i * kGroupVectors] -= zero_points * buffer[kPixels + i][0];
  }
}

template <class Method>
void convolve_rows(const QuantizedDepthwiseRows& d) {
  Requantization shifted;
  if (Method::kInputShift) shifted = d.requantization, shifted.zero_point -= Method::kInputShift;
  const Requantization& job = Method::kInputShift ? shifted : d.requantization;
  const uint32_t padding = (d.requantization.zero_point ^ Method::kInputShift) *
                           (Method::kParts == 1 ? 0x01010101 : 0x00010001);
  const WindowFunction function = fastest_function<Method>(d);
  const int64_t panel_bytes = (d.row_count + kRun - 1) / kRun * d.taps * kPanel * kRun;
#ifdef LITE_BYTE_SCALING
  const bool has_groups = Method::kParts == GroupWindow::kParts && suits_groups(d);
  const bool makes_bytes = has_groups && job.scales_to_bytes();
#endif
  Words buffer[kPixels + kPiece][kGroupVectors];
  Words* sums = buffer[kPixels];
  QuantizedDepthwiseRows row = d;
  for (int64_t x = 0; x < d.out_width; x += kPiece) {
    const int64_t pixels = smaller(kPiece, d.out_width - x);
    auto piece_at = [&](uint64_t channel) __attribute__((always_inline)) {
      const char* weights = d.weights + channel / kPanel * panel_bytes + channel % kPanel * kRun;
      const Part lanes(int(smaller(kLanes, d.channels - channel)));
      return Piece{x, pixels, int64_t(channel), weights, padding, lanes};
    };
    for (int64_t first = 0, count; first < d.channels; first += count) {
#ifdef LITE_BYTE_SCALING
      if (makes_bytes && (count = group_to_bytes(d, job, x, pixels, first))) continue;
#endif
      count = smaller(kGroupLanes, d.channels - first);
      for (int64_t y = 0; y < d.out_rows; ++y) {
        row.rows = d.rows + y * d.row_count;
        int64_t done = 0;
#ifdef LITE_BYTE_SCALING
        if (has_groups && count == kGroupLanes)
          group_to_sums(row, {x, pixels, first}, sums), done = count;
#endif
        _Pragma("GCC unroll 1") for (; done < count; done += kLanes) {
          const Piece piece = piece_at(first + done);
          const WindowFunction own = is_free(piece.lanes) ? function : any_window<Method>;
          own(row, piece, sums + done / kLanes);
          if (d.zero_points) take_off_zero_points(row, piece, own, sums + done / kLanes);
        }
        requantize_columns(
            job,
            {reinterpret_cast<uint32_t*>(sums), kGroupLanes, y * d.out_width + x, pixels, first},
            count);
      }
    }
  }
}

}  // namespace

void quantized_depthwise(const QuantizedDepthwiseRows& d, [[maybe_unused]] bool has_dot_products) {
#ifdef LITE_DOT_PRODUCTS
  if (has_dot_products) return convolve_rows<Quads>(d);
#endif
  convolve_rows<Pairs>(d);
}

}  // namespace lite::LITE_ISA
