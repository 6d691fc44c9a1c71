// Compares one box with many, for non-maximum suppression.
#include "kernels/microkernels/functions.h"

namespace lite::LITE_ISA {

bool overlaps_any(const Box& box, const float* planes, int64_t stride, int64_t count, float margin,
                  float limit) {
  Bits overlaps{};
  for_vectors(count, [&](int64_t at, auto lanes) __attribute__((always_inline)) {
    auto plane = [&](int index) { return load(planes + index * stride + at, lanes); };
    auto side = [&](int axis) {
      const Vec length = at_most(plane(axis + 2), splat(box.sides[axis + 2])) -
                         at_least(plane(axis), splat(box.sides[axis]));
      return length >= 0 ? length + margin : Vec{};
    };
    Vec shared = side(0) * side(1);
    keep_in_register(shared);  // A ratio that is just the limit must not depend on fusing.
    overlaps |= padded(shared / (box.area + plane(4) - shared), limit, lanes) > limit;
  });
  return any(overlaps);
}

}  // namespace lite::LITE_ISA
