#include "analyse/inputs.h"
#include "analyse/lines.h"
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
  function(
      "finishCovariance(sums, inputs, scale)", +[](ArrayAt sums, size_t inputs, float scale) {
        finishCovariance(sums.as(), inputs, scale);
      });
  function(
      "shrinkCovariance(covariance, inputs, trust, floor)",
      +[](ArrayAt covariance, size_t inputs, float trust, float floor) {
        shrinkCovariance(covariance.as(), inputs, trust, floor);
      });
  function(
      "factorCovariance(covariance, costs)",
      +[](ArrayAt covariance, ArrayAt costs) { factorCovariance(covariance.as(), costs.as()); });
  function(
      "measureCosts(shares, rows, costs)", +[](ArrayAt shares, ArrayAt rows, ArrayAt costs) {
        measureCosts(shares.as(), rows.as(), costs.as());
      });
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
  function(
      "fitFactors(energies, length, areOutputs, codes)",
      +[](ArrayAt energies, size_t length, bool areOutputs, Address codes) {
        copyBytes(fitFactors(energies.as<double>(), length, areOutputs), pointerAt(codes));
      });
  function(
      "measureLines(piece, usage, rowSizes, rowPeaks, columnSizes, columnPeaks, columnSums)",
      +[](PieceAt piece, UsageAt usage, ArrayAt rowSizes, ArrayAt rowPeaks, ArrayAt columnSizes,
          ArrayAt columnPeaks, ArrayAt columnSums) {
        measureLines(
            usage.matrixOf(piece), usage.usage(),
            {rowSizes.as(), rowPeaks.as(), columnSizes.as(), columnPeaks.as(), columnSums.as()});
      });
}

}  // namespace tensorpress
