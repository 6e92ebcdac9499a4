#pragma once

#include <array>

#include "base/memory.h"

namespace tensorpress {

// Zip's CRC-32, going on from that of the bytes before.
inline uint32_t crc32(Bytes bytes, uint32_t crc) {
  static constexpr auto kTable = [] {
    std::array<uint32_t, 256> table{};
    for (uint32_t byte = 0; byte < table.size(); ++byte) {
      table[byte] = byte;
      for (int bit = 0; bit < 8; ++bit)
        table[byte] = table[byte] >> 1 ^ (table[byte] & 1) * 0xedb88320;
    }
    return table;
  }();
  crc = ~crc;
  for (const uint8_t byte : bytes) crc = crc >> 8 ^ kTable[(crc ^ byte) & 0xff];
  return ~crc;
}

}  // namespace tensorpress
