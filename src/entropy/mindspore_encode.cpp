#include <cstdlib>

#include "entropy/histogram.h"
#include "entropy/mindspore.h"
#include "entropy/prefix_code.h"

namespace tensorpress::mindspore {
namespace {

void writeKey(int key, Writer& out) {
  if (key < 0) out.text("-");
  for (const int power : {100, 10, 1}) {
    if (std::abs(key) >= power || power == 1) out.byte('0' + std::abs(key) / power % 10);
  }
  out.text(" ");
}

}  // namespace

void Encoder::count(Bytes data) {
  const Histogram counts = countBytes(data);
  for (size_t byte = 0; byte < counts.size(); ++byte) counts_[byte ^ kKeyBias] += counts[byte];
}

void Encoder::writeTable(Writer& out) {
  counts_[kEndMark] = 1;
  // No optimal code for fewer than 2^32 values reaches this limit.
  findCodeLengths(counts_, kLongestCode, lengths_);
  assignCodes(lengths_, codes_);
  for (size_t symbol = 0; symbol < kSymbols; ++symbol) {
    if (lengths_[symbol] > 0) writeKey(static_cast<int>(symbol) - kKeyBias, out);
  }
  out.text("#");
  for (size_t symbol = 0; symbol < kSymbols; ++symbol) {
    for (size_t bit = lengths_[symbol]; bit-- > 0;) out.byte('0' + (codes_[symbol] >> bit & 1));
    if (lengths_[symbol] > 0) out.text(" ");
  }
  out.text("#");
}

void Encoder::write(Bytes data, Writer& out) {
  const size_t start = out.size();
  uint8_t* const first =
      out.extend(data.size() * std::ranges::max(lengths_) / 8 + 2 * sizeof bits_);
  uint8_t* to = first;
  uint64_t bits = bits_;
  size_t held = held_;
  for (const uint8_t byte : data) {
    bits = bits << lengths_[byte ^ kKeyBias] | codes_[byte ^ kKeyBias];
    held += lengths_[byte ^ kKeyBias];
    store(to, __builtin_bswap64(bits << (64 - held)));
    to += held / 8;
    held %= 8;
  }
  bits_ = bits;
  held_ = held;
  out.truncate(start + (to - first));
}

void Encoder::finish(Writer& out) {
  held_ += lengths_[kEndMark];
  const uint64_t last = (bits_ << lengths_[kEndMark] | codes_[kEndMark]) << (64 - held_);
  for (size_t bit = 0; bit < held_; bit += 8) out.byte(last >> (56 - bit));
}

}  // namespace tensorpress::mindspore
