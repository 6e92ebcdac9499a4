#include <map>
#include <ranges>

#include "onnx/reader.h"

namespace tensorpress::onnx {

ExternalData::ExternalData(const Model& model) {
  std::map<std::string, size_t> numbers;
  std::multimap<uint64_t, TensorData*> byOffset;
  for (TensorData* const tensor : model.external) {
    tensor->pieces.clear();
    if (tensor->bytes() > 0) byOffset.emplace(tensor->offset, tensor);
  }
  for (const auto& [offset, tensor] : std::views::reverse(byOffset)) {
    const auto [entry, isNew] = numbers.emplace(tensor->location, files_.size());
    if (isNew) {
      files_.push_back(entry->first);
      states_.emplace_back();
    }
    states_[entry->second].waiting.push_back(tensor);
  }
}

void ExternalData::read(size_t index, Bytes chunk) {
  File& file = states_[index];
  const uint64_t start = std::exchange(file.position, file.position + chunk.size());
  for (; !file.waiting.empty() && file.waiting.back()->offset < file.position;
       file.waiting.pop_back()) {
    file.waiting.back()->pieces.emplace_back(file.waiting.back()->bytes());
    file.open.push_back(file.waiting.back());
  }
  std::erase_if(file.open, [&](const TensorData* tensor) {
    const Storage& storage = tensor->pieces[0];
    const uint64_t from = std::max(start, tensor->offset);
    const uint64_t end = tensor->offset + storage.size();
    copyBytes(chunk.subspan(from - start, std::min(end, file.position) - from),
              storage.data() + (from - tensor->offset));
    return end <= file.position;
  });
}

void ExternalData::finish() const {
  for (const File& file : states_) {
    for (const auto* const unread : {&file.open, &file.waiting}) {
      if (!unread->empty())
        fail(Fault::Truncated, "\"{}\" has only {} bytes, and ends before the tensor \"{}\" does",
             {unread->back()->location, file.position, unread->back()->name});
    }
  }
}

}  // namespace tensorpress::onnx
