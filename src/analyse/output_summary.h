// Adds the runs of one output up to the figures that `check` reports.
#pragma once

#include "analyse/outputs.h"

namespace tensorpress {

// The sums of one run, as a row of numbers. The rows of several runs are joined for `summarize`.
std::vector<double> tallyRun(std::span<const float> expected, std::span<const float> actual,
                             const std::vector<double>& shape, const OutputLayout& layout);

struct OutputSummary {
  double relativeError = 0;  // of the worst part
  double margin = 0;         // of a 95% interval; infinite for one sample
  // How many times as large the error would be on a narrow source: one whose inputs are all like
  // the hardest of these, and whose outputs have half the variance.
  double excessOnNarrowSource = 1;
  double cosine = 1;
  double rows = 0;  // of scores; 0 for any other output
  double agreements = 0;
  double divergence = 0;  // the mean KL of a row
  size_t worstSample = 0;
  // What a rival is matched by: the root of the divergence among many classes, and else the error.
  double grade = 0;
  // The square of the grade, as each sample adds to it. Their mean is that square.
  std::vector<double> losses;
  // For a sequence of vectors: the relative error of their mean, and each sample's part of its
  // square. Otherwise zeros.
  double pooledError = 0;
  std::vector<double> pooledLosses;
  // How many independent errors a sample's loss is the sum of, at most.
  double freedom = 0;
  // A sum of squares that grows smoothly with each weight's errors, for a probe.
  double squaredError = 0;
};

// `samples` has each run's sample, numbered from 0 without gaps.
OutputSummary summarize(const std::vector<double>& tallies, const std::vector<int32_t>& samples,
                        const OutputLayout& layout);

}  // namespace tensorpress
