// Requantizes int32 or float sums, a vector of channels and `kSumRows` rows at a time.
#include "kernels/microkernels/quantized/requantize.h"

#include <type_traits>

#include "kernels/microkernels/functions.h"
#include "kernels/microkernels/quantized/row_scaling.h"

namespace lite::LITE_ISA {
namespace {

// With four lanes, few jobs are left for one vector at a time.
constexpr int kMostSumRows = kLanes > 4 ? 8 : kIsRarelyUsed ? 2 : 4;
// Where a partial vector costs a call, more rows of them would only add code.
template <class Last>
constexpr int kSumRows =
    std::is_same_v<Last, Whole> || std::is_same_v<Last, FreePart> ? kMostSumRows : 2;

// Holds what one vector of channels needs.
template <class Last>
class Requantizer {
 public:
  static constexpr int kRows = kSumRows<Last>;

  LITE_INLINE Requantizer(const Requantization& job, int64_t column, Last lanes)
      : job_(job), region_{column, 0, job.stride, 0, lanes} {
    scale_ = region_.read(job.scales, 0, 1);
    bias_ = region_.read(job.epilogue.bias, 0, 0);
    auto sums = reinterpret_cast<const float*>(job.weight_sums);
    weight_sums_ = sums ? Words(load(sums + column, lanes)) : Words{};
    offset_ = weight_sums_ * job.zero_point;
  }

  // Integer sums are finite, so only a scale or a bias that is not can make a NaN of them.
  LITE_INLINE void watch_factors(NanWatch& watch) const { watch.see(fma(scale_, Vec{}, bias_)); }

  LITE_INLINE Vec scaled(Words sums) const { return fma(to_floats(sums - offset_), scale_, bias_); }

  // For the first `rows` of them, which start at `row`.
  LITE_INLINE void store(const Words (&sums)[kRows], int64_t row, int rows, NanWatch& watch) const {
    const Requantization& job = job_;
    Region<1, Last> region = region_;
    region.offset = row * region.stride + region.column, region.rows = rows;
    auto each = [&](const auto& body) __attribute__((always_inline)) {
      LITE_UNROLL for (int r = 0; r < kRows; ++r) {
        if (r < rows) body(r, region.offset + r * region.stride);
      }
    };
    Vec x[kRows][1];
    LITE_UNROLL for (int r = 0; r < kRows; ++r) x[r][0] = Vec(sums[r] - offset_);
    if (const QuantizationParams* row_params = job.row_params) {
      each([&](int r, int64_t) __attribute__((always_inline)) {
        const QuantizationParams& own = row_params[row + r];
        x[r][0] = to_floats(Words(x[r][0]) - weight_sums_ * own.zero_point) * own.scale;
      });
    } else if (job.weight_sums) {
      LITE_UNROLL for (int r = 0; r < kRows; ++r) x[r][0] = to_floats(Words(x[r][0]));
    }
    LITE_UNROLL for (int r = 0; r < kRows; ++r) x[r][0] = fma(x[r][0], scale_, bias_);
    if (const uint8_t* addend = job.addend) {
      const Vec scale = load(job.addend_scales + region.column, region.last);
      each([&](int r, int64_t at) __attribute__((always_inline)) {
        x[r][0] = fma(to_floats(widen(addend + at, region.last)), scale, x[r][0]);
      });
    }
    apply_epilogue(x, job.epilogue, region);
    void* out = job.out;
    if (job.quantizes) {
      each([&](int r, int64_t at) __attribute__((always_inline)) {
        watch.see(x[r][0], region.last);
        store_quantized(static_cast<uint8_t*>(out) + at, x[r][0], region.last);
      });
    } else {
      each([&](int r, int64_t at) __attribute__((always_inline)) {
        region.write(static_cast<float*>(out) + at, 0, x[r][0]);
      });
    }
  }

