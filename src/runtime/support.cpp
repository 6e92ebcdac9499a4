// Holds each node to its operator's line of the table, before anything runs.
#include "runtime/build.h"

namespace tensorpress::runtime {
namespace {

constexpr size_t kMostListed = 100;

// The letter for a place in one side of a signature. 0 where it has none.
char letterAt(std::string_view side, size_t index) {
  if (side.ends_with('*')) return side[std::min(index, side.size() - 2)];
  return index < side.size() ? side[index] : '\0';
}

bool accepts(char letter, onnx::Type type) {
  const bool isFloat = type == onnx::kFloat || type == onnx::kFloat16 || type == onnx::kBFloat16;
  switch (letter | 32) {
    case 'f': return isFloat;
    case 's': return isFloat || type == onnx::kInt8 || type == onnx::kUint8;
    case 'n': return onnx::dtypeOf(type) && type != onnx::kUint64;
    case 'q': return onnx::workingTypeOf(type).has_value();
    default: return onnx::dtypeOf(type).has_value();
  }
}

// The entry of `list` that is `name`, or that starts with it and "=".
std::optional<std::string_view> entryFor(std::string_view name, std::string_view list,
                                         char separator) {
  for (size_t start = 0; start <= list.size();) {
    const std::string_view entry = list.substr(start, list.find(separator, start) - start);
    if (entry.substr(0, entry.find('=')) == name) return entry;
    start += entry.size() + 1;
  }
  return {};
}

class Checker {
 public:
  explicit Checker(Program& program) : program_(program) {}

  void check() {
    for (const std::string& lack : std::exchange(program_.lacking, {})) note(lack);
    for (const onnx::ValueInfo& input : program_.inputs) checkEnd("input", input);
    checkGraph(program_.main());
    for (size_t i = 0; i < program_.outputs.size(); ++i) {
      program_.outputs[i].type = program_.main().outputs[i]->type;
      checkEnd("output", program_.outputs[i]);
    }
    if (program_.lacking.empty()) return;
    std::string all;
    for (const std::string& lack : program_.lacking) (all += all.empty() ? "" : "; ") += lack;
    fail(Fault::Unsupported,
         "tensorpress/run lacks what this model needs: {}. onnxruntime-web may run it", {all});
  }

 private:
  void note(const std::string& lack) {
    auto& all = program_.lacking;
    if (all.size() < kMostListed && std::ranges::find(all, lack) == all.end()) all.push_back(lack);
  }

  // An unknown type comes from a node that has been noted already.
  void checkEnd(const char* side, const onnx::ValueInfo& end) {
    if (!end.isTensor) return note(format("the {} \"{}\", which is no tensor", {side, end.name}));
    if (end.type == onnx::kUnknown && !program_.lacking.empty()) return;
    if (!onnx::dtypeOf(end.type) || end.type == onnx::kBFloat16)
      note(format("the {} \"{}\", of the type {}", {side, end.name, nameOf(end.type)}));
  }

  void checkGraph(const Graph& graph) {
    for (Node* const node : graph.nodes) {
      if (node->op == nullptr) {
        note(format("the operator {}", {node->type}));
        continue;
      }
      const std::string_view signature = node->op->signature;
      const size_t arrow = signature.find('>');
      checkInputs(*node, signature.substr(0, arrow));
      for (const onnx::Attribute& attribute : node->attributes) checkAttribute(*node, attribute);
      if (node->bodies.empty()) typeOutputs(*node, signature.substr(arrow + 1));
      if (!node->bodies.empty()) checkBodies(*node);
    }
  }

  void checkInputs(const Node& node, std::string_view letters) {
    for (size_t i = 0;
         i < std::max(node.inputs.size(), std::min(letters.size(), letters.find('*'))); ++i) {
      const char letter = letterAt(letters, i);
      const Value* const input = node.input(i);
      if (input == nullptr) {
        if (letter >= 'A' && letter <= 'Z')
          fail(Fault::Corrupt, "{} lacks its input {}", {node.description(), i});
      } else if (letter == '\0' || letter == '-') {
        note(format("{} with an input {}", {node.type, i}));
      } else if (!accepts(letter, input->type) &&
                 (input->type != onnx::kUnknown || input->producer == nullptr)) {
        note(format("{} of {}", {node.type, nameOf(input->type)}));
      }
    }
  }

