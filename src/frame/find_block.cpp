#include "frame/frame.h"

namespace tensorpress {

// A block does not state its length, so those before it are decoded.
Bytes blockAt(Bytes frame, size_t frameSize, size_t start, size_t size) {
  BlockReader in(frame, frameSize);
  const size_t listSize = in.varint();
  if (listSize == 0) return start == 0 && size == frameSize ? in.rest() : Bytes{};
  Decoded list;
  if (listSize > frameSize || !in.decode(listSize, list).ok()) return {};

  std::vector<size_t> groupSizes;
  size_t wanted = SIZE_MAX;
  Reader segments(list.bytes);
  for (size_t at = 0; !segments.rest().empty();) {
    const size_t group = segments.varint();
    const size_t length = segments.varint();
    if (group > groupSizes.size() || length == 0 || length > frameSize - at) return {};
    if (group == groupSizes.size()) groupSizes.push_back(0);
    groupSizes[group] += length;
    if (at == start && length == size) wanted = group;
    at += length;
  }
  if (wanted == SIZE_MAX || groupSizes[wanted] != size) return {};

  Bytes rest;
  for (size_t group = 0; group <= wanted; ++group) {
    rest = in.rest();
    if (Decoded restored; !in.decode(groupSizes[group], restored).ok()) return {};
  }
  return rest.first(rest.size() - in.rest().size());
}

}  // namespace tensorpress
