// How tensors, and all that is built on them, report a fault: by an exception, since any step of a
// run may meet a wrong shape or lack memory. The codecs return a Status instead.
#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>

#include "base/status.h"

namespace tensorpress {

class Shape;

struct Error {
  Fault fault;
  std::string message;
};

// What a message has in place of a "{}".
class Detail {
 public:
  template <std::integral Number>
  Detail(Number number) : number_(static_cast<int64_t>(number)) {}
  Detail(const char* text) : text_(text) {}
  Detail(std::string_view text) : text_(text.data() != nullptr ? text : "") {}
  Detail(const std::string& text) : text_(text) {}
  Detail(const Shape& shape) : shape_(&shape) {}

  void appendTo(std::string& message) const;

 private:
  int64_t number_ = 0;
  std::string_view text_;
  const Shape* shape_ = nullptr;
};

std::string format(const char* pattern, std::initializer_list<Detail> details);

[[noreturn]] void fail(Fault fault, const char* pattern,
                       std::initializer_list<Detail> details = {});

template <class... Details>
__attribute__((always_inline)) inline void require(bool holds, const char* pattern,
                                                   const Details&... details) {
  if (!holds) fail(Fault::InvalidArgument, pattern, {details...});
}

}  // namespace tensorpress
