#pragma once

#include <cstdlib>

#include "../cpp/copy.h"
#include "base/reader.h"

namespace tensorpress {

void fuzz(Reader in);

inline void require(bool holds) {
  if (!holds) std::abort();
}

}  // namespace tensorpress

// NOLINTNEXTLINE(misc-definitions-in-headers): each fuzzer is a program of one file.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tensorpress::fuzz(tensorpress::Reader({data, size}));
  return 0;
}
