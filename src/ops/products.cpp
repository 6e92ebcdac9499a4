#include "kernels/float_product.h"
#include "ops/common.h"

namespace tensorpress::ops {
namespace {

// Null where the second input is no matrix that a Linear takes.
std::unique_ptr<Layer> linearOf(const Call& call, bool isTransposed) {
  if (call[1].rank() != 2 || call.type() != DType::Float32) return nullptr;
  const auto matrixOf = [&](const Tensor& given) {
    return isTransposed ? given.swapped(0, 1) : given;
  };
  const Tensor matrix = matrixOf(call[1]);
  if (call.codes == nullptr) return std::make_unique<Linear>(matrix, call.pool);
  ScaledWeights scaled = weightsOfCodes(call, matrixOf);
  if (!scaled.weights) return nullptr;
  auto layer = std::make_unique<Linear>(std::move(scaled.weights), matrix.size(0), matrix.size(1));
  layer->multiplyBy(scaled.columnScales);
  return layer;
}

std::unique_ptr<State> prepareMatMul(const Call& call) { return stateOf(linearOf(call, false)); }

Tensor matMul(Call& call) {
  return call.state != nullptr ? runLayer(call) : multiplyMatrices(call[0], call[1]);
}

Tensor scaled(Tensor x, float factor) {
  if (factor == 1) return x;
  const DType type = isFloat(x.type()) ? x.type() : DType::Float64;
  return combine(Binary::Multiply, x.as(type), Tensor::scalar(factor, type)).as(x.type());
}

bool addsThirdInput(const Call& call) { return call.has(2) && call.real("beta", 1) != 0; }

std::unique_ptr<State> prepareGemm(const Call& call) {
  const bool hasRowOfBiases =
      call.has(2) && call[2].count() == (call[2].rank() > 0 ? call[2].size(-1) : 1);
  if (call.flag("transA") || (call.has(2) && !hasRowOfBiases)) return nullptr;
  auto layer = linearOf(call, call.flag("transB"));
  if (layer && call.real("alpha", 1) != 1) layer->multiplyBy(Tensor::scalar(call.real("alpha")));
  if (layer && addsThirdInput(call)) layer->add(scaled(call[2], call.real("beta", 1)));
  return stateOf(std::move(layer));
}

Tensor gemm(Call& call) {
  if (call.state != nullptr) return runLayer(call);
  const auto matrixAt = [&](size_t input, const char* name) {
    return call.flag(name) && call[input].rank() > 1 ? call[input].swapped(-1, -2) : call[input];
  };
  Tensor product =
      scaled(multiplyMatrices(matrixAt(0, "transA"), matrixAt(1, "transB")), call.real("alpha", 1));
  return addsThirdInput(call)
             ? combine(Binary::Add, std::move(product), scaled(call[2], call.real("beta", 1)))
             : product;
}

// An operand of Einsum, with a letter for each axis. Those of an ellipsis are digits, from its end.
struct Term {
  Tensor tensor;
  std::string labels;

