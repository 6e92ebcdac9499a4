// The input chooses a few operators from the table, and their inputs and attributes. So every
// operator meets every rank, empty tensors, views and absurd attributes.
#include <algorithm>
#include <sstream>

#include "ops/operator.h"
#include "run.h"

namespace tensorpress {
namespace {

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

class GraphMaker {
 public:
  explicit GraphMaker(Reader in) : in_(in) {}

  onnx::Model model() {
    const auto opset = static_cast<int64_t>(25 - below(17));
    for (size_t nodes = 1 + below(4); nodes > 0; --nodes) addNode();
    for (const std::string& name : graph_->nodes.back().outputs) graph_->outputs.push_back({name});
    return {graph_, {{"", opset}, {"com.microsoft", 1}}};
  }

 private:
  size_t below(size_t count) { return in_.read() % count; }

  template <class List>
  auto oneOf(const List& list) {
    return list[below(std::size(list))];
  }

  int64_t integer() {
    static constexpr int64_t kRare[] = {
        16, 32, 1000, INT32_MAX, INT32_MIN, int64_t{1} << 32, INT64_MAX, INT64_MIN};
    const int64_t choice = in_.read();
    return choice >= 248 ? kRare[choice - 248] : (choice + 3) % 10 - 3;
  }

  std::string newName() { return "v" + std::to_string(names_++); }

  std::string newValue(char letter) {
    static constexpr onnx::Type kTypes[] = {onnx::kFloat, onnx::kInt64, onnx::kUint8,
                                            onnx::kInt8,  onnx::kInt32, onnx::kBool};
    const onnx::Type type = (letter | 32) == 'f' ? onnx::kFloat : oneOf(kTypes);
    Integers sizes(below(6));
    for (int64_t& size : sizes) size = oneOf(std::array{1, 2, 3, 4, 0, 5, 8, 17});
    const std::string name = newName();
    const int64_t count = Shape(sizes).count();
    if (count > 4096 || below(3) == 0) {
      onnx::ValueInfo input{name, type, true, true};
      for (const int64_t size : sizes) input.shape.push_back({size});
      graph_->inputs.push_back(input);
      return name;
    }
    onnx::TensorData& data =
        *graph_->initializers.emplace_back(std::make_shared<onnx::TensorData>());
    data.name = name;
    data.type = type;
    data.sizes = sizes;
    for (int64_t i = 0; i < count; ++i) {
      const int64_t value = i < 8 ? integer() : i % 3;
      const float real = static_cast<float>(value) / 2;
      if (type == onnx::kFloat)
        data.fixedWidth.append(reinterpret_cast<const char*>(&real), sizeof real);
      else
        data.varints.push_back(value);
    }
    return name;
  }

  onnx::Attribute attribute(const std::string& entry) {
    const std::vector<std::string> parts = split(entry, '=');
    onnx::Attribute made{parts[0]};
    if (parts.size() > 1) made.texts = {oneOf(split(parts[1], '|'))};
    if (made.name == "equation")
      made.texts = {
          oneOf(std::array{"ij,jk->ik", "...ii->...i", "i,i", "bij,...j", "ij->", "iij"})};
    for (size_t count = 1 + below(4); count > 0; --count) {
      made.integers.push_back(integer());
      made.floats.push_back(static_cast<float>(made.integers.back()) / 2);
    }
    return made;
  }

  void addNode() {
    const ops::Family family = oneOf(ops::allFamilies().subspan(1));
    const ops::Operator op = oneOf(family.operators);
    const std::vector<std::string> sides = split(op.signature, '>');
    onnx::Node node{"", op.name, family.domain};
    for (const char letter : sides[0]) {
      const bool isOptional = letter >= 'a' || letter == '*';
      if (letter == '-' || (isOptional && below(2) == 0))
        node.inputs.emplace_back();
      else
        node.inputs.push_back(!results_.empty() && below(3) == 0 ? oneOf(results_)
                                                                 : newValue(letter));
    }
    while (!node.inputs.empty() && node.inputs.back().empty()) node.inputs.pop_back();
    for (const std::string& entry : split(op.attributes, ' '))
      if (below(2) == 1) node.attributes.push_back(attribute(entry));
    for (size_t count = 1 + below(sides[1].size()); count > 0; --count)
      node.outputs.push_back(results_.emplace_back(newName()));
    graph_->nodes.push_back(node);
  }

  Reader in_;
  std::shared_ptr<onnx::Graph> graph_ = std::make_shared<onnx::Graph>();
  std::vector<std::string> results_;
  int names_ = 0;
};

}  // namespace

void fuzz(Reader in) {
  const uint8_t seed = in.read();
  runTwice(seed, [&] { return GraphMaker(in).model(); });
}

}  // namespace tensorpress
