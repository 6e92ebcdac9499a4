// Runs a model. A run is a loop over frames, not a recursion, so it can pause within a Loop, and
// its caller can then stop it.
#pragma once

#include "runtime/graph.h"

namespace tensorpress::runtime {

struct SessionOptions {
  // In milliseconds.
  double (*clock)() = nullptr;
  std::string skippedPasses;
};

struct OperatorTime {
  size_t calls = 0;
  double milliseconds = 0;
};

// By operator.
using Profile = std::map<std::string, OperatorTime>;

class Session {
 public:
  Session(std::unique_ptr<Program> program, const SessionOptions& options);

  [[nodiscard]] const std::vector<onnx::ValueInfo>& inputs() const { return program_->inputs; }
  [[nodiscard]] const std::vector<onnx::ValueInfo>& outputs() const { return program_->outputs; }

  // Each input is fed before each run. `declared` is the type that the caller has it in.
  void feed(size_t input, Tensor tensor, DType declared);
  // Goes on until the run ends, which returns true, or until a Loop has taken `milliseconds`.
  bool run(double milliseconds);
  // In its working type. It stays until reset().
  [[nodiscard]] const Tensor& output(size_t index) const { return results_.at(index); }
  // Lets go of all that a run holds, whether it has ended, paused or failed.
  void reset();

  // Runs add to it while it is set.
  std::optional<Profile> profile;

 private:
  struct Frame {
    const Graph* graph;
    const Node* owner = nullptr;  // the If or the Loop
    size_t next = 0;
    int64_t iteration = 0;
    int64_t tripCount = 0;
    // For each scan output of a Loop, its part from each iteration.
    std::vector<std::vector<Tensor>> scans;
  };

  void step(Node& node);
  void compute(Node& node);
  void enter(const Node& node);
  void leave();
  // `carried` starts with the condition. Without another iteration, it ends the loop.
  void iterate(std::vector<Tensor> carried);
  void finishFrame(std::span<Tensor> results);

  std::unique_ptr<Program> program_;
  double (*clock_)();
  std::vector<Frame> frames_;
  std::vector<Tensor> arguments_, results_;
  // Counts the changes of kept values.
  uint64_t time_ = 0;
  bool isClean_ = true;
};

// Makes a session of a model whose data has all been read. Throws Fault::Unsupported as
// checkSupport does.
std::unique_ptr<Session> sessionOf(onnx::Model model, const SessionOptions& options = {});

}  // namespace tensorpress::runtime
