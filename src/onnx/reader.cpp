#include "onnx/reader.h"

namespace tensorpress::onnx {
namespace {

// A subgraph takes three: a node, an attribute and a graph.
constexpr size_t kDeepestMessage = 128;
constexpr size_t kMostMessages = 4'000'000;

enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

[[noreturn]] void failAt(uint64_t position, const char* cause) {
  fail(Fault::Corrupt, "this is no ONNX model, or a damaged one: at byte {}, {}",
       {position, cause});
}

}  // namespace

Reader::Reader(uint64_t size, bool keepsData)
    : keepsData_(keepsData), frames_{{{Kind::Model, &model_}, size}} {}

void Reader::read(Bytes chunk) {
  while (!chunk.empty()) {
    if (phase_ == Phase::Payload) {
      const Bytes part = chunk.first(std::min<uint64_t>(left_, chunk.size()));
      if (target_ != nullptr) target_ = std::copy(part.begin(), part.end(), target_);
      if (isBuffered_) text_.append(reinterpret_cast<const char*>(part.data()), part.size());
      chunk = chunk.subspan(part.size());
      position_ += part.size();
      left_ -= part.size();
      if (left_ == 0) endPayload();
      continue;
    }
    const uint8_t byte = chunk[0];
    chunk = chunk.subspan(1);
    if (++position_ > frames_.back().end || varintBits_ > 63)
      failAt(position_, "a number runs on too far");
    varint_ |= uint64_t{byte & 127U} << varintBits_;
    varintBits_ = byte < 128 ? 0 : varintBits_ + 7;
    if (byte < 128) onVarint(std::exchange(varint_, 0));
  }
}

uint64_t Reader::skip() {
  if (phase_ != Phase::Payload || target_ != nullptr || isBuffered_) return 0;
  const uint64_t skipped = std::exchange(left_, 0);
  position_ += skipped;
  endPayload();
  return skipped;
}

void Reader::onVarint(uint64_t value) {
  if (phase_ == Phase::Length) return startPayload(value);
  if (phase_ == Phase::Varint) {
    setInteger(frames_.back().message, field_, static_cast<int64_t>(value));
    return endField();
  }
  if (value < 8 || value > UINT32_MAX) failAt(position_, "a field has no valid number");
  field_ = static_cast<uint32_t>(value >> 3);
  const uint64_t wireType = value & 7;
  isFixedWidth_ = wireType == kFixed64 || wireType == kFixed32;
  if (isFixedWidth_) return startPayload(wireType == kFixed64 ? 8 : 4);
  if (wireType != kVarint && wireType != kDelimited) failAt(position_, "a field has no valid type");
  phase_ = wireType == kVarint ? Phase::Varint : Phase::Length;
}

void Reader::startPayload(uint64_t size) {
  const Frame frame = frames_.back();
  if (size > frame.end - position_) {
    if (frames_.size() > 1) failAt(position_, "a field is longer than its message");
    fail(Fault::Truncated,
         "this is no ONNX model, or one that is cut off: it would need {} more bytes",
         {size - (frame.end - position_)});
  }
  const Message inner = isFixedWidth_ ? Message() : openMessage(frame.message, field_);
  if (inner.kind != Kind::None) {
    if (frames_.size() > kDeepestMessage)
      fail(Fault::Limit, "the model's subgraphs are nested too deeply");
    if (++messages_ > kMostMessages)
      fail(Fault::Limit, "the model has over {} nodes, attributes and tensors", {kMostMessages});
    frames_.push_back({inner, position_ + size});
    return endField();
  }
  const Payload payload = payloadOf(frame.message, field_);
  const bool isData = payload == Payload::Data && !isFixedWidth_;
  target_ = isData && keepsData_ ? frame.message.as<TensorData>().pieces.emplace_back(size).data()
                                 : nullptr;
  isBuffered_ = payload != Payload::Ignored && !isData;
  text_.clear();
  left_ = size;
  phase_ = Phase::Payload;
  if (size == 0) endPayload();
}

void Reader::endPayload() {
  if (isBuffered_) setBytes(frames_.back().message, field_, text_);
  endField();
}

void Reader::endField() {
  phase_ = Phase::Tag;
  while (frames_.size() > 1 && frames_.back().end == position_) {
    const Message done = frames_.back().message;
    frames_.pop_back();
    if (done.kind == Kind::Tensor && done.as<TensorData>().isExternal)
      model_.external.push_back(&done.as<TensorData>());
  }
}

Model Reader::finish() {
  if (frames_.size() > 1 || phase_ != Phase::Tag || varintBits_ > 0)
    fail(Fault::Truncated, "the model is cut off after {} bytes", {position_});
  if (!model_.graph) fail(Fault::Corrupt, "this is no ONNX model, as it has no graph");
  return std::move(model_);
}

}  // namespace tensorpress::onnx
