#pragma once

#include <bit>
#include <cstdint>

namespace tensorpress {

// log2 of a positive normal number, within 2e-6. The encoder's choices depend on it, and a C
// library's version may differ between platforms in the last bit.
constexpr double portableLog2(double value) {
  constexpr uint64_t kFraction = (uint64_t{1} << 52) - 1;
  constexpr double kTwoOverLn2 = 2.8853900817779268;
  const auto bits = std::bit_cast<uint64_t>(value);
  const auto mantissa = std::bit_cast<double>((bits & kFraction) | std::bit_cast<uint64_t>(1.0));
  const double t = (mantissa - 1) / (mantissa + 1);
  const double tt = t * t;
  const double atanh = t * (1 + tt * (1. / 3 + tt * (1. / 5 + tt * (1. / 7 + tt / 9))));
  return static_cast<int>(bits >> 52) - 1023 + kTwoOverLn2 * atanh;
}

}  // namespace tensorpress
