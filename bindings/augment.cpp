#include "analyse/augment.h"

#include "vectors.h"

namespace tensorpress {

EMSCRIPTEN_BINDINGS(augment) {
  using namespace emscripten;
  function("swapTokens(tokens, kept, vocabulary, seed)", &swapTokens);
  function("swapValues(values, other, seed)", &swapValues);
  function("shiftPictures(values, height, width, channels, areChannelsLast, seed)", &shiftPictures);
  function("shiftSpectrograms(values, rows, columns, seed)", &shiftSpectrograms);
  function("shiftWaveforms(values, length, seed)", &shiftWaveforms);
  function("areNearlyEqual(values, other)", &areNearlyEqual);
}

}  // namespace tensorpress
