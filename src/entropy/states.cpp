#include "entropy/states.h"

namespace tensorpress {

Buffer<> statesOf(Bytes symbols, size_t columns) {
  Buffer<> states(symbols.size());
  std::fill_n(states.data(), columns, 0);
  const size_t count = symbols.size() - columns;
  const uint8_t* const above = states.data();
  uint8_t* const below = states.data() + columns;
  const Vec moves = hidden(loadVec(kNextState.data()));
  size_t at = 0;
  for (; columns >= kVecBytes && at + kVecBytes <= count; at += kVecBytes) {
    storeVec(below + at, nextStates(moves, loadVec(above + at), loadVec(&symbols[at])));
  }
#pragma clang loop vectorize(disable) unroll(disable)
  for (; at < count; ++at) below[at] = kNextState[2 * above[at] + (symbols[at] & 1)];
  return states;
}

}  // namespace tensorpress
