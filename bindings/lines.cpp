// The arithmetic on a weight's rows and columns.
#include "analyse/earlier.h"
#include "piece.h"
#include "quantize/blocks.h"
#include "quantize/range.h"
#include "quantize/shifts.h"
#include "quantize/viterbi.h"
#include "tensor/vectors.h"

namespace tensorpress {

EMSCRIPTEN_BINDINGS(lines) {
  using namespace emscripten;
  value_object<LineSizes>("LineSizes")
      .field("rowSizes", &LineSizes::rowSizes)
      .field("columnSizes", &LineSizes::columnSizes)
      .field("columnSums", &LineSizes::columnSums)
      .field("rowPeaks", &LineSizes::rowPeaks)
      .field("columnPeaks", &LineSizes::columnPeaks);
  value_object<LineErrors>("LineErrors")
      .field("rows", &LineErrors::rows)
      .field("columns", &LineErrors::columns);
  value_object<RangeFit>("RangeFit")
      .field("shifts", &RangeFit::shifts)
      .field("unit", &RangeFit::unit)
      .field("isOnTrellis", &RangeFit::isOnTrellis)
      .field("neededRange", &RangeFit::neededRange);
  value_object<ForcedSteps>("ForcedSteps")
      .field("geometricMean", &ForcedSteps::geometricMean)
      .field("rootMeanSquare", &ForcedSteps::rootMeanSquare);
  value_object<Scales>("Scales")
      .field("rowScales", &Scales::rowScales)
      .field("columnScales", &Scales::columnScales)
      .field("offsets", &Scales::offsets);

  function(
      "measureLines(piece, clipsOutliers)", +[](PieceAt piece, bool clipsOutliers) {
        return measureLines({piece.bytes(), piece.elements()}, clipsOutliers);
      });
  function(
      "blockFactorsOf(piece, usage)", +[](PieceAt piece, UsageAt usage) {
        return blockFactorsOf({piece.bytes(), piece.elements()}, usage.usage());
      });
  function("scaledByRow(values, factors)", &scaledByRow);
  function("trellisUnit(step)", &trellisUnit);
  function("fitRange(peaks, shifts, step, largestCode, suitsTrellis)", &fitRange);
  function("stepsWithinRange(peaks, step, largestCode)", &stepsWithinRange);
  function("finestWithinRange(peaks, largestCode)", &finestWithinRange);

  function("octavesOf(value)", &octavesOf);
  function("fromOctaves(octaves)", &fromOctaves);
  function("log2(value)", &log2Of);
  function("factorsOf(shifts)", &factorsOf);

  function("meanOf(values)", &meanOf);
  function("meanSquareOf(values)", &meanSquareOf);
  function("scaledBy(values, factor)", &scaledBy);
  function("sumsOf(a, b)", &sumsOf);
  function("largerOf(a, b)", &largerOf);

  function("weightsOfCodes(codes, zero, first, columns, scales)", &weightsOfCodes);
  function("errorsOfLines(a, b, columns)", &errorsOfLines);
  function("hasOutlier(errors, expected, length)", &hasOutlier);
}

}  // namespace tensorpress
