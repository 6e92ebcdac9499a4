#include "frame/float_scan.h"
#include "frame/frame.h"

namespace tensorpress {
namespace {

// A shorter run costs less among the plain bytes than as a segment.
constexpr size_t kShortestSegment = 32;
// A shorter run shares a table with the others of its type.
constexpr size_t kShortestOwnGroup = 1024;

// In place of the size of the list of segments.
constexpr size_t kOneBlock = 0;

}  // namespace

Status FrameEncoder::addExact(size_t size, Elements elements) {
  if (elements.width() == 0 || size % elements.width() != 0)
    return invalid("a piece does not hold whole elements");
  Bytes bytes;
  TP_TRY(takePiece(size, bytes));
  if (elements.type != Element::Unknown) {
    addRun(bytes, elements);
    return {};
  }
  for (const FoundRun& run : findRuns(bytes))
    addRun(bytes.subspan(run.start, run.size), run.elements);
  return {};
}

Status FrameEncoder::addCoded(size_t size, Bytes block) {
  Bytes bytes;
  TP_TRY(takePiece(size, bytes));
  addSegment(bytes, newGroup({}));
  groups_.back().block.assign(block.begin(), block.end());
  return {};
}

Status FrameEncoder::finish(Writer& out) {
  if (data_.empty() || data_.size() > kLargestFrame)
    return invalid("a frame must hold 1 byte to 2 MiB");
  if (covered_ != data_.size()) return invalid("the pieces do not cover their frame");
  const size_t start = out.size();
  closeSegment();
  out.varint(groups_.size() == 1 ? kOneBlock : list_.size());
  if (groups_.size() > 1) encodeElements(list_.bytes(), {}, out);
  for (const Group& group : groups_) writeGroup(group, out);
  if (out.size() - start > data_.size() + 2) {
    out.truncate(start);
    out.varint(kOneBlock);
    encodeStored(data_, out);
  }
  return {};
}

Status FrameEncoder::takePiece(size_t size, Bytes& bytes) {
  if (size > data_.size() - covered_) return invalid("a piece reaches past its frame");
  bytes = data_.subspan(std::exchange(covered_, covered_ + size), size);
  storedBytes_.push_back(0);
  return {};
}

void FrameEncoder::addRun(Bytes bytes, Elements elements) {
  if (bytes.empty()) return;
  if (bytes.size() < kShortestSegment || elements.type == Element::Unknown) elements = {};
  const bool shared = elements.type == Element::Plain || bytes.size() < kShortestOwnGroup;
  addSegment(bytes, shared ? sharedGroup(elements) : newGroup(elements));
}

void FrameEncoder::addSegment(Bytes bytes, size_t group) {
  groups_[group].segments.push_back({bytes, storedBytes_.size() - 1});
  groups_[group].size += bytes.size();
  if (group != openGroup_) closeSegment();
  openGroup_ = group;
  openSize_ += bytes.size();
}

size_t FrameEncoder::newGroup(Elements elements) {
  groups_.push_back({.elements = elements});
  return groups_.size() - 1;
}

size_t FrameEncoder::sharedGroup(Elements elements) {
  for (const size_t index : shared_) {
    const Elements& other = groups_[index].elements;
    if (other.type == elements.type && other.fields == elements.fields) return index;
  }
  return shared_.emplace_back(newGroup({elements.type, 0, elements.fields}));
}

void FrameEncoder::closeSegment() {
  if (openSize_ == 0) return;
  list_.varint(openGroup_);
  list_.varint(std::exchange(openSize_, 0));
}

void FrameEncoder::writeGroup(const Group& group, Writer& out) {
  Writer gathered;
  if (group.segments.size() > 1) {
    for (const Segment& segment : group.segments) gathered.append(segment.bytes);
  }
  const Bytes data = gathered.size() > 0 ? gathered.bytes() : group.segments[0].bytes;
  const size_t start = out.size();
  if (group.block.empty()) {
    encodeElements(data, group.elements, out);
  } else {
    out.append(group.block);
  }
  if (out.size() - start > data.size()) {
    out.truncate(start);
    encodeStored(data, out);
  }
  const double ratio = static_cast<double>(out.size() - start) / static_cast<double>(group.size);
  for (const Segment& segment : group.segments) {
    storedBytes_[segment.piece] += ratio * static_cast<double>(segment.bytes.size());
  }
}

void encodeHuffmanFrame(Bytes data, Writer& out) {
  out.varint(kOneBlock);
  encodeOrderZero(data, out);
}

}  // namespace tensorpress
