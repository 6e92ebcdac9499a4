#include "analyse/scaling.h"

#include "analyse/sensitivity.h"
#include "piece.h"

namespace tensorpress {

// InputStatistics, with its arrays in wasm memory.
struct InputsAt {
  ArrayAt covariance;
  ArrayAt heldOut;
  double count;

  [[nodiscard]] InputStatistics statistics() const {
    return {covariance.as(), heldOut.as(), count};
  }
};

EMSCRIPTEN_BINDINGS(scaling) {
  using namespace emscripten;
  value_object<InputsAt>("InputsAt")
      .field("covariance", &InputsAt::covariance)
      .field("heldOut", &InputsAt::heldOut)
      .field("count", &InputsAt::count);
  value_object<WeightLayout>("WeightLayout")
      .field("matrices", &WeightLayout::matrices)
      .field("emphasis", &WeightLayout::emphasis)
      .field("gains", &WeightLayout::gains)
      .field("hasFewLevels", &WeightLayout::hasFewLevels)
      .field("largestCode", &WeightLayout::largestCode);
  value_object<OutputStatistics>("OutputStatistics")
      .field("sensitivity", &OutputStatistics::sensitivity)
      .field("lookups", &OutputStatistics::lookups);
  value_object<Scaling>("Scaling")
      .field("inputShifts", &Scaling::inputShifts)
      .field("outputShifts", &Scaling::outputShifts)
      .field("spread", &Scaling::spread)
      .field("gain", &Scaling::gain)
      .field("layerError", &Scaling::layerError)
      .field("outputError", &Scaling::outputError)
      .field("columnMeans", &Scaling::columnMeans)
      .field("inputSizes", &Scaling::inputSizes)
      .field("outputSizes", &Scaling::outputSizes)
      .field("couplings", &Scaling::couplings)
      .field("order", &Scaling::order);
  value_object<Shifts>("Shifts")
      .field("inputShifts", &Shifts::inputShifts)
      .field("outputShifts", &Shifts::outputShifts)
      .field("spread", &Shifts::spread);
  value_object<Probe>("Probe")
      .field("step", &Probe::step)
      .field("layerError", &Probe::layerError)
      .field("inputs", &Probe::inputs)
      .field("outputShifts", &Probe::outputShifts)
      .field("lookups", &Probe::lookups)
      .field("largerHalf", &Probe::largerHalf)
      .field("squaredErrors", &Probe::squaredErrors);

  function(
      "scaleWeight(sizes, usage, layout, ofInputs, ofOutputs)",
      +[](const LineSizes& sizes, UsageAt usage, const WeightLayout& layout, InputsAt ofInputs,
          const OutputStatistics& ofOutputs) {
        return scaleWeight(sizes, usage.usage(), layout, ofInputs.statistics(), ofOutputs);
      });
  function(
      "couplingsFor(ofInputs, inputs, order)",
      +[](InputsAt ofInputs, size_t inputs, const std::vector<int32_t>& order) {
        return couplingsFor(ofInputs.statistics(), inputs, order);
      });
  function("alignedWithBase(own, inputScales, outputScales, unit)", &alignedWithBase);
  function("largerHalfOf(outputSizes)", &largerHalfOf);
  function("sensitivitiesOf(probe)", &sensitivitiesOf);
}

}  // namespace tensorpress
