// RNN, GRU and LSTM. The inputs of all steps go through one product, before the loop.
#include "ops/common.h"

namespace tensorpress::ops {
namespace {

enum Input : uint8_t {
  kX,
  kW,
  kR,
  kBias,
  kLengths,
  kHidden,
  kCell,
  kPeepholes,
  kScalesOfW,
  kZerosOfW,
  kScalesOfR,
  kZerosOfR
};

// A cell's number of gates.
enum Gates : uint8_t { kPlain = 1, kGru = 3, kLstm = 4 };

struct Direction {
  bool isReversed;
  std::unique_ptr<Layer> input, recurrent;
  // A GRU's last gate multiplies a state that the others have changed.
  std::unique_ptr<Layer> candidate;
  Tensor peepholes;
  std::array<Activation, 3> activations;
};

class Cell : public State {
 public:
  // `layerOf(input, direction, first, count)` multiplies by some gates of W or R.
  using MakeLayer = FunctionRef<std::unique_ptr<Layer>(Input, int64_t, int64_t, int64_t)>;

  Cell(const Call& call, int64_t size, MakeLayer layerOf)
      : gates_(call.variant),
        size_(size),
        clip_(call.real("clip")),
        resetsLast_(call.flag("linear_before_reset")),
        couplesGates_(call.flag("input_forget")) {
    const std::string_view way = call.text("direction");
    const int64_t early = gates_ == kGru ? 2 * size : gates_ * size;
    for (int64_t i = 0; i < (way == "bidirectional" ? 2 : 1); ++i) {
      Direction own{i == 1 || way == "reverse", layerOf(kW, i, 0, gates_ * size),
                    layerOf(kR, i, 0, early),
                    gates_ == kGru ? layerOf(kR, i, early, size) : nullptr};
      if (call.has(kBias)) {
        const Tensor biases = call[kBias].at(0, i).reshaped({2, gates_ * size});
        own.input->add(biases.at(0, 0));
        own.recurrent->add(biases.at(0, 1).sliced(0, 0, early));
        if (own.candidate) own.candidate->add(biases.at(0, 1).sliced(0, early, size));
      }
      if (call.has(kPeepholes)) own.peepholes = call[kPeepholes].at(0, i).reshaped({3, size});
      const size_t used = std::max(1, gates_ - 1);
      for (size_t k = 0; k < used; ++k)
        own.activations[k] = activationOf(call, i * used + k, k == 0 && gates_ != kPlain);
      directions.push_back(std::move(own));
    }
  }

  [[nodiscard]] int64_t size() const { return size_; }
  [[nodiscard]] bool hasCellState() const { return gates_ == kLstm; }

  // `fromInput` is [batch, gates × size]. `hidden` and `cell` become the next step's.
  void step(const Direction& own, const Tensor& fromInput, Tensor& hidden, Tensor& cell) const {
    const auto& [f, g, h] = own.activations;
    if (gates_ == kPlain) {
      hidden = gate(f, own.recurrent->run(hidden, fromInput));
    } else if (gates_ == kGru) {
      const Tensor both = gate(f, own.recurrent->run(hidden, fromInput.sliced(1, 0, 2 * size_)));
      const Tensor reset = part(both, 1);
      const Tensor candidate = gate(g, (resetsLast_ ? own.candidate->run(hidden) * reset
                                                    : own.candidate->run(hidden * reset)) +
                                           part(fromInput, 2));
      hidden = (hidden - candidate) * part(both, 0) + candidate;
    } else {
      const Tensor sums = own.recurrent->run(hidden, fromInput);
      const auto opening = [&](int64_t index) {
        return gate(f, own.peepholes ? part(sums, index) + own.peepholes.at(0, index) * cell
                                     : part(sums, index));
      };
      const Tensor input = opening(0);
      cell = (couplesGates_ ? apply({.gain = -1, .offset = 1}, input) : opening(2)) * cell +
             gate(g, part(sums, 3)) * input;
      hidden = opening(1) * apply(h, cell);
    }
  }

  std::vector<Direction> directions;

 private:
  static Activation activationOf(const Call& call, size_t index, bool isUsuallySigmoid) {
    const auto* const names = call.attribute("activations");
    if (names == nullptr || index >= names->texts.size())
      return {isUsuallySigmoid ? Function::Sigmoid : Function::Tanh};
    if (names->texts[index] == "Relu") return relu();
    return {names->texts[index] == "Sigmoid" ? Function::Sigmoid : Function::Tanh};
  }

  [[nodiscard]] Tensor part(const Tensor& all, int64_t index) const {
    return all.sliced(1, index * size_, size_);
  }

