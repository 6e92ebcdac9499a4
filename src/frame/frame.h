// A frame cuts its bytes into segments, and gathers the segments into groups. Each group is one
// block, so that graph bytes or tiny tensors share a table however they are interleaved.
#pragma once

#include <vector>

#include "code/encoders.h"

namespace tensorpress {

constexpr size_t kLargestFrame = size_t{2} << 20;

// Takes a frame's pieces in order.
class FrameEncoder {
 public:
  // `data` is what the frame will restore. It is not read before its piece is added.
  explicit FrameEncoder(Bytes data) : data_(data) {}

  Status addExact(size_t size, Elements elements);
  // For a piece that has its block already.
  Status addCoded(size_t size, Bytes block);
  // The pieces must cover the data. The frame is never more than two bytes longer.
  Status finish(Writer& out);

  // A piece's share of the finished frame.
  [[nodiscard]] double storedBytes(size_t piece) const { return storedBytes_[piece]; }

 private:
  struct Segment {
    Bytes bytes;
    size_t piece;
  };

  struct Group {
    Elements elements;
    size_t size = 0;
    std::vector<Segment> segments;
    std::vector<uint8_t> block;
  };

  Status takePiece(size_t size, Bytes& bytes);
  void addRun(Bytes bytes, Elements elements);
  void addSegment(Bytes bytes, size_t group);
  size_t newGroup(Elements elements);
  size_t sharedGroup(Elements elements);
  void closeSegment();
  void writeGroup(const Group& group, Writer& out);

  Bytes data_;
  size_t covered_ = 0;
  std::vector<double> storedBytes_;
  std::vector<Group> groups_;
  std::vector<size_t> shared_;
  Writer list_;
  size_t openGroup_ = 0;
  size_t openSize_ = 0;
};

// A frame of one block, with no model of the data but its histogram.
void encodeHuffmanFrame(Bytes data, Writer& out);

// For an update's frame, `out` holds the base's bytes.
Status decodeFrame(Bytes frame, MutableBytes out, bool holdsBase = false);

// The block that restores exactly the `size` bytes at `start`. Empty if there is none.
Bytes blockAt(Bytes frame, size_t frameSize, size_t start, size_t size);

}  // namespace tensorpress
