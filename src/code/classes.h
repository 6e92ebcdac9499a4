// A matrix of bytes under entropy coding, with a few tables. A row's number plus a column's picks
// the class, so that lines of different spread don't share one.
#pragma once

#include <vector>

#include "code/encoders.h"
#include "entropy/rans.h"

namespace tensorpress {

constexpr size_t kMostClasses = 8;
// A further class must have this many values to pay for its table.
constexpr size_t kValuesPerTable = 4096;
// A table takes time that a small block must not be able to ask for.
constexpr size_t kFewestPerTable = 256;
// A row's and a column's number add up to this for the first class.
constexpr int kFirstClass = 128;

// Writes each byte's class, times 8. `out` must have room for a vector past the last row.
void spreadClasses(Bytes rows, Bytes columns, size_t classes, uint8_t* out);

// How far each line's size lies from the typical one, in octaves, given the sums of its magnitudes.
// What chance explains is left out, and all are 0 unless they pay for their own bytes.
std::vector<double> octavesOfLines(std::span<const double> sums, size_t length);

// Symbols whose classes the decoder can work out. `classes` holds each one's times 8, and has room
// for a row and a vector more. `trellisColumns` above 0 gives each class a second table, for the
// states with odd codes.
struct Classified {
  MutableBytes classes;
  size_t count;
  size_t trellisColumns = 0;
};

// Uses the classes up.
Status decodeClassified(BlockReader& in, const Classified& classified, MutableBytes out);

// The tables for such symbols. It uses the classes up, and they must outlive it.
class TableCoder {
 public:
  TableCoder(Bytes symbols, const Classified& classified);

  [[nodiscard]] double estimatedBytes() const {
    return static_cast<double>(head_.size()) + streamBytes_;
  }
  void write(Writer& out) const;

 private:
  Bytes symbols_;
  Bytes choices_;
  size_t chains_;
  std::vector<Roots> tables_;
  Writer head_;
  double streamBytes_ = 0;
};

// Appends a block of classes, unless it would take more than `mostBytes`.
bool encodeClasses(Bytes symbols, size_t columns, bool followsTrellis, double mostBytes,
                   Writer& out);

}  // namespace tensorpress
