// onnxruntime's own operators, which its optimizers and quantizers write. Attention is apart.
#include <bit>

#include "kernels/block_product.h"
#include "ops/common.h"

namespace tensorpress::ops {
namespace {

// With an optional bias.
Tensor gelu(Call& call) {
  return apply({static_cast<Function>(call.variant)},
               call.has(1) ? call.take(0) + call[1] : call.take(0));
}

Tensor quickGelu(Call& call) {
  return apply({Function::Swish, call.real("alpha", 1.702F)}, call.take(0));
}

Tensor fusedMatMul(Call& call) {
  const auto operand = [&](size_t input, const char* batchFlag, const char* flag) {
    const Tensor x = call.flag(batchFlag) ? call[input].moved(0, -2) : call[input];
    return call.flag(flag) && x.rank() > 1 ? x.swapped(-1, -2) : x;
  };
  return apply(
      {.gain = call.real("alpha", 1)},
      multiplyMatrices(operand(0, "transBatchA", "transA"), operand(1, "transBatchB", "transB")));
}

enum Centring : uint8_t { kRootMeanSquare, kAboutTheMean };

Tensor skipAndNormalize(Call& call) {
  const bool isCentred = call.variant == kAboutTheMean;
  const size_t bias = isCentred ? 4 : 3;
  Tensor sum = call.take(0) + call.take(1);
  if (call.has(bias)) sum = std::move(sum) + call[bias];
  if (call.wants(3)) call.give(3, sum);
  return normalizeLastAxis(std::move(sum), {call.real("epsilon", 1e-12F), isCentred, call[2],
                                            isCentred ? call.optional(3) : Tensor()});
}

Tensor embedAndNormalize(Call& call) {
  enum Input : uint8_t {
    kTokens,
    kSegments,
    kOfTokens,
    kOfPositions,
    kOfSegments,
    kScale,
    kBias,
    kMask,
    kPositions
  };
  const Tensor& tokens = call[kTokens];
  Tensor sum = gather(call[kOfTokens], 0, tokens) +
               gather(call[kOfPositions], 0,
                      call.has(kPositions) ? call[kPositions] : countingTo(tokens.size(1)));
  if (call.has(kSegments)) sum = std::move(sum) + gather(call[kOfSegments], 0, call[kSegments]);
  call.give(1, call.has(kMask) ? reduce(Binary::Add, call[kMask], 0b10).at(1, 0)
                               : Tensor::zeros(DType::Int32, {tokens.size(0)}));
  if (call.wants(2)) call.give(2, sum);
  return normalizeLastAxis(std::move(sum),
                           {call.real("epsilon", 1e-12F), true, call[kScale], call[kBias]});
}

Tensor multiplyIntegersToFloats(Call& call) {
  Tensor product = multiplyIntegers(call[0], call.optional(4), call[1], call.optional(5)).floats() *
                   (call[2] * call[3]);
  return call.has(6) ? std::move(product) + call[6] : product;
}

// The first `count` codes along the last axis of bytes, in which the low bits come first.
Tensor unpack(const Tensor& given, int64_t bits, int64_t count) {
  const Tensor bytes = given.as(DType::Uint8).contiguous();
  const auto perByte = static_cast<size_t>(8 / bits);
  const Tensor codes(DType::Uint8, bytes.shape().with(-1, bytes.size(-1) * (8 / bits)));
  for (size_t i = 0, end = codes.bytes(); i < end; ++i)
    codes.data<uint8_t>()[i] =
        bytes.data<uint8_t>()[i / perByte] >> i % perByte * bits & ((1 << bits) - 1);
  return codes.sliced(-1, 0, count);
}

std::unique_ptr<State> prepareBlockProduct(const Call& call) {
  constexpr int64_t kRoundsToBytes = 4;
  const Shape sizes{call.integer("K"), call.integer("N"), call.integer("block_size")};
  const int64_t depth = sizes[0];
  const int64_t columns = sizes[1];
  const int64_t block = sizes[2];
  const int64_t bits = call.integer("bits", 4);
  require(depth > 0 && columns > 0 && block >= 16 && block <= 1 << 16 &&
              std::has_single_bit(static_cast<uint64_t>(block)) && call[1].type() == DType::Uint8,
          "K, N and block_size can't be {}, or the weights {}", sizes, nameOf(call[1].type()));
  const int64_t blocks = (depth + block - 1) / block;
  Tensor zeros = call.optional(3);
  if (zeros) zeros = zeros.reshaped({columns, zeros.count() / columns});
  if (zeros)
    zeros = zeros.type() == DType::Uint8 ? unpack(zeros, bits, blocks)
                                         : zeros.reshaped({columns, blocks});
  const BlockFormat format{static_cast<size_t>(depth), static_cast<size_t>(block),
                           static_cast<size_t>(bits),
                           call.integer("accuracy_level") == kRoundsToBytes};
  auto layer = std::make_unique<Linear>(
      std::make_unique<BlockWeights>(format, call[1].reshaped({columns, blocks * block * bits / 8}),
                                     call[2].reshaped({columns, blocks}), zeros, call.pool),
      depth, columns);
  if (call.has(5)) layer->add(call[5]);
  return stateOf(std::move(layer));
}

Tensor gatherBlocks(Call& call) {
  const int axis = call[0].shape().axis(call.integer("gather_axis"));
  const int blocked = call[0].shape().axis(call.integer("quantize_axis", 1));
  const int64_t block = call.integer("block_size", 128);
  // Codes of the types int4 and uint4 were widened as they were loaded.
  const int64_t bits = call.inputType == onnx::kUint8 ? call.integer("bits", 4) : 8;
  const int64_t rows = call[0].size(axis);
  require(block > 0, "a block can't have {} values", block);
  // An index that is out of range gives zeros.
  const Tensor indices = Tensor::vector(call[1].integers());
  const Tensor isInside(DType::Float32, indices.shape());
  for (int64_t i = 0; i < indices.count(); ++i) {
    int64_t& index = indices.data<int64_t>()[i];
    isInside.data()[i] = index >= -rows && index < rows ? 1 : 0;
    index = isInside.data()[i] > 0 ? indexAmong(index, rows) : 0;
  }
  Tensor codes = gather(call[0], axis, indices);
  codes = unpack(codes.reinterpreted(DType::Uint8), bits, codes.size(-1) * (8 / bits))
              .reinterpreted(codes.type())
              .floats();
  const auto ofBlocks = [&](const Tensor& all, bool isPacked) {
    const Tensor places = axis == blocked
                              ? combine(Binary::Divide, indices,
                                        Tensor::scalar(static_cast<double>(block), DType::Int64))
                              : indices;
    Tensor some = all.size(axis) == 1 ? all : gather(all, axis, places);
    if (isPacked) some = unpack(some, bits, call[2].size(-1));
    return (axis == blocked ? some : repeatBlocks(some, blocked, block, codes.size(blocked)))
        .floats();
  };
  const Tensor zeros = call.has(3)
                           ? ofBlocks(call[3], bits < 8)
                           : Tensor::scalar(call.inputType == onnx::kUint8 ? 1 << (bits - 1) : 0);
  const Tensor values = ((codes - zeros) * ofBlocks(call[2], false)).moved(axis, -1) * isInside;
  return values.moved(-1, axis).reshaped(codes.shape().part(0, axis) + call[1].shape() +
                                         codes.shape().part(axis + 1));
}

constexpr int kGatesOfAnLstm = 4;

constexpr Operator kOperators[] = {
    {"BiasGelu", "FF>0", "", gelu, numberOf(Function::Gelu)},
    {"DynamicQuantizeLSTM", "FAAfafffFAFA>000",
     "activations=Sigmoid|Tanh|Relu clip direction=forward|reverse|bidirectional hidden_size "
     "input_forget",
     runRecurrent, kGatesOfAnLstm, prepareQuantizedLstm, 0b1111'1000'1110},
    {"DynamicQuantizeMatMul", "FAFaf>0", "", runLayer, numberOf(Rounding::ToBytes),
     prepareDynamicProduct, 0b11110},
    {"EmbedLayerNormalization", "AaFFfFFaa>2i2", "epsilon mask_index_type", embedAndNormalize},
    {"FastGelu", "Ff>0", "", gelu, numberOf(Function::GeluByTanh)},
    {"FusedMatMul", "FF>0", "alpha transA transB transBatchA transBatchB", fusedMatMul},
    {"GatherBlockQuantized", "QAFq>2", "bits=2|4|8 block_size gather_axis quantize_axis",
     gatherBlocks},
    {"Gelu", "F>0", "", gelu, numberOf(Function::Gelu)},
    {"MatMulIntegerToFloat", "AAFFaaf>2", "", multiplyIntegersToFloats},
    {"MatMulNBits", "FAFa-f>0", "K N accuracy_level bits=4|8 block_size weight_prepacked=0",
     runLayer, 0, prepareBlockProduct, 0b101110},
    {"QuickGelu", "F>0", "alpha", quickGelu},
    {"SkipLayerNormalization", "FFFff>0--0", "epsilon", skipAndNormalize, kAboutTheMean},
    {"SkipSimplifiedLayerNormalization", "FFFf>0--0", "epsilon", skipAndNormalize, kRootMeanSquare},
};

}  // namespace

extern const Family kPrivateLayers{"com.microsoft", kOperators};

}  // namespace tensorpress::ops
