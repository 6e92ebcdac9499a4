#include "ops/operator.h"

namespace tensorpress::ops {

// Each is at the end of the file of its name.
extern const Family kUnary, kBinary, kShapes, kMovement, kIndexing, kGenerators, kReductions,
    kSelection, kNormalization, kProducts, kConvolutions, kQuantization, kResampling, kRecurrent,
    kAttention, kSignal, kPrivateLayers, kPrivateAttention, kFused;

std::span<const Family> allFamilies() {
  // The runtime runs these itself, or resolves them as it loads.
  static constexpr Operator kControl[] = {
      {"Constant", ">f", "value value_float value_floats value_int value_ints", nullptr},
      {"If", "A>f*", "then_branch else_branch", nullptr},
      {"Loop", "a*>f*", "body", nullptr},
  };
  static const Family kAll[] = {{"", kControl}, kUnary,         kBinary,          kShapes,
                                kMovement,      kIndexing,      kGenerators,      kReductions,
                                kSelection,     kNormalization, kProducts,        kConvolutions,
                                kQuantization,  kResampling,    kRecurrent,       kAttention,
                                kSignal,        kPrivateLayers, kPrivateAttention};
  return kAll;
}

namespace {

const Operator* findIn(const Family& family, std::string_view name) {
  for (const Operator& one : family.operators)
    if (!name.empty() && name[0] == one.name[0] && name == one.name) return &one;
  return nullptr;
}

}  // namespace

const Operator* findOperator(std::string_view domain, std::string_view name) {
  for (const Family& family : allFamilies()) {
    if (domain != family.domain) continue;
    if (const Operator* const found = findIn(family, name)) return found;
  }
  return nullptr;
}

const Operator& fusedOperator(std::string_view name) { return *findIn(kFused, name); }

}  // namespace tensorpress::ops