  [[nodiscard]] Tensor gate(const Activation& activation, Tensor sums) const {
    if (clip_ > 0) sums = apply({Function::Clip, -clip_, clip_}, std::move(sums));
    return apply(activation, std::move(sums));
  }

  int gates_;
  int64_t size_;
  float clip_;
  bool resetsLast_, couplesGates_;
};

std::unique_ptr<State> prepare(const Call& call) {
  return std::make_unique<Cell>(
      call, call[kR].size(2), [&](Input input, int64_t direction, int64_t first, int64_t count) {
        return std::make_unique<Linear>(
            call[input].at(0, direction).sliced(0, first, count).swapped(0, 1), call.pool);
      });
}

#define TP_RECURRENT \
  "activations=Sigmoid|Tanh|Relu clip direction=forward|reverse|bidirectional hidden_size layout"

constexpr uint32_t kWeights = 1 << kW | 1 << kR | 1 << kBias | 1 << kPeepholes;

constexpr Operator kOperators[] = {
    {"GRU", "FFFfaf>00", TP_RECURRENT " linear_before_reset", runRecurrent, kGru, prepare,
     kWeights},
    {"LSTM", "FFFfafff>000", TP_RECURRENT " input_forget", runRecurrent, kLstm, prepare, kWeights},
    {"RNN", "FFFfaf>00", TP_RECURRENT, runRecurrent, kPlain, prepare, kWeights},
};

}  // namespace

extern const Family kRecurrent{"", kOperators};

std::unique_ptr<State> prepareQuantizedLstm(const Call& call) {
  return std::make_unique<Cell>(
      call, call[kR].size(1), [&](Input input, int64_t direction, int64_t, int64_t) {
        const size_t scales = input == kW ? kScalesOfW : kScalesOfR;
        return dynamicLinear(call[input].at(0, direction), call[scales].at(0, direction),
                             call[scales + 1].at(0, direction), call.pool);
      });
}

Tensor runRecurrent(Call& call) {
  const auto& cell = static_cast<const Cell&>(*call.state);
  const bool isBatchFirst = call.flag("layout");
  const auto byLayout = [&](const Tensor& given) {
    return isBatchFirst ? given.swapped(0, 1) : given;
  };
  const Tensor x = byLayout(call[kX]);
  require(x.rank() == 3, "the input must have 3 axes, not {}", x.shape());
  const int64_t batch = x.size(1);
  const Shape stateShape{std::ssize(cell.directions), batch, cell.size()};
  const auto stateFrom = [&](Input input) {
    Tensor state = Tensor::zeros(DType::Float32, stateShape);
    if (call.has(input)) state.assign(byLayout(call[input]));
    return state;
  };
  const Tensor hiddens = stateFrom(kHidden);
  const Tensor cells = stateFrom(kCell);
  const Tensor all = Tensor::zeros(DType::Float32, Shape{x.size(0)} + stateShape);
  const Integers lengths = call.list(kLengths, "sequence_lens");
  require(lengths.empty() || std::ssize(lengths) == batch,
          "a length is needed for each of the batch's {} items", batch);

  for (int64_t d = 0; all.count() > 0 && d < stateShape[0]; ++d) {
    const Direction& direction = cell.directions[d];
    const Tensor fromInputs = direction.input->run(x);
    // Neighbours of one length go together.
    for (int64_t first = 0, end = 0; first < batch; first = end) {
      while (end < batch && (lengths.empty() || lengths[end] == lengths[first])) ++end;
      const auto itemsOf = [&](const Tensor& of, int64_t index) {
        return of.at(0, index).sliced(0, first, end - first);
      };
      const int64_t length = lengths.empty() ? x.size(0) : lengths[first];
      require(length >= 0 && length <= x.size(0), "a length of {} does not suit {} steps", length,
              x.size(0));
      Tensor hidden = itemsOf(hiddens, d);
      Tensor state = itemsOf(cells, d);
      for (int64_t i = 0; i < length; ++i) {
        const int64_t time = direction.isReversed ? length - 1 - i : i;
        cell.step(direction, itemsOf(fromInputs, time), hidden, state);
        itemsOf(all.at(0, time), d).assign(hidden);
      }
      itemsOf(hiddens, d).assign(length > 0 ? hidden : Tensor::scalar(0));
      if (cell.hasCellState()) itemsOf(cells, d).assign(length > 0 ? state : Tensor::scalar(0));
    }
  }
  call.give(1, byLayout(hiddens));
  call.give(2, byLayout(cells));
  return isBatchFirst ? all.moved(2, 0) : all;
}

}  // namespace tensorpress::ops
