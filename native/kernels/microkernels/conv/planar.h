// The arguments of the microkernels of planar convolution, in which each channel has a plane and
// vectors run along its positions.
#pragma once

#include "kernels/microkernels/api.h"
#include "runtime/tailoring.h"

namespace lite {

// Narrower vectors are filled by a few channels.
#ifdef __x86_64__
constexpr bool kHasPlanarConv = !kIsSmallBuild;
#else
constexpr bool kHasPlanarConv = false;
#endif

// Channels are transposed this many at a time, and multiplied this many.
constexpr int kTransposedPlanes = 8, kMultipliedPlanes = 4;

// They are read and written in whole panels of positions, and whole runs of channels.
struct Planes {
  float* data;
  int64_t stride, channels, positions;
};

// One group's sums. Each tap reads the inputs from its own offset on.
struct PlanarProducts {
  Planes in, sums;
  const int64_t* offsets;
  int64_t taps;
  const float* panels;
  Channelwise bias;
};

struct PlanarKernels {
  int lanes;  // 0 where there are none.
  // Position i comes from in + places[i], or is zero if that is negative.
  void (*gather)(const float* in, const int64_t* places, const Planes&);
  void (*multiply)(const PlanarProducts&);
  // Position i goes to out + places[i], unless that is negative. The bias is already in the sums.
  void (*scatter)(const Planes&, const RegisterEpilogue&, const int64_t* places, float* out);
};

}  // namespace lite
