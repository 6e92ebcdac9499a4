#include "quantize/matrix.h"

#include "code/grid.h"
#include "quantize/lanes.h"

namespace tensorpress {

Matrix::Matrix(Bytes data, Elements elements)
    : values_(data.size() / elements.width()),
      columns_(elements.columns > 0 && size() % elements.columns == 0 ? elements.columns : size()) {
  widenWeights(elements.type, data, asBytes(values()));
}

void Matrix::subtractFromRows(std::span<const float> offsets) const {
  for (size_t r = 0; offsets.size() == columns_ && r < rows(); ++r)
    addScaled(-1, offsets, row(r).data());
}

}  // namespace tensorpress
