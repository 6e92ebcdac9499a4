// How far a figure from some samples could be from that on all inputs of their kind.
#pragma once

#include <vector>

namespace tensorpress {

// The half width of a 95% interval for the mean of `values`. Infinite for fewer than two.
double marginOfMean(const std::vector<double>& values);

// The samples' losses below are squared errors, each the sum of `freedom` independent ones at most.
// Few samples can agree by luck, so no interval is narrower than that of normal errors would be.

// The factor by which the root of the mean loss could be larger or smaller, 19 times in 20.
double uncertaintyOfError(const std::vector<double>& losses, double freedom);

// How many times as much as the mean the hardest tenth of the samples err, beyond what chance
// explains. It is 1 or more.
double excessOfHardest(std::vector<double> losses, double freedom);

// As uncertaintyOfError, for the ratio of two models' errors, from their losses on the same
// samples.
double uncertaintyOfRatio(const std::vector<double>& losses, const std::vector<double>& others,
                          double freedom);

// The fewest samples with which that of a ratio can be `uncertainty` or less.
double samplesForRatio(double uncertainty, double freedom);

}  // namespace tensorpress
