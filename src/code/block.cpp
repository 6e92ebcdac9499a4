#include "code/block.h"

#include "code/nibbles.h"
#include "entropy/huffman.h"

namespace tensorpress {
namespace {

// Bounds the stack and the scratch memory that a hostile frame can ask for.
constexpr int kDeepestBlock = 12;
// Bounds its time: blocks that each hand on their size twice would take thousands of passes.
constexpr size_t kMostPasses = 32;

}  // namespace

BlockReader::BlockReader(Bytes frame, size_t size)
    : Reader(frame), allowance_(kMostPasses * size) {}

Status BlockReader::decode(MutableBytes out, bool holdsBase) {
  if (depth_ == kDeepestBlock) return corrupt("blocks are nested too deeply");
  if (out.size() > allowance_) return corrupt("blocks restore far more than their frame");
  allowance_ -= out.size();
  ++depth_;
  TP_TRY(dispatch(out, holdsBase));
  --depth_;
  return status();
}

Status BlockReader::decode(size_t size, Decoded& out) {
  if (!rest().empty() && Codec{rest()[0]} == Codec::Stored) {
    read();
    out.bytes = take(size);
    return status();
  }
  out.storage = Buffer<>(size);
  out.bytes = out.storage;
  return decode(out.storage);
}

Status BlockReader::readWidth(size_t total, size_t& width) {
  width = read();
  const bool valid = std::has_single_bit(width) && width <= 8 && total % width == 0;
  return valid ? Status{} : corrupt("a block has an impossible element size");
}

Status BlockReader::dispatch(MutableBytes out, bool holdsBase) {
  const auto codec = read<Codec>();
  if (codec >= Codec::Unchanged && codec <= Codec::TrellisFromBase && !holdsBase)
    return corrupt("a block needs a base, and has none");
  switch (codec) {
    case Codec::Stored: copyBytes(take(out.size()), out.data()); return {};
    case Codec::Fill: std::ranges::fill(out, read()); return {};
    case Codec::Huffman: return huffmanDecode(*this, out);
    case Codec::Lz: return decodeLz(*this, out);
    case Codec::Packed: return decodePacked(*this, out);
    case Codec::Halves: return decodeHalves(*this, out);
    case Codec::Floats: return decodeFloats(*this, out);
    case Codec::Offsets: return decodeOffsets(*this, out);
    case Codec::Widened: return decodeWidened(*this, out);
    case Codec::Palette: return decodePalette(*this, out);
    case Codec::Sparse: return decodeSparse(*this, out);
    case Codec::Records: return decodeRecords(*this, out);
    case Codec::Grid: return decodeGrid(*this, out);
    case Codec::LowBits: return decodeLowBits(*this, out);
    case Codec::Classes: return decodeClasses(*this, out);
    case Codec::Trellis:
    case Codec::TrellisFromBase: return decodeTrellis(*this, out, codec == Codec::TrellisFromBase);
    case Codec::Unchanged: return {};
    case Codec::Differences: return decodeDifferences(*this, out);
    case Codec::Nibbles: return decodeNibbles(*this, out, holdsBase);
    default: return unsupported("a frame uses a codec from a newer tensorpress");
  }
}

}  // namespace tensorpress
