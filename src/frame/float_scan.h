// Finds the floats in bytes of unknown format, by their statistics alone.
#pragma once

#include <vector>

#include "code/encoders.h"

namespace tensorpress {

struct FoundRun {
  size_t start;
  size_t size;
  Elements elements;
};

// Runs of whole elements that cover `data`, in order.
std::vector<FoundRun> findRuns(Bytes data);

}  // namespace tensorpress
