#include "base/multiply_add.h"
#include "convert.h"
#include "nn/conv.h"
#include "nn/elementwise.h"
#include "winograd/pack.h"

namespace tensorpress {
namespace {

const ConvShape& shapeAt(Address address) { return *pointerAt<ConvShape>(address); }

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

EMSCRIPTEN_BINDINGS(layers) {
  using emscripten::function;
  function("hasRelaxedSimd", +[] { return kRelaxedSimd; });
  function("winogradMatrices", &writeMatrices);
  function("packWinograd", &packWinograd);
  function(
      "chooseUnit", +[](Address shape, int choice) {
        return chooseUnit(shapeAt(shape), static_cast<Choice>(choice));
      });
  function(
      "packedSize", +[](Address shape, size_t unit) { return packedSize(shapeAt(shape), unit); });
  function(
      "scratchSize", +[](Address shape, size_t unit) { return scratchSize(shapeAt(shape), unit); });
  function(
      "packConv", +[](Address shape, size_t unit, Address weights, Address packed) {
        packConv(shapeAt(shape), unit, pointerAt<float>(weights), pointerAt<float>(packed));
      });
  function(
      "runConv", +[](Address shape, size_t unit, Address input, Address packed, Address bias,
                     Address scratch, Address out) {
        const auto at = pointerAt<float>;
        runConv(shapeAt(shape), unit, {at(input), at(packed), at(bias), at(scratch), at(out)});
      });
  function(
      "add", +[](Address a, size_t aSize, Address b, size_t bSize, int activation, Address out) {
        add(spanAt<float>(a, aSize), spanAt<float>(b, bSize), static_cast<Activation>(activation),
            pointerAt<float>(out));
      });
  function(
      "softmax", +[](Address input, size_t outer, size_t length, size_t inner, Address out) {
        softmax(pointerAt<float>(input), outer, length, inner, pointerAt<float>(out));
      });
}

}  // namespace tensorpress
