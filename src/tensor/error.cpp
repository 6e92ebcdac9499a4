#include "tensor/error.h"

#include "tensor/shape.h"

namespace tensorpress {

void Detail::appendTo(std::string& message) const {
  if (shape_ == nullptr) {
    message += text_.data() != nullptr ? std::string(text_) : std::to_string(number_);
    return;
  }
  message += '[';
  for (int axis = 0; axis < shape_->rank(); ++axis) {
    if (axis > 0) message += ", ";
    Detail((*shape_)[axis]).appendTo(message);
  }
  message += ']';
}

std::string format(const char* pattern, std::initializer_list<Detail> details) {
  std::string message;
  std::string_view rest = pattern;
  for (const Detail& detail : details) {
    const size_t place = rest.find("{}");
    message += rest.substr(0, place);
    detail.appendTo(message);
    rest.remove_prefix(place + 2);
  }
  return message += rest;
}

void fail(Fault fault, const char* pattern, std::initializer_list<Detail> details) {
  throw Error{fault, format(pattern, details)};
}

}  // namespace tensorpress
