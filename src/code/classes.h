// A matrix of bytes under entropy coding, with a few tables. A row's number plus a column's picks
// the class, so that lines of different spread don't share one.
#pragma once

#include <vector>

#include "code/encoders.h"
#include "entropy/rans.h"

namespace tensorpress {

constexpr size_t kMostClasses = 8;
// A row's and a column's number add up to this for the first class.
constexpr int kFirstClass = 128;

// Writes each byte's class, times 8. `out` must have room for a vector past the last row.
void spreadClasses(Bytes rows, Bytes columns, size_t classes, uint8_t* out);

// How far each line's size lies from the typical one, in octaves, given the sums of its magnitudes.
// What chance explains is left out, and all are 0 unless they pay for their own bytes.
std::vector<double> octavesOfLines(std::span<const double> sums, size_t length);

// The classes and tables for a matrix.
class ClassCoder {
 public:
  // `followsTrellis` gives each class a second table, for the states with odd codes.
  ClassCoder(Bytes symbols, size_t columns, bool followsTrellis);

  [[nodiscard]] double estimatedBytes() const { return static_cast<double>(head_.size()) + streamBytes_; }
  void write(Writer& out) const;

 private:
  Bytes symbols_;
  Buffer<> choices_;
  std::vector<Roots> tables_;
  Writer head_;
  double streamBytes_ = 0;
};

}  // namespace tensorpress
