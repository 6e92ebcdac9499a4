#include "frame/frame.h"

namespace tensorpress {
namespace {

constexpr Status kBrokenList = corrupt("a frame's segments do not add up");

// Calls `visit(group, start, size)` for each segment. A group's number is its rank by first use.
template <class Visit>
Status forEachSegment(Bytes list, size_t total, Visit visit) {
  Reader in(list);
  size_t start = 0;
  while (!in.rest().empty()) {
    const size_t group = in.varint();
    const size_t size = in.varint();
    TP_TRY(in.status());
    if (size == 0 || size > total - start || !visit(group, start, size)) return kBrokenList;
    start += size;
  }
  return start == total ? Status{} : kBrokenList;
}

struct Group {
  size_t firstStart = 0;
  size_t firstSize = 0;
  size_t size = 0;
  const uint8_t* next = nullptr;  // in the scratch space, if there are several segments
};

}  // namespace

Status decodeFrame(Bytes frame, MutableBytes out, bool holdsBase) {
  BlockReader in(frame, out.size());
  const size_t listSize = in.varint();
  if (listSize == 0) {
    TP_TRY(in.decode(out, holdsBase));
    return in.finish();
  }
  if (listSize > out.size()) return kBrokenList;
  Decoded list;
  TP_TRY(in.decode(listSize, list));

  const Buffer<Group> groups(listSize / 2);
  size_t count = 0;
  TP_TRY(forEachSegment(list.bytes, out.size(), [&](size_t group, size_t start, size_t size) {
    if (group > count) return false;
    if (group == count) groups[count++] = {start, size};
    groups[group].size += size;
    return true;
  }));

  const Buffer<> scratch(out.size());
  MutableBytes unused = scratch;
  for (Group& group : groups.first(count)) {
    if (group.size == group.firstSize) {
      TP_TRY(in.decode(out.subspan(group.firstStart, group.size), holdsBase));
    } else {
      TP_TRY(in.decode(unused.first(group.size)));
      group.next = unused.data();
      unused = unused.subspan(group.size);
    }
  }
  TP_TRY(in.finish());
  return forEachSegment(list.bytes, out.size(), [&](size_t group, size_t start, size_t size) {
    const uint8_t*& next = groups[group].next;
    if (next != nullptr) copyBytes({std::exchange(next, next + size), size}, &out[start]);
    return true;
  });
}

}  // namespace tensorpress
