// How far a figure from some samples could be from that on all inputs of their kind.
#pragma once

#include <vector>

namespace tensorpress {

// The half width of a 95% interval for the mean of `values`. Infinite for fewer than two.
double marginOfMean(const std::vector<double>& values);

}  // namespace tensorpress
