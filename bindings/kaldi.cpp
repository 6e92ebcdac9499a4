#include "code/kaldi.h"

#include "convert.h"

namespace tensorpress::kaldi {

EMSCRIPTEN_BINDINGS(kaldi) {
  using emscripten::function;
  function(
      "kaldiWidenBounds", +[](Address values, size_t count, Address bounds) {
        return report(widenBounds(spanAt<float>(values, count), *pointerAt<Bounds>(bounds)));
      });
  function(
      "kaldiRange", +[](Address bounds, Address range) {
        return report(rangeOf(*pointerAt<Bounds>(bounds), *pointerAt<Range>(range)));
      });
  function(
      "kaldiEncodeUniform",
      +[](float min, float range, Address values, size_t count, size_t width, Address codes) {
        encodeUniform({min, range}, spanAt<float>(values, count), width, pointerAt(codes));
      });
  function(
      "kaldiDecodeUniform",
      +[](float min, float range, Address codes, size_t count, size_t width, Address values) {
        decodeUniform({min, range}, spanAt(codes, count * width), width, pointerAt<float>(values));
      });
  function(
      "kaldiEncodeColumns", +[](float min, float range, Address values, size_t rows, size_t columns,
                                Address headers, Address codes) {
        encodeColumns({min, range}, pointerAt<float>(values), rows,
                      spanAt<ColumnHeader>(headers, columns), pointerAt(codes));
      });
  function(
      "kaldiDecodeColumns", +[](float min, float range, Address headers, Address codes, size_t rows,
                                size_t columns, Address values) {
        decodeColumns({min, range}, spanAt<ColumnHeader>(headers, columns), pointerAt(codes), rows,
                      pointerAt<float>(values));
      });
}

}  // namespace tensorpress::kaldi
