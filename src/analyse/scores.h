// Outputs that score classes or words.
#pragma once

#include <cstdint>
#include <span>

namespace tensorpress {

// What an output's name says of it.
enum class OutputName : uint8_t { Other, Features, Scores, Logits };

// `Distribution` has rows of probabilities. With `Chances`, each class has a probability of its
// own.
enum class ScoreKind : uint8_t { None, Logits, Distribution, Chances };

// A matrix with no telling name may be scores too.
ScoreKind scoreKindOf(OutputName name, std::span<const float> values,
                      std::span<const double> shape);

struct ScoreSums {
  double rows = 0;
  double agreements = 0;  // the rows whose best class is the same
  double divergence = 0;  // KL, in nats
};

ScoreSums compareScores(ScoreKind kind, std::span<const float> expected,
                        std::span<const float> actual, size_t classes);

}  // namespace tensorpress
