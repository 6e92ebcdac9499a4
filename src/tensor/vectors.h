// Small sums over vectors that hold a figure for each row or column of a weight.
#pragma once

#include <vector>

namespace tensorpress {

double meanOf(const std::vector<float>& values);
double meanSquareOf(const std::vector<float>& values);

// The value that this fraction of them lies below.
float quantileOf(std::vector<float> values, double fraction);

// Element by element.
std::vector<float> scaledBy(std::vector<float> values, double factor);
std::vector<float> sumsOf(std::vector<float> a, const std::vector<float>& b);
std::vector<float> largerOf(std::vector<float> a, const std::vector<float>& b);

// `values` have a row for each factor.
std::vector<float> scaledByRow(std::vector<float> values, const std::vector<float>& factors);

}  // namespace tensorpress
