#include "analyse/confidence.h"
#include "analyse/output_summary.h"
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
      .field("groups", &OutputLayout::groups)
      .field("scores", &OutputLayout::scores)
      .field("areSurelyScores", &OutputLayout::areSurelyScores);
  value_object<OutputSummary>("OutputSummary")
      .field("relativeError", &OutputSummary::relativeError)
      .field("margin", &OutputSummary::margin)
      .field("cosine", &OutputSummary::cosine)
      .field("rows", &OutputSummary::rows)
      .field("agreements", &OutputSummary::agreements)
      .field("divergence", &OutputSummary::divergence)
      .field("worstSample", &OutputSummary::worstSample)
      .field("excessOnNarrowSource", &OutputSummary::excessOnNarrowSource)
      .field("grade", &OutputSummary::grade)
      .field("losses", &OutputSummary::losses)
      .field("pooledError", &OutputSummary::pooledError)
      .field("pooledLosses", &OutputSummary::pooledLosses)
      .field("freedom", &OutputSummary::freedom)
      .field("squaredError", &OutputSummary::squaredError);

  function(
      "learnLayout(values, shapes, runs, name)",
      +[](ArrayAt values, const std::vector<double>& shapes, size_t runs, int name) {
        return learnLayout(values.as(), shapes, runs, static_cast<OutputName>(name));
      });
  function(
      "tallyRun(expected, actual, shape, layout)",
      +[](ArrayAt expected, ArrayAt actual, const std::vector<double>& shape,
          const OutputLayout& layout) {
        return tallyRun(expected.as(), actual.as(), shape, layout);
      });
  function("summarize(tallies, samples, layout)", &summarize);
  function("marginOfMean(values)", &marginOfMean);
  function("uncertaintyOfRatio(losses, others, freedom)", &uncertaintyOfRatio);
  function("samplesForRatio(uncertainty, freedom)", &samplesForRatio);
}

}  // namespace tensorpress
