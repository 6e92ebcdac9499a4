// Rounds a piece's weights one line after the other. With feedback, a line is
// all that one input meets.
#include <cmath>

#include "quantize/lanes.h"
#include "quantize/rounding.h"
#include "quantize/viterbi.h"
#include "tensor/products.h"
#include "tensor/transpose.h"

namespace tensorpress {
namespace {

// Earlier errors reach this many lines in one matrix product.
constexpr size_t kLinesAtOnce = 32;

Matrix transposed(const Matrix& matrix) {
  Matrix result(matrix.columns(), matrix.rows());
  transposeWords(matrix.values().data(), matrix.rows(), matrix.columns(), result.values().data());
  return result;
}

// Each place's mean square, over that of all.
std::vector<float> variancesOfPlaces(const Matrix& lines) {
  std::vector<float> variances(lines.columns());
  float* __restrict const sums = variances.data();
  for (size_t i = 0; i < lines.rows(); ++i) {
    const std::span<const float> line = lines.row(i);
    for (size_t at = 0; at < line.size(); ++at) sums[at] += line[at] * line[at];
  }
  double mean = 0x1p-100;
  for (const float sum : variances) mean += sum / static_cast<double>(variances.size());
  for (float& variance : variances) variance = static_cast<float>(variance / mean);
  return variances;
}

class LineRounder {
 public:
  LineRounder(const Matrix& lines, const Rounding& rounding, bool isOnTrellis)
      : lines_(lines),
        rounding_(rounding),
        isOnTrellis_(isOnTrellis),
        viterbi_(variancesOfPlaces(lines), rounding.largestCode),
        codes_(lines.size()),
        sums_(lines.columns()) {}

  // Uses `targets` up.
  std::span<const int32_t> round(size_t line, std::span<float> targets) {
    if (rounding_.balances) takeOnSums(line, targets);
    const float variance = dot(targets, targets.data()) / static_cast<float>(targets.size());
    for (size_t at = 0; rounding_.keepsZeros && at < targets.size(); ++at) {
      if (lines_.row(line)[at] == 0) targets[at] = kStaysZero;
    }
    const std::span<int32_t> codes(&codes_[line * targets.size()], targets.size());
    if (isOnTrellis_) {
      viterbi_.search(targets, variance, codes.data());
    } else {
      std::ranges::transform(targets, codes.begin(),
                             [&](float target) { return nearestCode(target); });
    }
    float* __restrict const sums = sums_.data();
    const float* const exact = lines_.row(line).data();
    for (size_t at = 0; rounding_.balances && at < codes.size(); ++at)
      sums[at] += std::clamp(exact[at] - static_cast<float>(codes[at]), -4.F, 4.F);
    return codes;
  }

  Buffer<int32_t> takeCodes() { return std::move(codes_); }

 private:
  // Most layers get inputs that are mostly positive, so the sum of an output's errors counts for
  // more than all the rest. The lines that are still to come share it out, but for a small part.
  void takeOnSums(size_t line, std::span<float> targets) const {
    const auto lines = static_cast<float>(lines_.rows());
    addScaled(1 / (lines - static_cast<float>(line) + 4 + lines / 64), sums_, targets.data());
  }

  [[nodiscard]] int32_t nearestCode(float target) const {
    if (std::isnan(target)) return 0;
    const auto size = static_cast<int32_t>(
        std::abs(std::clamp(target, rounding_.lowestCode, rounding_.largestCode)) + 0.5F -
        rounding_.toZero);
    return target < 0 ? -size : size;
  }

  const Matrix& lines_;
  const Rounding& rounding_;
  bool isOnTrellis_;
  Viterbi viterbi_;
  Buffer<int32_t> codes_;
  std::vector<float> sums_;  // of the errors at each place
};

// What a code is worth at each place of a line. Errors are kept as weights, since each piece has
// factors of its own.
void findSteps(const Codes& codes, bool linesAreRows, size_t line,
               std::span<const float> placeSteps, std::span<float> steps) {
  const float factor = factorOf((linesAreRows ? codes.rows : codes.columns)[line]);
  for (size_t at = 0; at < steps.size(); ++at) steps[at] = factor * placeSteps[at];
  // With blocks, the lines are columns.
  const size_t blocks = codes.blockFactors.size() / codes.rows.size();
  const size_t block = line * blocks / codes.columns.size();
  for (size_t at = 0; blocks > 0 && at < steps.size(); ++at)
    steps[at] *= codes.blockFactors[at * blocks + block];
}

void roundWithFeedback(const Matrix& lines, const Codes& grid, const Rounding& rounding,
                       LineRounder& rounder) {
  const Feedback& feedback = rounding.feedback;
  std::vector<float> placeSteps;
  for (const uint8_t code : rounding.linesAreRows ? grid.columns : grid.rows)
    placeSteps.push_back(grid.step * factorOf(code));
  std::vector<float> steps(placeSteps.size());
  const size_t places = lines.columns();
  const Strided<const float> earlier{feedback.errors.data(), places};
  const Matrix pushed(kLinesAtOnce, places);
  for (size_t start = 0; start < lines.rows();) {
    const size_t first = (feedback.firstInput + start) % feedback.inputs;
    const size_t count = std::min({kLinesAtOnce, lines.rows() - start, feedback.inputs - first});
    std::ranges::fill(pushed.values().first(count * places), 0.F);
    addProducts({feedback.couplingsOf(first), feedback.inputs}, earlier,
                {pushed.values().data(), places}, {count, first, places});
    for (size_t i = 0; i < count; ++i) {
      const std::span<float> targets = pushed.row(i);
      addProducts({feedback.couplingsOf(first + i) + first, 0}, {earlier[first], places},
                  {targets.data(), 0}, {1, i, places});
      const size_t number = feedback.order.empty() ? start + i : feedback.order[start + i];
      const std::span<const float> line = lines.row(number);
      findSteps(grid, rounding.linesAreRows, number, placeSteps, steps);
      for (size_t at = 0; at < places; ++at) targets[at] = line[at] + targets[at] / steps[at];
      const std::span<const int32_t> codes = rounder.round(number, targets);
      float* __restrict const error = &feedback.errors[(first + i) * places];
      for (size_t at = 0; at < places; ++at)
        error[at] = (line[at] - static_cast<float>(codes[at])) * steps[at];
    }
    start += count;
  }
}

}  // namespace

void roundLines(const Matrix& exact, const Rounding& rounding, Codes& codes) {
  const bool linesAreRows = rounding.linesAreRows;
  const Matrix columns = linesAreRows ? Matrix(0, 1) : transposed(exact);
  const Matrix& lines = linesAreRows ? exact : columns;
  LineRounder rounder(lines, rounding, codes.pattern >= Pattern::TrellisDownColumns);
  if (rounding.feedback.inputs == 0) {
    const Buffer<float> targets(lines.columns());
    for (size_t i = 0; i < lines.rows(); ++i) {
      std::ranges::copy(lines.row(i), targets.begin());
      rounder.round(i, targets);
    }
  } else {
    roundWithFeedback(lines, codes, rounding, rounder);
  }
  if (linesAreRows) {
    codes.values = rounder.takeCodes();
  } else {
    transposeWords(rounder.takeCodes().data(), lines.rows(), lines.columns(), codes.values.data());
  }
}

}  // namespace tensorpress
