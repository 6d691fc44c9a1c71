// A module's memory never shrinks, so pages come from the heap, which can use them again.
#include "platform/pages.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace lite {
namespace {

constexpr size_t kPage = 4096;

}  // namespace

void* allocate_aligned(size_t size, size_t alignment) {
  void* start = nullptr;
  return posix_memalign(&start, alignment, size) == 0 ? start : nullptr;
}

void free_aligned(void* start) { std::free(start); }

void* allocate_pages(size_t size) { return allocate_aligned(size, 64); }

// The system gives the engine a page once it is written, so those that hold zeros are only read.
void* reserve_pages(size_t size) {
  const size_t pages = (size + kPage - 1) / kPage;
  auto* start = static_cast<uint64_t*>(allocate_aligned(std::max<size_t>(pages, 1) * kPage, kPage));
  constexpr size_t kWords = kPage / sizeof *start;
  for (size_t page = 0; start && page < pages; ++page) {
    uint64_t *words = start + page * kWords, bits = 0;
    for (size_t i = 0; i < kWords; ++i) bits |= words[i];
    if (bits) std::memset(words, 0, kPage);
  }
  return start;
}

void free_pages(void* start, size_t) { std::free(start); }

}  // namespace lite
