// The CRC-32 of zlib.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace lite {
namespace {

struct CrcTables {
  uint32_t entries[4][256] = {};
  CrcTables() {
    for (uint32_t byte = 0; byte < 256; ++byte) {
      uint32_t crc = byte;
      for (auto& table : entries) {
        for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc & 1 ? 0xEDB88320 : 0);
        table[byte] = crc;
      }
    }
  }
};

// Four bytes at a time.
inline uint32_t extend_crc(uint32_t crc, const char* data, size_t size) {
  const CrcTables tables;  // Made in microseconds, which keeps 4 KB out of the library.
  const auto& t = tables.entries;
  for (; size >= 4; size -= 4, data += 4) {
    uint32_t word;
    std::memcpy(&word, data, 4);
    crc ^= word;
    crc = t[3][crc & 255] ^ t[2][crc >> 8 & 255] ^ t[1][crc >> 16 & 255] ^ t[0][crc >> 24];
  }
  for (; size; --size) crc = t[0][(crc ^ uint8_t(*data++)) & 255] ^ (crc >> 8);
  return crc;
}

// A small build does without the quick way, unless each load checks all the weights.
#if defined(LITE_SMALL) && !defined(LITE_CHECKS_WEIGHTS)

inline uint32_t checksum(const char* data, size_t size) { return ~extend_crc(~0u, data, size); }

#else

// The CRC's polynomial divides x^300 + x^155 + x^117 + x^89 + 1, and so also that with x^128 for x.
// The CRC thus stays the same if a word of 128 bits is taken out, and added to those that lie 145,
// 183, 211 and 300 words later. That leaves the tables only the last 300 words.
using CrcWord = uint32_t __attribute__((vector_size(16)));
constexpr size_t kCrcReach = 300;

// The words that were taken out lie before `taken`, and from there on.
[[gnu::noinline]] inline void add_taken_words(const char* data, size_t count, const CrcWord* taken,
                                              CrcWord* out) {
  taken -= kCrcReach;
  for (const CrcWord* end = out + count; out != end; ++out, ++taken, data += sizeof *out) {
    CrcWord word;
    std::memcpy(&word, data, sizeof word);
    *out = word ^ taken[0] ^ taken[89] ^ taken[117] ^ taken[155];
  }
}

inline uint32_t checksum(const char* data, size_t size) {
  constexpr size_t kBlock = 512, kWord = sizeof(CrcWord);
  if (size <= 2 * kCrcReach * kWord) return ~extend_crc(~0u, data, size);
  CrcWord words[kCrcReach + kBlock] = {}, *const next = words + kCrcReach;
  words[0][0] = ~0u;  // The first value, which from here reaches only the first word.
  for (size_t count; (count = std::min(kBlock, size / kWord - kCrcReach));) {
    add_taken_words(data, count, next, next);
    std::memmove(words, words + count, kCrcReach * kWord);
    data += count * kWord, size -= count * kWord;
  }
  std::memset(next, 0, kCrcReach * kWord);
  add_taken_words(data, kCrcReach, next, words);
  const uint32_t crc = extend_crc(0, reinterpret_cast<const char*>(words), kCrcReach * kWord);
  return ~extend_crc(crc, data + kCrcReach * kWord, size % kWord);
}

#endif

}  // namespace
}  // namespace lite
