// What a caller in another language learns of a model, as JSON.
#pragma once

#include "runtime/session.h"

namespace tensorpress::runtime {

std::string asJson(const std::vector<std::string>& texts);
// As onnxruntime's metadata: [{name, isTensor, type, shape}, …]
std::string asJson(const std::vector<onnx::ValueInfo>& values);
// [{operator, calls, microseconds}, …]
std::string asJson(const Profile& profile);
// [{domain, name, signature, attributes}, …]
std::string operatorsAsJson();

}  // namespace tensorpress::runtime
