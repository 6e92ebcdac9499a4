#pragma once

#include "base/simd.h"

namespace tensorpress {

// Calls `visit(four, position)` for all of `values`. Zeros fill the last vector up.
template <class Visit>
TP_INLINE inline void forEachFour(std::span<const float> values, Visit visit) {
  size_t at = 0;
  for (; at + 4 <= values.size(); at += 4) visit(loadVec(&values[at]), at);
  if (at == values.size()) return;
  std::array<float, 4> last{};
  std::ranges::copy(values.subspan(at), last.begin());
  visit(loadVec(last.data()), at);
}

inline double sumOfLanes(Vec floats) {
  const auto lanes = lanesOf<float>(floats);
  return (double{lanes[0]} + lanes[1]) + (double{lanes[2]} + lanes[3]);
}

}  // namespace tensorpress
