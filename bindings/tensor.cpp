#include "convert.h"
#include "kernels/select.h"
#include "tensor/cast.h"
#include "tensor/compare.h"
#include "tensor/nc4hw4.h"

namespace tensorpress {
namespace {

DType typeOf(int type) { return static_cast<DType>(type); }

// `k` is 0 for argmax.
void selectBatch(int type, Address values, size_t outer, size_t count, size_t inner, size_t first,
                 size_t total, bool smallest, size_t k, Address state, Address indices) {
  const AxisBatch batch{typeOf(type), pointerAt(values), outer, count, inner, first,
                        total,        smallest};
  if (k == 0) return argmaxBatch(batch, pointerAt(state), pointerAt<int32_t>(indices));
  topkBatch(batch, k, pointerAt(state), pointerAt<int32_t>(indices));
}

}  // namespace

EMSCRIPTEN_BINDINGS(tensor) {
  using emscripten::function;
  function(
      "cast", +[](int from, Address in, int to, Address out, size_t count) {
        cast(typeOf(from), pointerAt(in), typeOf(to), pointerAt(out), count);
      });
  function(
      "valuesEqual", +[](int type, Address a, Address b, size_t size) {
        return valuesEqual(typeOf(type), spanAt(a, size), spanAt(b, size));
      });
  function(
      "hashValues", +[](int type, Address values, size_t size, uint64_t seed) {
        return hashValues(typeOf(type), spanAt(values, size), seed);
      });
  function(
      "packChannels",
      +[](size_t width, Address planes, size_t channels, size_t pixels, Address blocks) {
        packChannels(width, pointerAt(planes), channels, pixels, pointerAt(blocks));
      });
  function(
      "unpackChannels",
      +[](size_t width, Address blocks, size_t channels, size_t pixels, Address planes) {
        unpackChannels(width, pointerAt(blocks), channels, pixels, pointerAt(planes));
      });
  function(
      "addDifference", +[](Address a, Address b, size_t count, Address total) {
        addDifference(spanAt<double>(a, count), spanAt<double>(b, count),
                      *pointerAt<Difference>(total));
      });
  function(
      "peakOf", +[](Address values, size_t count) { return peakOf(spanAt<float>(values, count)); });
  function("decibels", &decibels);
  function("selectBatch", &selectBatch);
  function(
      "writeCaffeRows", +[](Address values, Address indices, size_t slices, size_t k, size_t places,
                            bool withValues, float threshold, Address out) {
        writeCaffeRows(spanAt<float>(values, slices * k), pointerAt<int32_t>(indices), k, places,
                       withValues, threshold, pointerAt<float>(out));
      });
}

}  // namespace tensorpress