  [[nodiscard]] bool has(char label) const { return labels.find(label) != std::string::npos; }
  [[nodiscard]] int axisOf(char label) const { return static_cast<int>(labels.find(label)); }
};

std::string withEllipsis(std::string_view written, int axes) {
  std::string labels(written);
  const size_t at = labels.find("...");
  if (at == std::string::npos) return labels;
  return labels.replace(
      at, 3, std::string_view("76543210").substr(kMostAxes - std::clamp(axes, 0, kMostAxes)));
}

Term termOf(const Tensor& tensor, std::string_view written) {
  Term term{tensor, withEllipsis(written, tensor.rank() + 3 - static_cast<int>(written.size()))};
  require(std::ssize(term.labels) == tensor.rank(), "\"{}\" does not suit the shape {}", written,
          tensor.shape());
  for (int axis = tensor.rank(); axis-- > 0;) {
    const int first = term.axisOf(term.labels[axis]);
    if (first == axis) continue;
    term.tensor = term.tensor.diagonal(first, axis);
    term.labels.erase(axis, 1);
  }
  return term;
}

// With just these axes, in this order. It is summed over its others, and has one position along
// those it lacks.
Tensor arranged(Term term, const std::string& labels) {
  for (int axis = term.tensor.rank(); axis-- > 0;) {
    if (labels.find(term.labels[axis]) != std::string::npos) continue;
    term.tensor = reduce(Binary::Add, term.tensor, 1U << axis).at(axis, 0);
    term.labels.erase(axis, 1);
  }
  Shape axes;
  for (const char label : labels) {
    if (!term.has(label)) {
      term.tensor = term.tensor.unsqueezed(-1);
      term.labels += label;
    }
    axes.push(term.axisOf(label));
  }
  return term.tensor.permuted(axes);
}

// By one batched matrix product. `needed` has the labels that must stay.
Term contract(const Term& a, const Term& b, const std::string& needed) {
  std::string batch, rows, columns, summed;
  const auto isNeeded = [&](char label) { return needed.find(label) != std::string::npos; };
  for (const char label : a.labels) {
    if (b.has(label)) (isNeeded(label) ? batch : summed) += label;
    if (!b.has(label) && isNeeded(label)) rows += label;
  }
  for (const char label : b.labels)
    if (!a.has(label) && isNeeded(label)) columns += label;
  const auto first = static_cast<int>(batch.size());
  const auto second = static_cast<int>(batch.size() + summed.size());
  const Tensor left = arranged(a, batch + summed + rows);
  const Tensor right = arranged(b, batch + summed + columns);
  const Shape shared = broadcast(left.shape().part(0, second), right.shape().part(0, second));
  const auto stackOf = [&](const Tensor& x) {
    return x.broadcastTo(shared + x.shape().part(second))
        .reshaped({shared.count(0, first), shared.count(first), x.shape().count(second)});
  };
  const Shape shape =
      shared.part(0, first) + left.shape().part(second) + right.shape().part(second);
  return {multiplyMatrices(stackOf(left).swapped(1, 2), stackOf(right)).reshaped(shape),
          batch + rows + columns};
}

Tensor einsum(Call& call) {
  std::string equation(call.text("equation"));
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::vector<Term> terms;
  std::string all;
  for (size_t start = 0, end = std::min(arrow, equation.size()); start <= end;) {
    const size_t comma = std::min(equation.find(',', start), end);
    terms.push_back(
        termOf(call[terms.size()], std::string_view(equation).substr(start, comma - start)));
    all += terms.back().labels;
    start = comma + 1;
  }
  int ellipsisAxes = 0;
  while (ellipsisAxes < kMostAxes &&
         all.find(static_cast<char>('0' + ellipsisAxes)) != std::string::npos)
    ++ellipsisAxes;
  // Without an arrow, the result has the ellipsis, and then the letters that stand only once.
  std::string result =
      withEllipsis(arrow == std::string::npos ? "..." : equation.substr(arrow + 2), ellipsisAxes);
  for (char label = 'A'; arrow == std::string::npos && label <= 'z'; ++label)
    if (std::count(equation.begin(), equation.end(), label) == 1) result += label;
  Term product = terms[0];
  for (size_t next = 1; next < terms.size(); ++next) {
    std::string needed = result;
    for (size_t later = next + 1; later < terms.size(); ++later) needed += terms[later].labels;
    product = contract(product, terms[next], needed);
  }
  return arranged(product, result);
}

constexpr Operator kOperators[] = {
    {"Einsum", "A*>0", "equation", einsum},
    {"Gemm", "AAa>0", "alpha beta transA transB", gemm, 0, prepareGemm, 0b110},
    {"MatMul", "AA>0", "", matMul, 0, prepareMatMul, 0b10},
};

}  // namespace

extern const Family kProducts{"", kOperators};

Tensor multiplyMatrices(const Tensor& a, const Tensor& b) {
  if (a.type() == DType::Float32) return multiplyFloats(a, b);
  const DType wide = wideTypeOf(a.type());
  const Tensor result = Tensor::zeros(wide, shapeOfProduct(a.shape(), b.shape()));
  forEachProduct(
      a.as(wide), b.as(wide), result,
      [](const Tensor& left, const Tensor& right, const Tensor& sums) {
        for (int64_t k = 0; k < right.size(0); ++k)
          sums.assign(combine(Binary::Add, sums,
                              combine(Binary::Multiply, left.sliced(-1, k, 1), right.at(0, k))));
      });
  return result.as(a.type());
}

std::unique_ptr<State> stateOf(std::unique_ptr<Layer> layer) {
  if (!layer) return nullptr;
  auto state = std::make_unique<State>();
  state->layer = std::move(layer);
  return state;
}

Tensor runLayer(Call& call) { return call.state->layer->run(call[0]); }

ScaledWeights weightsOfCodes(const Call& call, FunctionRef<Tensor(const Tensor&)> matrixOf) {
  // In a view that was broadcast, the axes along which nothing varies have no stride.
  const auto variesAlong = [](const Tensor& matrix, int axis) {
    return matrix.size(axis) > 1 && matrix.stride(axis) != 0;
  };
  const Tensor zero = matrixOf(call.codes->zero);
  if (zero.count() == 0 || variesAlong(zero, 0)) return {};
  Tensor inputScales;
  Tensor columnScales = Tensor::scalar(1);
  for (const Tensor& given : call.codes->factors) {
    const Tensor factor = matrixOf(given);
    if (!variesAlong(factor, 0)) {
      columnScales = columnScales * factor.at(0, 0);
    } else if (!variesAlong(factor, 1)) {
      inputScales = inputScales ? inputScales * factor.at(1, 0) : factor.at(1, 0);
    } else {
      return {};
    }
  }
  return {std::make_unique<IntegerWeights>(matrixOf(call.codes->codes), zero.at(0, 0), inputScales,
                                           Rounding::To16Bits, call.pool),
          columnScales};
}

}  // namespace tensorpress::ops
