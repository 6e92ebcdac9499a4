#include "runtime/describe.h"

namespace tensorpress::runtime {
namespace {

std::string quoted(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string json = "\"";
  for (const char letter : text) {
    const auto byte = static_cast<uint8_t>(letter);
    if (byte >= ' ' && letter != '"' && letter != '\\') {
      json += letter;
    } else {
      ((json += "\\u00") += kDigits[byte / 16]) += kDigits[byte % 16];
    }
  }
  return json += '"';
}

class List {
 public:
  void add(const char* pattern, std::initializer_list<Detail> details) {
    (items_ += items_.empty() ? "" : ",") += format(pattern, details);
  }
  [[nodiscard]] std::string json() const { return format("[{}]", {items_}); }

 private:
  std::string items_;
};

}  // namespace

std::string asJson(const std::vector<std::string>& texts) {
  List list;
  for (const std::string& text : texts) list.add("{}", {quoted(text)});
  return list.json();
}

std::string asJson(const std::vector<onnx::ValueInfo>& values) {
  List list;
  for (const onnx::ValueInfo& value : values) {
    List shape;
    for (const onnx::Dimension& dimension : value.shape) {
      if (dimension.size >= 0) shape.add("{}", {dimension.size});
      if (dimension.size < 0) shape.add("{}", {quoted(dimension.name)});
    }
    list.add(R"({"name":{},"isTensor":true,"type":"{}","shape":{}})",
             {quoted(value.name), nameOf(value.type), shape.json()});
  }
  return list.json();
}

std::string asJson(const Profile& profile) {
  List list;
  for (const auto& [name, time] : profile)
    list.add(R"({"operator":{},"calls":{},"microseconds":{}})",
             {quoted(name), time.calls, static_cast<int64_t>(1000 * time.milliseconds)});
  return list.json();
}

std::string operatorsAsJson() {
  List list;
  for (const ops::Family& family : ops::allFamilies()) {
    for (const ops::Operator& one : family.operators)
      list.add(R"({"domain":"{}","name":"{}","signature":"{}","attributes":"{}"})",
               {family.domain, one.name, one.signature, one.attributes});
  }
  return list.json();
}

}  // namespace tensorpress::runtime
