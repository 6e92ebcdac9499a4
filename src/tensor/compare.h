#pragma once

#include "base/memory.h"
#include "tensor/dtype.h"

namespace tensorpress {

// In double, and in an order of sums that is the same everywhere.
double sumOfSquares(std::span<const float> values);
double squaredDistance(std::span<const float> a, std::span<const float> b);

// The largest size, or infinity if one is NaN.
float peakOf(std::span<const float> values);

struct Difference {
  double signal = 0;  // sums of squares
  double noise = 0;
  double largest = 0;
};

// Adds to `total`. The same NaN or infinity on both sides is no difference.
void addDifference(std::span<const double> a, std::span<const double> b, Difference& total);

// The signal-to-noise ratio, held within ±300.
double decibels(double signal, double noise);

// The two functions below overwrite their input with a form in which equal values have equal bits.

// NaN differs from NaN, and 0 equals -0.
bool valuesEqual(DType type, MutableBytes a, MutableBytes b);

// 0 where all values are zero, so that zeros need not exist to be hashed.
uint64_t hashValues(DType type, MutableBytes values, uint64_t seed);

}  // namespace tensorpress
