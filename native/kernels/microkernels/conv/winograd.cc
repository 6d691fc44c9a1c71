// The transforms of Winograd convolution, a vector of channels at a time.
#include "kernels/microkernels/conv/winograd.h"

#include "kernels/microkernels/functions.h"
#include "kernels/microkernels/register_epilogue.h"

namespace lite::LITE_ISA {
namespace {

template <class Body>
LITE_INLINE void with_scheme(Scheme scheme, const Body& body) {
  if (scheme == Scheme::k3x3) return body(Three{}, Three{});
  scheme == Scheme::k3 ? body(NoFiltering{}, Three{}) : body(NoFiltering{}, Five{});
}

template <class Y, class X, bool kAtEdge, class Last>
LITE_INLINE void transform_input_tile(const TileSource& tile, int64_t channel, Last lanes) {
  Vec columns[X::kPoints][Y::kPoints];
  const float* top = tile.in + channel;
  LITE_UNROLL for (int x = 0; x < X::kPoints; ++x, advance(top, tile.column_stride)) {
    Vec inputs[Y::kPoints];
    const float* in = top;
    LITE_UNROLL for (int y = 0; y < Y::kPoints; ++y, advance(in, tile.row_stride)) {
      inputs[y] = !kAtEdge || tile.inside >> (y * 8 + x) & 1 ? load(in, lanes) : Vec{};
    }
    Y::transform_inputs(inputs, columns[x]);
  }
  float* out = at_channel(tile.points, channel);
  LITE_UNROLL for (int y = 0; y < Y::kPoints; ++y) {
    Vec inputs[X::kPoints], values[X::kPoints];
    LITE_UNROLL for (int x = 0; x < X::kPoints; ++x) inputs[x] = columns[x][y];
    X::transform_inputs(inputs, values);
    LITE_UNROLL for (int x = 0; x < X::kPoints; ++x, advance(out, tile.points.stride)) {
      store(out, values[x]);
    }
  }
}

template <class Y, class X, class Last>
LITE_INLINE void transform_output_tile(const TileTarget& tile, int64_t channel, Last lanes) {
  Vec rows[Y::kPoints][X::kOutputs], outputs[Y::kOutputs][X::kOutputs][1];
  const float* in = at_channel(tile.points, channel);
  LITE_UNROLL for (int y = 0; y < Y::kPoints; ++y) {
    Vec values[X::kPoints];
    LITE_UNROLL for (int x = 0; x < X::kPoints; ++x, advance(in, tile.points.stride)) {
      values[x] = load(in);
    }
    X::transform_outputs(values, rows[y]);
  }
  Region<1, Last> region{channel, channel, tile.column_stride, tile.columns, lanes};
  const Vec bias = region.read(tile.epilogue.bias, 0, 0);
  LITE_UNROLL for (int x = 0; x < X::kOutputs; ++x) {
    Vec values[Y::kPoints], column[Y::kOutputs];
    LITE_UNROLL for (int y = 0; y < Y::kPoints; ++y) values[y] = rows[y][x];
    Y::transform_outputs(values, column);
    LITE_UNROLL for (int y = 0; y < Y::kOutputs; ++y) outputs[y][x][0] = column[y] + bias;
  }
  _Pragma("GCC unroll 1") for (int y = 0; y < tile.rows; ++y, region.offset += tile.row_stride) {
    Vec sums[X::kOutputs][1];
    LITE_UNROLL for (int x = 0; x < X::kOutputs; ++x) sums[x][0] = outputs[y][x][0];
    store_with_epilogue(sums, tile.epilogue, tile.out, region);
  }
}

}  // namespace

void winograd_inputs(const TileSource& shared) {
  const TileSource tile = shared;
  with_scheme(tile.scheme, [&](auto y, auto x) __attribute__((always_inline)) {
    using Y = decltype(y);
    using X = decltype(x);
    int64_t channel = 0;
    for (; !kIsRarelyUsed && !tile.is_at_edge && channel + kLanes <= tile.channels;
         channel += kLanes) {
      transform_input_tile<Y, X, false>(tile, channel, Whole{});
    }
    for (; channel < tile.channels; channel += kLanes) {
      transform_input_tile<Y, X, true>(tile, channel,
                                       Part(int(smaller(kLanes, tile.channels - channel))));
    }
  });
}

void winograd_outputs(const TileTarget& tile) {
  with_scheme(tile.scheme, [&](auto y, auto x) __attribute__((always_inline)) {
    using Y = decltype(y);
    using X = decltype(x);
    int64_t channel = 0;
    // Only AVX2's masked loads are slow enough to be worth the code.
    for (; kLanes == 8 && channel + kLanes <= tile.channels; channel += kLanes) {
      transform_output_tile<Y, X>(tile, channel, Whole{});
    }
    for (; channel < tile.channels; channel += kLanes) {
      transform_output_tile<Y, X>(tile, channel,
                                  Part(int(smaller(kLanes, tile.channels - channel))));
    }
  });
}

void winograd_weights(Scheme scheme, const float* taps, int64_t tap_stride, int count,
                      int64_t depth, float* points, int64_t point_stride) {
  with_scheme(scheme, [&](auto y, auto x) __attribute__((always_inline)) {
    using Y = decltype(y);
    using X = decltype(x);
    for (int64_t at = 0; at < depth * kPanel; at += kLanes) {
      Vec rows[Y::kPoints][X::kTaps], values[X::kPoints];
      if constexpr (Y::kPoints == 1) {
        LITE_UNROLL for (int i = 0; i < X::kTaps; ++i) {
          rows[0][i] = i < count ? load(taps + at + i * tap_stride) : Vec{};
        }
      } else {
        transform_columns<Y, X>([&](int tap) { return load(taps + at + tap * tap_stride); }, rows);
      }
      float* out = points + at;
      LITE_UNROLL for (int row = 0; row < Y::kPoints; ++row) {
        X::transform_taps(rows[row], values);
        LITE_UNROLL for (int i = 0; i < X::kPoints; ++i, advance(out, point_stride)) {
          store(out, values[i]);
        }
      }
    }
  });
}

}  // namespace lite::LITE_ISA
