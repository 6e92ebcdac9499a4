#include "code/change.h"

#include "code/differences.h"

namespace tensorpress {

bool encodeChange(Bytes data, Bytes base, Elements elements, const Codes* codes, Writer& out) {
  if (std::ranges::equal(data, base)) {
    out.write(Codec::Unchanged);
    return true;
  }
  if (codes != nullptr) return encodeTrellisFromBase(*codes, data, base, out);
  if (elements.isFloat()) return encodeDifferences(data, base, elements, out);
  if (!elements.isByte()) return false;
  const std::optional<Codes> onTrellis = codesOnTrellis(data, elements);
  return onTrellis ? encodeTrellisFromBase(*onTrellis, data, base, out)
                   : encodeTrellisFromBase(codesOfBytes(data, elements), data, base, out);
}

}  // namespace tensorpress
