#include "../cpp/whole_mindspore.h"
#include "fuzz.h"

void tensorpress::fuzz(Reader in) {
  const Bytes data = in.rest();
  static_cast<void>(mindspore::decodeWhole(data));
  require(mindspore::decodeWhole(mindspore::encodeWhole(data)) == copyOf(data));
}
