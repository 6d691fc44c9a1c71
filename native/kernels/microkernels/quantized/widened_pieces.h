// Many rows of floats by narrow weights, which are widened into the cache for the float32 GEMM.
#pragma once

#include "kernels/microkernels/gemm/piece.h"
#include "kernels/microkernels/quantized/api.h"
#include "kernels/microkernels/quantized/tile_size.h"
#include "kernels/microkernels/register_epilogue.h"
#include "simd/integers.h"

namespace lite::LITE_ISA {
namespace {

// Some runs of a panel, as a panel of floats. The CPU's own prefetcher stops at each page.
template <class Method, bool kScales = false>
void widen_runs(const char* from, int64_t runs, const float* scales, float* to) {
  for (; runs > 0; --runs, from += kPanel * Method::kRunBytes, to += Method::kParts * kPanel) {
    __builtin_prefetch(reinterpret_cast<const void*>(uintptr_t(from) + 2048));
    LITE_UNROLL for (int lane = 0; lane < kPanel; lane += kLanes) {
      const Words run = Method::load_run(from + lane * Method::kRunBytes);
      LITE_UNROLL for (int part = 0; part < Method::kParts; ++part) {
        const Vec weights = Vec(Method::part(run, part));
        store(to + part * kPanel + lane, kScales ? weights * load(scales + lane) : weights);
      }
    }
  }
}

// A whole strip's first tile, which keeps the weights that it widens. Their stores then go on
// behind its products.
template <class Method>
void widen_in_tile(const Gemm& p, const char* from, int64_t panel_bytes, bool resumes) {
  constexpr int kRows = kMaxRows, kVectors = kMaxVectors;
  Vec sums[kRows][kVectors] = {};
  if (resumes) LITE_EACH_SUM sums[r][v] = load(p.c + r * p.c_stride + v * kLanes);
  float* to = const_cast<float*>(p.b);
  const int64_t panel_stride = p.panel_stride, a_stride = p.a_stride;
  for (const float *a = p.a, *end = a + p.depth; a != end; from += kPanel * Method::kRunBytes) {
    LITE_UNROLL for (int part = 0; part < Method::kParts; ++part, ++a, to += kPanel) {
      Vec weights[kVectors];
      LITE_UNROLL for (int v = 0; v < kVectors; ++v) {
        const int panel = v * kLanes / kPanel, lane = v * kLanes % kPanel;
        const Words run = Method::load_run(from + panel * panel_bytes + lane * Method::kRunBytes);
        weights[v] = Vec(Method::part(run, part));
        store(to + panel * panel_stride + lane, weights[v]);
        // Stores that go from panel to panel would each wait for their line.
        if (kLanes == kPanel) __builtin_prefetch(to + panel * panel_stride + 8 * kPanel);
      }
      LITE_EACH_SUM add_product(sums[r][v], splat(a[r * a_stride]), weights[v]);
      asm volatile("" : "+r"(from));  // Each part loads its run again, for want of registers.
    }
  }
  LITE_EACH_SUM store(p.c + r * p.c_stride + v * kLanes, sums[r][v]);
}

// A method, without the template that would copy `widen_pieces` for each.
struct Widening {
  void (*runs)(const char* from, int64_t runs, const float* scales, float* to);
  void (*in_tile)(const Gemm&, const char* from, int64_t panel_bytes, bool resumes);
  int run_bytes, parts;
};
constexpr bool kWidensInTile = kLanes > 4;
template <class Method>
constexpr Widening kWidening{widen_runs<Method>, kWidensInTile ? widen_in_tile<Method> : nullptr,
                             Method::kRunBytes, Method::kParts};

// Whether the float32 GEMM's last steps, a scale, a shift and a residual, are all that the job has.
bool suits_register_epilogue(const Requantization& job) {
  const RegisterEpilogue& f = job.epilogue;
  return job.suits_rows() && !job.quantizes && f.activation == Activation::kNone && !f.scale.data &&
         !f.shift.data && !(f.residual_before && f.residual_after);
}

// Of a piece. The deepest of AVX-512's would be most of a small stack, so they lie in scratch.
constexpr int64_t kPieceDepth = kLanes > 4 ? 384 : 192, kStackDepth = kLanes == 8 ? 384 : 192;

// Widens a piece of the weights once, and passes all the rows over it, which are more than a
// tile's. Each sum is still one chain, and so has the same bits as where every tile widens its
// weights.
[[gnu::noinline]] void widen_pieces(const QuantizedGemm& p, const Widening& widening) {
  const int run_bytes = widening.run_bytes, parts = widening.parts;
  constexpr int64_t kStrip = kMaxVectors * kLanes;
  alignas(64) float on_stack[kStrip * kStackDepth];
  float* const panels = p.deep_panels ? p.deep_panels : on_stack;
  const int64_t runs = p.runs - p.unread_runs, most = p.deep_panels ? kPieceDepth : kStackDepth;
  const int64_t pieces = larger((runs * parts - 1) / most + 1, 1);
  const int64_t length = ((runs + pieces - 1) / pieces + 3) / 4 * 4;
  auto weights = [&](int64_t column, int64_t run) {
    return p.b + (column * p.runs + run * kPanel) * run_bytes;
  };
  Gemm piece{};
  piece.segments = 1, piece.a_stride = p.runs * parts;
  piece.b = panels, piece.b_stride = kPanel, piece.panel_stride = length * parts * kPanel;
  piece.prefetch_b = p.prefetch_b, piece.c_stride = p.output ? p.output->stride : p.c_stride;
  float* const c = static_cast<float*>(p.output ? p.output->out : p.c);
  const int64_t columns = p.output ? p.columns : (p.columns + kLanes - 1) / kLanes * kLanes;
  for (int64_t run = 0; run == 0 || run < runs; run += larger(length, 1)) {
    const int64_t count = smaller(length, runs - run);
    piece.depth = count * parts;
    for (int64_t column = 0; column < p.columns; column += kStrip) {
      piece.c = c + column, piece.columns = smaller(kStrip, columns - column);
      const float*& residual = piece.epilogue.residual_after;
      if (const Requantization* job = p.output; job && run + length >= runs) {
        const RegisterEpilogue& f = job->epilogue;
        piece.epilogue.scale = {job->scales.data + column * job->scales.step, job->scales.step};
        piece.epilogue.shift = {f.bias.data + column * f.bias.step, f.bias.step};
        residual = f.residual_before ? f.residual_before : f.residual_after;
        if (residual) residual += column;
      }
      piece.rows = p.rows, piece.a = reinterpret_cast<const float*>(p.a) + run * parts;
      if (kWidensInTile && piece.columns == kStrip) {
        widening.in_tile(piece, weights(column, run), p.runs * kPanel * run_bytes, run > 0);
        if (piece.epilogue.scale.data) {
          Gemm ends = piece;
          ends.rows = kMaxRows, ends.segments = 0;
          gemm_piece(ends, true, nullptr);
          if (residual) residual += kMaxRows * piece.c_stride;
        }
        piece.rows -= kMaxRows, piece.a += kMaxRows * piece.a_stride;
        piece.c += kMaxRows * piece.c_stride;
      } else {
        for (int64_t at = 0; at < piece.columns; at += kPanel) {
          widening.runs(weights(column + at, run), count, nullptr, panels + at * length * parts);
        }
      }
      const bool turns = column + kStrip >= p.columns && run + length < runs;
      const int64_t next_run = turns ? run + length : column + kStrip < p.columns ? run : 0;
      const char* next = weights(turns ? 0 : column + kStrip, next_run);
      // A piece of several panels is scattered, so each fetches its share of the next strip.
      if (kStrip > kPanel) next = weights(column + kStrip, 0) + run * kStrip * run_bytes;
      gemm_piece(piece, run > 0, next);
    }
  }
}

}  // namespace
}  // namespace lite::LITE_ISA
