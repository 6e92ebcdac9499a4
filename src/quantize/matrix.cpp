#include "quantize/matrix.h"

#include "tensor/cast.h"

namespace tensorpress {

Matrix::Matrix(Bytes data, Elements elements)
    : values_(data.size() / elements.width()),
      columns_(elements.columns > 0 && size() % elements.columns == 0 ? elements.columns : size()) {
  if (elements.type == Element::Float32) {
    std::memcpy(values_.data(), data.data(), data.size());
    return;
  }
  const DType type = elements.type == Element::Float16 ? DType::Float16 : DType::BFloat16;
  cast(type, data.data(), DType::Float32, values_.data(), size());
}

}  // namespace tensorpress
