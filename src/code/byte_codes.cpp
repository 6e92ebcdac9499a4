// 8-bit weights are codes already, with a step of 1. Those that we made ourselves follow the
// trellis.
#include "code/grid.h"
#include "entropy/states.h"

namespace tensorpress {
namespace {

// Chain `i` starts at value `i × across`, and its values lie `along` apart.
struct Chains {
  size_t count;
  size_t across;
  size_t along;
};

bool followTrellis(Bytes data, uint8_t zero, Chains chains) {
  std::vector<uint8_t> states(chains.count);
  for (size_t place = 0; place < data.size() / chains.count; ++place) {
    for (size_t i = 0; i < chains.count; ++i) {
      const uint8_t value = data[i * chains.across + place * chains.along];
      if ((value & 1) != oddnessOf(states[i]) && value != zero) return false;
      states[i] = kNextState[2 * states[i] + (value >> 1 & 1)];
    }
  }
  return true;
}

size_t columnsOf(Bytes data, Elements elements) {
  return elements.columns > 0 && data.size() % elements.columns == 0 ? elements.columns
                                                                     : data.size();
}

uint8_t zeroOf(Elements elements) { return elements.type == Element::Uint8 ? 128 : 0; }

}  // namespace

Codes codesOfBytes(Bytes data, Elements elements) {
  const size_t columns = columnsOf(data, elements);
  Codes codes{elements.type,
              1,
              std::vector(data.size() / columns, kUnitFactor),
              std::vector(columns, kUnitFactor),
              Pattern::Free,
              Buffer<int32_t>(data.size())};
  const uint8_t zero = zeroOf(elements);
  for (size_t i = 0; i < data.size(); ++i) codes.values[i] = (data[i] ^ zero ^ 128) - 128;
  return codes;
}

std::optional<Codes> codesOnTrellis(Bytes data, Elements elements) {
  const size_t columns = columnsOf(data, elements);
  const bool isDown = followTrellis(data, zeroOf(elements), {columns, 1, columns});
  if (!isDown && !followTrellis(data, zeroOf(elements), {data.size() / columns, columns, 1}))
    return std::nullopt;
  Codes codes = codesOfBytes(data, elements);
  codes.pattern = isDown ? Pattern::TrellisDownColumns : Pattern::TrellisAlongRows;
  return codes;
}

}  // namespace tensorpress
