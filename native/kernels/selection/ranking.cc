// A bucket sort over the keys' own range. Unlike a comparison sort, it has no branch to mispredict.
#include "kernels/selection/ranking.h"

#include <algorithm>

namespace lite {
namespace {

constexpr int64_t kFewItems = 16;
constexpr int kMostBucketBits = 8;

// Keeps the `count` least in order, and so passes over most of many items with one comparison.
void insert_each(Ranked* items, int64_t size, int64_t count) {
  for (int64_t i = 1; i < size; ++i) {
    const Ranked item = items[i];
    int64_t at = std::min(i, count);
    if (item.key >= items[at - 1].key) continue;
    for (at = std::min(at, count - 1); at && item.key < items[at - 1].key; --at)
      items[at] = items[at - 1];
    items[at] = item;
  }
}

int bit_width(uint64_t x) { return 64 - __builtin_clzll(x); }

}  // namespace

void sort_first(Ranked* items, int64_t size, int64_t count, Ranked* spare) {
  if (count <= kFewItems) return count ? insert_each(items, size, count) : void();
  uint64_t low = items[0].key, high = low;
  for (int64_t i = 1; i < size; ++i)
    low = std::min(low, items[i].key), high = std::max(high, items[i].key);
  if (low == high) return;
  const int shift = std::max(bit_width(high - low) - std::min(bit_width(size), kMostBucketBits), 0);
  auto bucket_of = [&](const Ranked& item) { return (item.key - low) >> shift; };
  int64_t ends[1 << kMostBucketBits];
  std::fill_n(ends, ((high - low) >> shift) + 1, 0);
  for (int64_t i = 0; i < size; ++i) ++ends[bucket_of(items[i])];
  uint64_t buckets = 0;  // Those that hold the first `count`.
  int64_t kept = 0;
  for (; kept < count; ++buckets) kept += ends[buckets], ends[buckets] = kept - ends[buckets];
  int64_t found = 0;
  for (int64_t i = 0; i < size; ++i) {
    spare[found] = items[i];
    found += bucket_of(items[i]) < buckets;
  }
  for (int64_t i = 0; i < kept; ++i) items[ends[bucket_of(spare[i])]++] = spare[i];
  for (int64_t first = 0, *end = ends; first < count; first = *end++) {
    if (*end - first > 1)
      sort_first(items + first, *end - first, std::min(*end, count) - first, spare);
  }
}

}  // namespace lite