 private:
  const Requantization& job_;
  Region<1, Last> region_;
  Vec scale_, bias_;
  Words weight_sums_, offset_;
};

template <class Last>
[[gnu::noinline]] void requantize_column(const Requantization& job, const SumColumn& first,
                                         Last lanes) {
  SumColumn sums = first;
  constexpr int kRows = kSumRows<Last>;
  const Requantizer<Last> requantizer(job, sums.column, lanes);
  NanWatch watch;
  if (job.is_plain()) {
    requantizer.watch_factors(watch);
    const int64_t stride = job.stride;
    const uint8_t* const addend = job.addend;
    const Vec addend_scale = addend ? load(job.addend_scales + sums.column, lanes) : Vec{};
    uint8_t* const out = static_cast<uint8_t*>(job.out);
    int64_t at = sums.row * stride + sums.column;
    for (; sums.rows > 0; --sums.rows, sums.data += sums.stride, at += stride) {
      Vec x = requantizer.scaled(read<Words>(sums.data));
      if (addend) watch.see(x = fma(to_floats(widen(addend + at, lanes)), addend_scale, x), lanes);
      store_quantized(out + at, x, lanes);
    }
  }
  for (int64_t done = 0; done < sums.rows; done += kRows) {
    const int rows = int(smaller(kRows, sums.rows - done));
    Words group[kRows];
    LITE_UNROLL for (int r = 0; r < kRows; ++r, advance(sums.data, sums.stride)) {
      group[r] = r < rows ? read<Words>(sums.data) : Words{};
    }
    requantizer.store(group, sums.row + done, rows, watch);
  }
  if (watch.has_seen()) report(job.fault, Fault::kNanQuantized);
}

// For a plain job.
template <bool kHasAddend, int kVectors = kGroupVectors>
[[gnu::noinline]] void requantize_group(const Requantization& job, const SumColumn& block) {
  SumColumn sums = block;
  static_assert(kGroupVectors == 4);
  auto of = [&](int v) __attribute__((always_inline)) {
    return Requantizer<Whole>(job, sums.column + v % kVectors * kLanes, {});
  };
  const Requantizer<Whole> vectors[] = {of(0), of(1), of(2), of(3)};
  Vec addend_scales[kVectors];
  NanWatch watch;
  LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
    vectors[v].watch_factors(watch);
    if (kHasAddend) addend_scales[v] = load(job.addend_scales + sums.column + v * kLanes);
  }
  const int64_t stride = job.stride, first = sums.row * stride + sums.column;
  uint8_t* out = static_cast<uint8_t*>(job.out) + first;
  const uint8_t* addend = kHasAddend ? job.addend + first : nullptr;
  for (; sums.rows > 0; --sums.rows, sums.data += sums.stride, out += stride) {
    Vec x[kVectors];
    LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
      x[v] = vectors[v].scaled(read<Words>(sums.data + v * kLanes));
      if constexpr (kHasAddend) {
        x[v] = fma(to_floats(widen(addend + v * kLanes, Whole{})), addend_scales[v], x[v]);
        watch.see(x[v]);
      }
    }
    if (kHasAddend) addend += stride;
    if constexpr (kVectors == kGroupVectors) {
      store_quantized(out, x);
    } else {
      LITE_UNROLL for (int v = 0; v < kVectors; ++v)
          store_quantized(out + v * kLanes, x[v], Whole{});
    }
  }
  if (watch.has_seen()) report(job.fault, Fault::kNanQuantized);
}

// A few columns at a time, since a wide output's rows evict each other from the L1 cache.
template <bool kHasIntegers, int kVectors>
[[gnu::noinline]] void requantize_rows(const Requantization& shared, const SumColumn& block) {
  const Requantization job = shared;
  RowScaling<kVectors> scaling;
  scaling.read(job, block.column);
  Words starts[kVectors], sums[1][kVectors];
  LITE_UNROLL for (int v = 0; v < kVectors; ++v) starts[v] = scaling.start(job, v);
  NanWatch watch;
  const uint32_t* from = block.data;
  const int64_t stride = block.stride, end = block.row + block.rows;
  for (int64_t row = block.row; row < end; ++row, from += stride) {
    LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
      sums[0][v] = read<Words>(from + v * kLanes) + (kHasIntegers ? starts[v] : Words{});
    }
    scaling.template store<kHasIntegers>(sums, job, row, watch);
  }
  if (watch.has_seen()) report(job.fault, Fault::kNanQuantized);
}

}  // namespace

void requantize_columns(const Requantization& job, SumColumn&& sums, int64_t count) {
  auto skip = [&](int lanes) { count -= lanes, sums.data += lanes, sums.column += lanes; };
  for (const bool in_groups = job.is_plain(); in_groups && count >= kGroupLanes;
       skip(kGroupLanes)) {
    job.addend ? requantize_group<true>(job, sums) : requantize_group<false>(job, sums);
  }
  if constexpr (kPanel == 2 * kLanes) {  // Winograd's strips are one panel wide.
    if (count >= kPanel && job.is_plain()) {
      job.addend ? requantize_group<true, 2>(job, sums) : requantize_group<false, 2>(job, sums);
      skip(kPanel);
    }
  }
  for (; job.suits_rows() && count >= kGroupLanes; skip(kGroupLanes)) {
    job.weight_sums ? requantize_rows<true, kGroupVectors>(job, sums)
                    : requantize_rows<false, kGroupVectors>(job, sums);
  }
  if constexpr (kLanes > 4) {
    if (job.suits_rows() && count >= 2 * kLanes) {
      job.weight_sums ? requantize_rows<true, 2>(job, sums) : requantize_rows<false, 2>(job, sums);
      skip(2 * kLanes);
    }
  }
  for (; count >= kLanes; skip(kLanes)) requantize_column(job, sums, Whole{});
  if (count) requantize_column(job, sums, Part(int(count)));
}

void take_off_zero_points(uint32_t* sums, int64_t stride, int64_t rows, int64_t columns,
                          const int8_t* zero_points, const uint32_t* window_sums) {
  for (int64_t column = 0; column < columns; column += kLanes) {
    const int count = int(smaller(kLanes, columns - column));
    if (!has_any(zero_points + column, count)) continue;
    const Words own = widen_signed(zero_points + column, Part(count));
    uint32_t* at = sums + column;
    for (int64_t row = 0; row < rows; ++row, at += stride) {
      write(at, read<Words>(at) - own * window_sums[row * kPanel]);
    }
  }
}

void requantize(const Requantization& job, const SumBlock& block) {
  requantize_columns(job, {block.data, block.stride, 0, block.rows, 0}, block.columns);
}

}  // namespace lite::LITE_ISA
