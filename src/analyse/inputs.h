// What calibration learns of a layer's inputs. They come as rows, one for each token or position.
#pragma once

#include <array>
#include <vector>

#include "quantize/matrix.h"

namespace tensorpress {

// Adds the products of each row's values to the lower half of `sums`.
void addCovariance(std::span<const float> rows, size_t inputs, std::span<float> sums);

// Leaves out each row that holds NaN or infinity.
std::vector<float> finiteRows(const std::vector<float>& rows, size_t inputs);

// A symmetric matrix's rows, each up to the diagonal and times `scale`; and the matrix again.
std::vector<float> lowerHalfOf(const std::vector<float>& matrix, size_t inputs, float scale);
std::vector<float> fromLowerHalf(const std::vector<float>& half, size_t inputs);

// One axis of a convolution.
struct Window {
  size_t size;
  size_t taps;
  size_t stride;
  size_t dilation;
  size_t padBefore;
  size_t padAfter;

  [[nodiscard]] size_t places() const {
    return (size + padBefore + padAfter - (taps - 1) * dilation - 1) / stride + 1;
  }
};

// Fills `rows` with what a kernel of `channels` channels sees of `images`, at places all over them.
void gatherPatches(std::span<const float> images, size_t channels, std::array<Window, 2> windows,
                   uint32_t seed, std::span<float> rows);

// The sum of the squares of a layer's outputs. Each row of `weights` is an output, unless
// `outputsAreColumns`.
double energyOfOutputs(std::span<const float> rows, const Matrix& weights, bool outputsAreColumns);

// The squared error, over the signal, of rounding each row to 8 bits once it is times `factors`.
// `sizes` are those of the weights that each input meets.
double errorInBytes(std::span<const float> rows, std::span<const float> factors,
                    std::span<const float> sizes);

}  // namespace tensorpress
