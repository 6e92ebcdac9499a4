#include <vector>

#include "codec/float_scan.h"
#include "codec/frame.h"
#include "codec/probe.h"

namespace tensorpress {
namespace {

// A shorter run costs less among the plain bytes than as a segment.
constexpr size_t kShortestSegment = 32;
// A shorter run shares a table with the others of its type.
constexpr size_t kShortestOwnGroup = 1024;

struct Segment {
  MutableBytes bytes;
  Piece* piece;
};

void encodeLossy(const Segment& segment, Writer& out) {
  Piece& piece = *segment.piece;
  const Buffer<> restored(piece.size);
  Writer grid;
  const auto distortion =
      encodeGrid(segment.bytes, piece.layout, piece.quantization, restored, grid);
  piece.finite = distortion.has_value();
  const size_t count = piece.size / piece.layout.width();
  const ValueSample sample = sampleValues(segment.bytes, piece.layout.width());
  // Exact coding can win only against a fine grid, or where values repeat.
  if (!distortion || 8 * grid.size() > 9 * count || 2 * sample.distinct < sample.size ||
      repeatedShare(segment.bytes) > 0.25) {
    const size_t start = out.size();
    encodeElements(segment.bytes, piece.layout, out);
    const size_t exact = std::min(out.size() - start, piece.size);
    const bool isMask = sample.distinct <= 3 && 4 * exact <= count;
    if (!distortion || isMask || exact <= grid.size()) return;
    out.truncate(start);
  }
  out.append(grid.bytes());
  copyBytes(restored, segment.bytes.data());
  piece.distortion = *distortion;
}

struct Group {
  Layout layout;
  size_t size = 0;
  std::vector<Segment> segments;
};

class FrameEncoder {
 public:
  void add(Segment segment, Layout layout) {
    const size_t size = segment.bytes.size();
    if (size == 0) return;
    if (size < kShortestSegment || layout.element == Element::Unknown) layout = {};
    const bool shared = layout.element == Element::Plain || size < kShortestOwnGroup;
    const size_t index = shared ? sharedGroup(layout) : newGroup(layout);
    groups_[index].segments.push_back(segment);
    groups_[index].size += size;
    if (index != openGroup_) closeSegment();
    openGroup_ = index;
    openSize_ += size;
  }

  void write(Writer& out) {
    closeSegment();
    out.varint(groups_.size() == 1 ? 0 : list_.size());
    if (groups_.size() > 1) encodeElements(list_.bytes(), {}, out);
    for (const Group& group : groups_) writeGroup(group, out);
  }

 private:
  size_t newGroup(Layout layout) {
    groups_.push_back({.layout = layout});
    return groups_.size() - 1;
  }

  size_t sharedGroup(Layout layout) {
    for (const size_t index : shared_) {
      const Layout& other = groups_[index].layout;
      if (other.element == layout.element && other.fields == layout.fields) return index;
    }
    return shared_.emplace_back(newGroup({layout.element, 0, layout.fields}));
  }

  void closeSegment() {
    if (openSize_ == 0) return;
    list_.varint(openGroup_);
    list_.varint(std::exchange(openSize_, 0));
  }

  static void writeGroup(const Group& group, Writer& out) {
    Writer gathered;
    if (group.segments.size() > 1) {
      for (const Segment& segment : group.segments) gathered.append(segment.bytes);
    }
    const Bytes data = gathered.size() > 0 ? gathered.bytes() : group.segments[0].bytes;
    const size_t start = out.size();
    const Segment& first = group.segments[0];
    if (data.size() >= kShortestOwnGroup && group.segments.size() == 1 &&
        first.piece->quantization.step > 0) {
      encodeLossy(first, out);
    } else {
      encodeElements(data, group.layout, out);
    }
    if (out.size() - start > data.size()) {
      out.truncate(start);
      encodeStored(data, out);
    }
    const double ratio = static_cast<double>(out.size() - start) / static_cast<double>(group.size);
    for (const Segment& segment : group.segments) {
      segment.piece->storedBytes += ratio * static_cast<double>(segment.bytes.size());
    }
  }

  std::vector<Group> groups_;
  std::vector<size_t> shared_;
  Writer list_;
  size_t openGroup_ = 0;
  size_t openSize_ = 0;
};

Status checkPieces(size_t size, std::span<const Piece> pieces) {
  if (size == 0 || size > kLargestFrame) return invalid("a frame must hold 1 byte to 2 MiB");
  for (const Piece& piece : pieces) {
    const size_t width = piece.layout.width();
    if (piece.size > size || width == 0 || piece.size % width != 0) {
      return invalid("a piece does not hold whole elements of its frame");
    }
    const bool isFloat =
        piece.layout.element >= Element::Float16 && piece.layout.element <= Element::Float32;
    if (piece.quantization.step > 0 && !isFloat) return invalid("only floats can be quantized");
    size -= piece.size;
  }
  return size == 0 ? Status{} : invalid("the pieces do not cover their frame");
}

}  // namespace

Status encodeFrame(MutableBytes data, std::span<Piece> pieces, Writer& out) {
  TP_TRY(checkPieces(data.size(), pieces));
  FrameEncoder encoder;
  size_t at = 0;
  for (Piece& piece : pieces) {
    const MutableBytes bytes = data.subspan(std::exchange(at, at + piece.size), piece.size);
    if (piece.layout.element != Element::Unknown) {
      encoder.add({bytes, &piece}, piece.layout);
      continue;
    }
    for (const FoundRun& run : findRuns(bytes)) {
      encoder.add({bytes.subspan(run.start, run.size), &piece}, run.layout);
    }
  }
  const size_t start = out.size();
  encoder.write(out);
  if (out.size() - start > data.size() + 2) {
    out.truncate(start);
    out.varint(0);
    encodeStored(data, out);
  }
  return {};
}

}  // namespace tensorpress
