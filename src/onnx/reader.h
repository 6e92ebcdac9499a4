// Reads a model as it arrives, in chunks of any size. Each tensor's bytes go straight into its own
// storage, so the file is never in memory beside its tensors. Protobuf's libraries need whole
// messages.
#pragma once

#include "base/memory.h"
#include "onnx/fields.h"

namespace tensorpress::onnx {

class Reader {
 public:
  // `size` is that of the file, or more. Without `keepsData`, tensors stay empty.
  explicit Reader(uint64_t size, bool keepsData = true);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  void read(Bytes chunk);
  // Passes over the coming bytes that don't matter, and returns how many those are.
  uint64_t skip();
  // Throws if the file has ended early.
  Model finish();

 private:
  enum class Phase : uint8_t { Tag, Varint, Length, Payload };
  struct Frame {
    Message message;
    uint64_t end;
  };

  void onVarint(uint64_t value);
  void startPayload(uint64_t size);
  void endPayload();
  void endField();

  Model model_;
  bool keepsData_;
  std::vector<Frame> frames_;
  uint64_t position_ = 0;
  size_t messages_ = 0;

  Phase phase_ = Phase::Tag;
  uint64_t varint_ = 0;
  int varintBits_ = 0;
  uint32_t field_ = 0;
  bool isFixedWidth_ = false;

  // A payload goes to `target_`, to `text_`, or nowhere.
  uint64_t left_ = 0;
  uint8_t* target_ = nullptr;
  bool isBuffered_ = false;
  std::string text_;
};

// Hands the bytes of a model's other files to the tensors that lie in them.
class ExternalData {
 public:
  explicit ExternalData(const Model& model);

  [[nodiscard]] const std::vector<std::string>& files() const { return files_; }
  // `index` is the file's place among those. Its chunks come in order.
  void read(size_t index, Bytes chunk);
  // Throws if a file was too short.
  void finish() const;

 private:
  struct File {
    std::vector<TensorData*> waiting;  // the last of the file first
    std::vector<TensorData*> open;
    uint64_t position = 0;
  };
  std::vector<std::string> files_;
  std::vector<File> states_;
};

}  // namespace tensorpress::onnx
