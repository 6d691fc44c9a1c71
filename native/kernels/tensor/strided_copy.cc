// Merges the axes of a strided copy, and shares its planes among the threads.
#include "kernels/tensor/strided_copy.h"

#include <cstring>

#include "kernels/host_kernel.h"
#include "runtime/tailoring.h"

namespace lite {

void StridedCopy::add_axis(int64_t size, int64_t from_stride, int64_t to_stride) {
  count_ *= size;
  if (size == 1) return;
  Axis* outer = rank_ ? &axes_[rank_ - 1] : nullptr;
  if (outer && outer->from == size * from_stride && outer->to == size * to_stride) {
    *outer = {outer->size * size, from_stride, to_stride};
  } else {
    axes_[rank_++] = {size, from_stride, to_stride};
  }
}

void StridedCopy::copy_plane(const char* from, char* to, Axis rows, Axis columns,
                             const Microkernels& microkernels) const {
  // To repeat each element a few times is to transpose as many copies of a row.
  const bool turns = columns.from > 1 || (columns.from == 0 && columns.size <= kPanel);
  if (item_size_ == sizeof(float) && rows.from == 1 && columns.to == 1 && turns) {
    return microkernels.transpose(reinterpret_cast<const float*>(from), columns.from,
                                  reinterpret_cast<float*>(to), rows.to, columns.size, rows.size);
  }
  constexpr int64_t kShortRow = 512;
  if (item_size_ == sizeof(float) && columns.from == 1 && columns.to == 1 &&
      columns.size <= kShortRow) {
    return microkernels.copy_rows({reinterpret_cast<const float*>(from), rows.from, nullptr,
                                   reinterpret_cast<float*>(to), rows.to, rows.size, columns.size});
  }
  with_size(item_size_, [&](auto item) {
    using T = decltype(item);
    for (int64_t row = 0; row < rows.size; ++row) {
      const T* in = reinterpret_cast<const T*>(from) + row * rows.from;
      T* out = reinterpret_cast<T*>(to) + row * rows.to;
      if (columns.from == 1 && columns.to == 1) {
        std::memmove(out, in, columns.size * sizeof(T));
      } else if (columns.from == 0 && columns.to == 1) {
        std::fill_n(out, columns.size, *in);
      } else {
        for (int64_t i = 0; i < columns.size; ++i) out[i * columns.to] = in[i * columns.from];
      }
    }
  });
}

// The work goes by planes of two axes: the output's last, and the input's if that is another.
void StridedCopy::run(const char* from, char* to, HostContext& context) const {
  if (count_ == 0) return;
  Axis outer[kMaxRank] = {}, rows{1, 0, 0}, columns{1, 1, 1};
  int rank = rank_;
  std::copy_n(axes_, rank, outer);
  if (rank) columns = outer[--rank];
  if (rank) {
    Axis* dense = std::find_if(outer, outer + rank - 1, [](Axis axis) { return axis.from == 1; });
    std::rotate(dense, dense + 1, outer + rank);
    rows = outer[--rank];
  }
  // A tiny plane would cost more to start than to copy, so the longest axis takes the place of one.
  constexpr int64_t kTinyPlane = 32;
  if (!kIsSmallBuild && rank && rows.size * columns.size < kTinyPlane) {
    Axis* longest =
        std::max_element(outer, outer + rank, [](Axis a, Axis b) { return a.size < b.size; });
    if (longest->size >= kTinyPlane) {
      std::rotate(longest, longest + 1, outer + rank);
      if (columns.from != 1) std::swap(rows, columns);
      std::swap(outer[rank - 1], columns.from == 1 && columns.to == 1 ? rows : columns);
    }
  }
  constexpr int64_t kPieceElements = 8192, kSquare = 16;
  const int64_t width = std::min(columns.size, kPieceElements);
  const int64_t height = round_up(ceil_div(kPieceElements, width), kSquare);
  const int64_t across = ceil_div(columns.size, width), down = ceil_div(rows.size, height);
  const int64_t tasks = count_ / (rows.size * columns.size) * down * across;
  context.pool.for_ranges(
      tasks, double(count_ * item_size_) / 12, [&](int64_t begin, int64_t end, int) {
        for (int64_t task = begin; task < end; ++task) {
          int64_t column = task % across * width, row = task / across % down * height;
          int64_t source = row * rows.from + column * columns.from;
          int64_t target = row * rows.to + column * columns.to;
          for (int64_t axis = rank - 1, rest = task / across / down; axis >= 0; --axis) {
            source += rest % outer[axis].size * outer[axis].from;
            target += rest % outer[axis].size * outer[axis].to;
            rest /= outer[axis].size;
          }
          copy_plane(from + source * item_size_, to + target * item_size_,
                     {std::min(height, rows.size - row), rows.from, rows.to},
                     {std::min(width, columns.size - column), columns.from, columns.to},
                     context.microkernels);
        }
      });
}

}  // namespace lite
