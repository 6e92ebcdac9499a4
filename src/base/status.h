#pragma once

#include <cstdint>

namespace tensorpress {

// In the order of FAULTS in js/engine/wasm.ts.
enum class Fault : uint8_t { None, InvalidArgument, Unsupported, Corrupt, Truncated, Limit };

struct [[nodiscard]] Status {
  Fault fault = Fault::None;
  const char* message = "";

  [[nodiscard]] constexpr bool ok() const { return fault == Fault::None; }
};

constexpr Status invalid(const char* message) { return {Fault::InvalidArgument, message}; }
constexpr Status unsupported(const char* message) { return {Fault::Unsupported, message}; }
constexpr Status corrupt(const char* message) { return {Fault::Corrupt, message}; }
constexpr Status truncated(const char* message) { return {Fault::Truncated, message}; }
constexpr Status overLimit(const char* message) { return {Fault::Limit, message}; }

}  // namespace tensorpress

// Returns from the calling function if the expression failed.
#define TP_TRY(expression)                                  \
  if (const Status outcome = (expression); !outcome.ok()) { \
    return outcome;                                         \
  }
