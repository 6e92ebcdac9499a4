#include "analyse/outputs.h"

#include "piece.h"

namespace tensorpress {

EMSCRIPTEN_BINDINGS(outputs) {
  using namespace emscripten;
  value_object<OutputLayout>("OutputLayout")
      .field("shape", &OutputLayout::shape)
      .field("means", &OutputLayout::means)
      .field("cells", &OutputLayout::cells)
      .field("lowest", &OutputLayout::lowest)
      .field("highest", &OutputLayout::highest)
      .field("groups", &OutputLayout::groups);
  value_object<OutputSums>("OutputSums")
      .field("energies", &OutputSums::energies)
      .field("variations", &OutputSums::variations)
      .field("noises", &OutputSums::noises)
      .field("cosine", &OutputSums::cosine);

  function(
      "learnLayout(values, shapes, runs, areScores)",
      +[](ArrayAt values, const std::vector<double>& shapes, size_t runs, bool areScores) {
        return learnLayout(values.as(), shapes, runs, areScores);
      });
  function(
      "measureOutput(expected, actual, shape, layout)",
      +[](ArrayAt expected, ArrayAt actual, const std::vector<double>& shape,
          const OutputLayout& layout) {
        return measureOutput(expected.as(), actual.as(), shape, layout);
      });
  function("signalOf(energy, variation)", &signalOf);
  function(
      "divergenceOf(expected, actual, areSeparate)",
      +[](ArrayAt expected, ArrayAt actual, bool areSeparate) {
        return divergenceOf(expected.as(), actual.as(), areSeparate);
      });
}

}  // namespace tensorpress
