#include "runtime/session.h"

#include <cstring>

#include "runtime/build.h"
#include "runtime/passes.h"
#include "runtime/plan.h"
#include "tensor/arrange.h"

namespace tensorpress::runtime {
namespace {

std::string describe(const onnx::ValueInfo& input) {
  std::string text = nameOf(input.type);
  for (const onnx::Dimension& dimension : input.shape) {
    text += &dimension == input.shape.data() ? " [" : ", ";
    text += dimension.size > 0       ? format("{}", {dimension.size})
            : dimension.name.empty() ? "?"
                                     : dimension.name;
  }
  return text + (!input.shape.empty() ? "]" : input.hasShape ? " []" : "");
}

bool suits(const Shape& shape, const onnx::ValueInfo& input) {
  // As in onnxruntime, an input that is declared as a scalar takes any shape.
  if (input.shape.empty()) return true;
  bool fits = std::ssize(input.shape) == shape.rank();
  for (int axis = 0; fits && axis < shape.rank(); ++axis)
    fits = input.shape[axis].size <= 0 || input.shape[axis].size == shape[axis];
  return fits;
}

// Of two results of Shape or Size.
bool isSame(const Tensor& a, const Tensor& b) {
  return a && a.shape() == b.shape() && std::memcmp(a.data(), b.data(), a.bytes()) == 0;
}

void give(Value& value, Tensor& tensor) {
  if (value.uses > 0) value.tensor = std::move(tensor);
}

void releaseAfter(const Node& node) {
  for (Value* const value : node.lastUses) value->tensor = {};
}

}  // namespace

Session::Session(std::unique_ptr<Program> program, const SessionOptions& options)
    : program_(std::move(program)),
      clock_(options.clock != nullptr ? options.clock : [] { return 0.0; }) {
  optimize(*program_, options.skippedPasses);
  plan(*program_);
}

void Session::feed(size_t input, Tensor tensor, DType declared) {
  const onnx::ValueInfo& info = inputs().at(input);
  if (declared != onnx::dtypeOf(info.type) || !suits(tensor.shape(), info))
    fail(Fault::InvalidArgument, "the input \"{}\" takes {}, not {} {}",
         {info.name, describe(info), nameOf(declared), tensor.shape()});
  isClean_ = false;
  if (tensor.type() == DType::Float16) tensor = tensor.floats();
  give(*program_->main().inputs[input], tensor);
}

bool Session::run(double milliseconds) {
  isClean_ = false;
  if (frames_.empty()) frames_.push_back({&program_->main()});
  std::optional<double> deadline;
  while (!frames_.empty()) {
    Frame& frame = frames_.back();
    if (frame.next < frame.graph->nodes.size()) {
      step(*frame.graph->nodes[frame.next++]);
      continue;
    }
    const bool isLoop = frame.owner != nullptr && frame.owner->bodies.size() == 1;
    leave();
    if (!isLoop) continue;
    if (!deadline) deadline = clock_() + milliseconds;
    if (clock_() >= *deadline) return false;
  }
  isClean_ = true;
  return true;
}

void Session::reset() {
  frames_.clear();
  arguments_.clear();
  results_.clear();
  if (std::exchange(isClean_, true)) return;
  for (Value& value : program_->values)
    if (isTemporary(value, *value.graph)) value.tensor = {};
}

void Session::step(Node& node) {
  if (!node.bodies.empty()) return withinNode(node, [&] { enter(node); });
  const auto isNewer = [&](const Value* input) {
    return input != nullptr && input->changedAt > node.ranAt;
  };
  if (node.isKept && node.ranAt > 0 && std::ranges::none_of(node.inputs, isNewer)) return;
  if (!profile) return compute(node);
  OperatorTime& time = (*profile)[node.type];
  const double start = clock_();
  compute(node);
  time.milliseconds += clock_() - start;
  ++time.calls;
}

void Session::compute(Node& node) {
  for (const Value* const input : node.inputs)
    arguments_.push_back(input != nullptr ? input->tensor : Tensor());
  // An operator that then holds the only reference may write over its input.
  releaseAfter(node);
  execute(node, arguments_, results_);
  const bool readsShape = node.outputs[0]->isKept && !node.isKept;
  if (!readsShape || !isSame(node.outputs[0]->tensor, results_[0])) {
    node.ranAt = ++time_;
    for (size_t i = 0; i < results_.size(); ++i) {
      node.outputs[i]->changedAt = time_;
      give(*node.outputs[i], results_[i]);
    }
  }
  results_.clear();
}

void Session::enter(const Node& node) {
  if (node.bodies.size() == 2) {
    frames_.push_back({node.bodies[node.inputs[0]->tensor.number() != 0 ? 0 : 1], &node});
    return;
  }
  std::vector<Tensor> carried{node.input(1) != nullptr ? node.inputs[1]->tensor
                                                       : Tensor::scalar(1, DType::Bool)};
  for (size_t i = 2; i < node.inputs.size(); ++i) carried.push_back(node.inputs[i]->tensor);
  Frame frame{node.bodies[0], &node};
  frame.tripCount = node.input(0) != nullptr ? node.inputs[0]->tensor.integer() : INT64_MAX;
  frame.scans.resize(node.outputs.size() + 1 - carried.size());
  frames_.push_back(std::move(frame));
  iterate(std::move(carried));
}

void Session::leave() {
  Frame& frame = frames_.back();
  std::vector<Tensor> results;
  results.reserve(frame.graph->outputs.size());
  for (const Value* const output : frame.graph->outputs) results.push_back(output->tensor);
  for (Value* const output : frame.graph->outputs)
    if (isTemporary(*output, *frame.graph)) output->tensor = {};
  if (frame.owner == nullptr) {
    results_ = std::move(results);
    frames_.pop_back();
  } else if (frame.owner->bodies.size() == 2) {
    finishFrame(results);
  } else {
    for (auto scan = frame.scans.rbegin(); scan != frame.scans.rend(); ++scan, results.pop_back())
      scan->push_back(results.back().unsqueezed(0));
    ++frame.iteration;
    withinNode(*frame.owner, [&] { iterate(std::move(results)); });
  }
}

void Session::iterate(std::vector<Tensor> carried) {
  Frame& frame = frames_.back();
  const Node& loop = *frame.owner;
  // With only a count, the body's condition means nothing.
  const bool hasCondition = loop.input(1) != nullptr || loop.input(0) == nullptr;
  if (frame.iteration < frame.tripCount && (!hasCondition || carried[0].number() != 0)) {
    Tensor iteration = Tensor::scalar(static_cast<double>(frame.iteration), DType::Int64);
    give(*frame.graph->inputs[0], iteration);
    for (size_t i = 0; i < carried.size(); ++i) give(*frame.graph->inputs[i + 1], carried[i]);
    frame.next = 0;
    return;
  }
  for (const std::vector<Tensor>& parts : frame.scans) {
    const DType type =
        onnx::workingTypeOf(loop.outputs[carried.size() - 1]->type).value_or(DType::Float32);
    carried.push_back(parts.empty() ? Tensor(type, {0}) : concatenate(parts, 0));
  }
  finishFrame(std::span(carried).subspan(1));
}

void Session::finishFrame(std::span<Tensor> results) {
  const Node& owner = *frames_.back().owner;
  for (size_t i = 0; i < results.size(); ++i) give(*owner.outputs[i], results[i]);
  releaseAfter(owner);
  frames_.pop_back();
}

std::unique_ptr<Session> sessionOf(onnx::Model model, const SessionOptions& options) {
  Builder builder(model);
  checkSupport(builder.program());
  std::unique_ptr<Program> program = builder.load();
  // The program is then all that holds the weights, and can free each once it is packed.
  model = {};
  return std::make_unique<Session>(std::move(program), options);
}

}  // namespace tensorpress::runtime