  void checkAttribute(const Node& node, const onnx::Attribute& attribute) {
    const auto entry = entryFor(attribute.name, node.op->attributes, ' ');
    if (!entry || attribute.name.empty())
      return note(format("{} with {}", {node.type, attribute.name}));
    if (entry->size() == attribute.name.size()) return;
    const auto check = [&](const std::string& value) {
      if (!entryFor(value, entry->substr(attribute.name.size() + 1), '|'))
        note(format("{} with {} = {}", {node.type, attribute.name, value}));
    };
    for (const std::string& text : attribute.texts) check(text);
    for (const int64_t value : attribute.integers) check(format("{}", {value}));
    // The one float that a table names.
    for (const float value : attribute.floats) check(value == 1 ? "1" : "another value");
  }

  void typeOutputs(const Node& node, std::string_view letters) {
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const char letter = letterAt(letters, i);
      Value& output = *node.outputs[i];
      const Value* const source =
          letter >= '0' && letter <= '9' ? node.input(letter - '0') : nullptr;
      output.type = source != nullptr ? source->type
                    : letter == 'b'   ? onnx::kBool
                    : letter == 'f'   ? onnx::kFloat
                    : letter == 'i'   ? onnx::kInt32
                    : letter == 'l'   ? onnx::kInt64
                                      : onnx::kUint8;
      if ((letter == '\0' || letter == '-') && output.uses > 0)
        note(format("{} with an output {}", {node.type, i}));
    }
    onnx::Type& first = node.outputs[0]->type;
    for (const onnx::Attribute& attribute : node.attributes) {
      if (attribute.tensor) first = attribute.tensor->type;
      const bool namesType =
          entryFor(attribute.name, "to dtype output_dtype output_datatype", ' ').has_value();
      if (namesType && node.call().integer(attribute.name) != 0)
        first = onnx::typeNumbered(attribute.integers.empty() ? 0 : attribute.integers[0]);
    }
    if (!onnx::dtypeOf(first) && (first != onnx::kUnknown || program_.lacking.empty()))
      note(format("{} to {}", {node.type, nameOf(first)}));
  }

  void checkBodies(const Node& node) {
    const bool isLoop = node.is("Loop");
    // A loop's body takes the count and the condition first, and gives the condition first.
    const size_t inputs = isLoop ? std::max<size_t>(2, node.inputs.size()) : 0;
    const size_t skipped = isLoop ? 1 : 0;
    for (const Graph* const body : node.bodies) {
      if (body->inputs.size() != inputs || body->outputs.size() != node.outputs.size() + skipped ||
          node.outputs.size() + 2 < inputs)
        fail(Fault::Corrupt, "the inputs and outputs of {} don't match those of its subgraph",
             {node.description()});
      for (size_t i = 0; i < inputs; ++i) {
        if (i >= 2 && node.inputs[i] == nullptr)
          fail(Fault::Corrupt, "{} lacks its input {}", {node.description(), i});
        body->inputs[i]->type = i == 0 ? onnx::kInt64 : i == 1 ? onnx::kBool : node.inputs[i]->type;
      }
      checkGraph(*body);
      for (size_t i = 0; i < node.outputs.size(); ++i)
        node.outputs[i]->type = body->outputs[i + skipped]->type;
    }
  }

  Program& program_;
};

}  // namespace

void checkSupport(Program& program) {
  program.main().forEachNode([](const Node& node) {
    for (Value* const input : node.inputs)
      if (input != nullptr) ++input->uses;
  });
  for (const Graph& graph : program.graphs)
    for (Value* const output : graph.outputs) ++output->uses;
  Checker(program).check();
}

}  // namespace tensorpress::runtime
