#include "convert.h"
#include "kernels/relaxed.h"
#include "kernels/winograd/pack.h"

namespace tensorpress {
namespace {

winograd::Matrices matricesOf(size_t unit, size_t kernel, double interp, bool dividedInG) {
  return winograd::generate(unit, kernel, winograd::evenPoints(interp), dividedInG);
}

// A, B and G, one after the other, each without padding.
void writeMatrices(size_t unit, size_t kernel, double interp, bool dividedInG, Address out) {
  const auto m = matricesOf(unit, kernel, interp, dividedInG);
  float* to = pointerAt<float>(out);
  for (const auto& [matrix, columns] : {std::pair{&m.a, unit}, {&m.b, m.alpha}, {&m.g, kernel}}) {
    for (size_t row = 0; row < m.alpha; ++row)
      to = std::copy_n((*matrix)[row].begin(), columns, to);
  }
}

void packWinograd(size_t unitY, size_t kernelY, size_t unitX, size_t kernelX, double interp,
                  bool dividedInG, size_t outputs, size_t inputs, size_t unitCo, size_t unitCi,
                  bool ciFirst, Address weights, Address packed) {
  winograd::packWeights(matricesOf(unitY, kernelY, interp, dividedInG),
                        matricesOf(unitX, kernelX, interp, dividedInG),
                        {outputs, inputs, unitCo, unitCi, ciFirst}, pointerAt<float>(weights),
                        pointerAt<float>(packed));
}

}  // namespace

EMSCRIPTEN_BINDINGS(winograd) {
  using emscripten::function;
  function("hasRelaxedSimd", &hasRelaxedSimd);
  function("winogradMatrices", &writeMatrices);
  function("packWinograd", &packWinograd);
}

}  // namespace tensorpress
