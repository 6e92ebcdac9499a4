#include "analyse/inputs.h"
#include "piece.h"

namespace tensorpress {

EMSCRIPTEN_BINDINGS(statistics) {
  using namespace emscripten;
  value_object<Window>("Window")
      .field("size", &Window::size)
      .field("taps", &Window::taps)
      .field("stride", &Window::stride)
      .field("dilation", &Window::dilation)
      .field("padBefore", &Window::padBefore)
      .field("padAfter", &Window::padAfter);

  function(
      "addCovariance(rows, inputs, sums)", +[](ArrayAt rows, size_t inputs, ArrayAt sums) {
        addCovariance(rows.as(), inputs, sums.as());
      });
  function("finiteRows(rows, inputs)", &finiteRows);
  function("lowerHalfOf(matrix, inputs, scale)", &lowerHalfOf);
  function("fromLowerHalf(half, inputs)", &fromLowerHalf);
  function(
      "meanSquares(rows, means)",
      +[](ArrayAt rows, ArrayAt costs) { measureCosts({}, rows.as(), costs.as()); });
  function(
      "gatherPatches(images, channels, down, across, seed, rows)",
      +[](ArrayAt images, size_t channels, Window down, Window across, uint32_t seed,
          ArrayAt rows) { gatherPatches(images.as(), channels, {down, across}, seed, rows.as()); });
  function(
      "energyOfOutputs(rows, weights, lessWeights, outputsAreColumns)",
      +[](ArrayAt rows, PieceAt weights, ArrayAt lessWeights, bool outputsAreColumns) {
        const Matrix matrix(weights.bytes(), weights.elements());
        std::ranges::transform(lessWeights.as(), matrix.values(), matrix.values().begin(),
                               std::minus());
        return energyOfOutputs(rows.as(), matrix, outputsAreColumns);
      });
  function(
      "errorInBytes(rows, factors, sizes)", +[](ArrayAt rows, ArrayAt factors, ArrayAt sizes) {
        return errorInBytes(rows.as(), factors.as(), sizes.as());
      });
}

}  // namespace tensorpress
