// Planar convolution: pixels to planes, their products with weights that are broadcast from the
// usual panels, and planes back to pixels. Each sum has the order of the GEMM's.
#include "kernels/microkernels/conv/planar.h"

#include "kernels/microkernels/functions.h"
#include "kernels/microkernels/register_epilogue.h"

#if defined(LITE_ISA_avx2) || defined(LITE_ISA_avx512)
#include "simd/eights.h"

namespace lite::LITE_ISA {
namespace {

using Square = Vec[kTransposedPlanes];
constexpr int kMaxVectors = kRegisters > 16 ? 5 : 3;

LITE_INLINE Part channels_from(int64_t first, const Planes& planes) {
  return Part(int(smaller(kTransposedPlanes, planes.channels - first)));
}

// A vector of positions for each of a few channels.
LITE_INLINE void read_square(const float* array, const int64_t* places, Part channels,
                             Square& square) {
  static constexpr float kZeros[kTransposedPlanes] = {};
  LITE_UNROLL for (int i = 0; i < kTransposedPlanes; ++i) {
    const float* from[kEights];
    LITE_UNROLL for (int run = 0; run < kEights; ++run) {
      const int64_t place = places[run * 8 + i];
      from[run] = place < 0 ? kZeros : array + place;
    }
    square[i] = load_eights(from, channels);
  }
  transpose_eights(square);
}

[[gnu::noinline]] void gather(const float* in, const int64_t* places, const Planes& shared) {
  const Planes planes = shared;
  for (int64_t at = 0; at < planes.positions; at += kLanes) {
    float* to = planes.data + at;
    for (int64_t first = 0; first < planes.channels; first += kTransposedPlanes) {
      Square square;
      asm("" ::: "memory");  // Or all the addresses are made ahead of this loop, and spilled.
      read_square(in + first, places + at, channels_from(first, planes), square);
      LITE_UNROLL for (Vec x : square) store(to, x), advance(to, planes.stride);
    }
  }
}

template <int kVectors>
LITE_INLINE void multiply_tile(const PlanarProducts& p, int64_t position, int64_t output) {
  constexpr int kRows = kMultipliedPlanes;
  const int64_t depth = p.taps * p.in.channels, stride = p.in.stride;
  const float* weights = p.panels + output / kPanel * kPanel * depth + output % kPanel;
  Vec sums[kRows][kVectors];
  LITE_EACH_SUM {
    const int64_t channel = smaller(output + r, p.sums.channels - 1);
    sums[r][v] = splat(p.bias.data ? p.bias.data[channel * p.bias.step] : 0);
  }
  for (int64_t tap = 0; tap < p.taps; ++tap) {
    const float *in = p.in.data + p.offsets[tap] + position,
                *end = weights + p.in.channels * kPanel;
    do {
      Vec x[kVectors];
      LITE_UNROLL for (int v = 0; v < kVectors; ++v) x[v] = load(in + v * kLanes);
      LITE_EACH_SUM add_product(sums[r][v], x[v], splat(weights[r]));
      in += stride;
    } while ((weights += kPanel) != end);
  }
  float* to = p.sums.data + output * p.sums.stride + position;
  LITE_EACH_SUM store(to + r * p.sums.stride + v * kLanes, sums[r][v]);
}

template <int kVectors = kMaxVectors>
LITE_INLINE void multiply_tiles(const PlanarProducts& p, int64_t position, int64_t vectors) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return multiply_tiles<kVectors - 1>(p, position, vectors);
  }
  for (int64_t output = 0; output < p.sums.channels; output += kMultipliedPlanes) {
    multiply_tile<kVectors>(p, position, output);
  }
}

// The vectors are spread evenly over the tiles, since a tile of one runs slowly.
void multiply(const PlanarProducts& p) {
  const uint32_t vectors = uint32_t(p.sums.positions + kLanes - 1) / kLanes;
  const uint32_t tiles = (vectors + kMaxVectors - 1) / kMaxVectors;
  const uint32_t least = vectors / tiles, wider = vectors % tiles;
  for (uint32_t tile = 0, done = 0; tile < tiles; done += least + (tile++ < wider)) {
    multiply_tiles(p, done * kLanes, least + (tile < wider));
  }
}

// Stands for a `Region`, with a channel in place of each vector.
struct PlanarRegion {
  LITE_INLINE Vec read(const Channelwise& values, int plane, float absent) const {
    if (!values.data) return splat(absent);
    return splat(values.data[(column + smaller(plane, channels.count - 1)) * values.step]);
  }
  template <class Body>
  LITE_INLINE void each_vector(const float* array, Square (&sums)[1], const Body& body) const {
    alignas(Vec) float square[kTransposedPlanes * kLanes];
    gather(array + column, places, {square, kLanes, channels.count, kLanes});
    LITE_UNROLL for (int i = 0; i < kTransposedPlanes; ++i) {
      body(sums[0][i], square + i * kLanes, Whole{});
    }
  }

  const int64_t* places;
  int64_t column;
  Part channels;
};

void scatter(const Planes& shared, const RegisterEpilogue& epilogue, const int64_t* places,
             float* out) {
  const Planes planes = shared;
  for (int64_t at = 0; at < planes.positions; at += kLanes, places += kLanes) {
    const float* from = planes.data + at;
    for (int64_t first = 0; first < planes.channels; first += kTransposedPlanes) {
      const Part channels = channels_from(first, planes);
      Square sums[1];
      LITE_UNROLL for (Vec& sum : sums[0]) sum = load(from), advance(from, planes.stride);
      apply_epilogue(sums, epilogue, PlanarRegion{places, first, channels});
      transpose_eights(sums[0]);
      LITE_UNROLL for (int i = 0; i < kLanes; ++i) {
        if (places[i] >= 0) store_eight(out + first + places[i], sums[0][i % 8], i / 8, channels);
      }
    }
  }
}

}  // namespace

PlanarKernels planar_kernels() { return {kLanes, gather, multiply, scatter}; }

}  // namespace lite::LITE_ISA
#else
lite::PlanarKernels lite::LITE_ISA::planar_kernels() { return {}; }
#endif
