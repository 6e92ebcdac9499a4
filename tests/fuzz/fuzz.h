#pragma once

#include <cstdlib>
#include <vector>

#include "base/reader.h"

namespace tensorpress {

void fuzz(Reader in);

inline void require(bool holds) {
  if (!holds) std::abort();
}

// Sized exactly, so that ASan sees any access past the end.
inline std::vector<uint8_t> copyOf(Bytes bytes) { return {bytes.begin(), bytes.end()}; }

}  // namespace tensorpress

// NOLINTNEXTLINE(misc-definitions-in-headers): each fuzzer is a program of one file.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tensorpress::fuzz(tensorpress::Reader({data, size}));
  return 0;
}
