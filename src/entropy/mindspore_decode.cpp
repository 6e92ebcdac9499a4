#include <charconv>

#include "entropy/mindspore.h"

namespace tensorpress::mindspore {
namespace {

std::string_view takeWord(std::string_view& text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
  const std::string_view word = text.substr(0, text.find(' '));
  text.remove_prefix(word.size());
  return word;
}

}  // namespace

Status Decoder::addCode(std::string_view code, size_t symbol) {
  constexpr Status kNoPrefixCode = corrupt("the table is not a prefix code");
  size_t node = 0;
  for (size_t i = 0; i < code.size(); ++i) {
    if (code[i] != '0' && code[i] != '1')
      return corrupt("a code has a character other than 0 and 1");
    Link& link = nodes_[node][code[i] - '0'];
    const bool last = i + 1 == code.size();
    if (link < 0 || (last && link > 0)) return kNoPrefixCode;
    if (link == 0) link = last ? ~static_cast<Link>(symbol) : static_cast<Link>(nodes_.size());
    node = link;
    if (node == nodes_.size()) nodes_.emplace_back();
  }
  return {};
}

Status Decoder::readTable(Bytes start, size_t& tableBytes) {
  const std::string_view text(reinterpret_cast<const char*>(start.data()), start.size());
  const size_t keysEnd = text.find('#');
  const size_t codesEnd = keysEnd == std::string_view::npos ? keysEnd : text.find('#', keysEnd + 1);
  if (codesEnd == std::string_view::npos) {
    const bool couldGoOn = text.find_first_not_of("-0123456789 #") == std::string_view::npos;
    return couldGoOn ? truncated("the stream ends within its table")
                     : corrupt("the stream does not start with KEYS#CODES#");
  }
  tableBytes = codesEnd + 1;
  std::string_view keys = text.substr(0, keysEnd);
  std::string_view codes = text.substr(keysEnd + 1, codesEnd - keysEnd - 1);
  nodes_.assign(1, {});
  std::array<bool, kSymbols> seen{};
  while (true) {
    const std::string_view word = takeWord(keys);
    const std::string_view code = takeWord(codes);
    if (word.empty() != code.empty()) return corrupt("the table has not as many codes as keys");
    if (word.empty()) break;
    int key = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), key);
    if (error != std::errc{} || end != word.data() + word.size() || key < -kKeyBias ||
        key > kKeyBias) {
      return corrupt("a key is not a number from -128 to 128");
    }
    if (std::exchange(seen[key + kKeyBias], true))
      return corrupt("a key stands twice in the table");
    TP_TRY(addCode(code, key + kKeyBias));
  }
  if (!seen[kEndMark]) return corrupt("the table has no end mark");

  shortcuts_.resize(size_t{1} << kShortcutBits);
  for (size_t prefix = 0; prefix < shortcuts_.size(); ++prefix) {
    auto& [link, bits] = shortcuts_[prefix] = {};
    do {
      link = nodes_[link][prefix >> (kShortcutBits - ++bits) & 1];
    } while (link > 0 && bits < kShortcutBits);
  }
  return {};
}

Status Decoder::read(Bytes bits, Writer& out) {
  const size_t start = out.size();
  uint8_t* const first = out.extend(ended_ ? 0 : 8 * bits.size());
  uint8_t* to = first;
  size_t bit = 0;
  Link at = at_;
  while (!ended_ && bit < 8 * bits.size()) {
    if (at == 0 && bit / 8 + 4 <= bits.size()) {
      const uint32_t window = __builtin_bswap32(load<uint32_t>(&bits[bit / 8])) << bit % 8;
      const Shortcut shortcut = shortcuts_[window >> (32 - kShortcutBits)];
      at = shortcut.link;
      bit += shortcut.bits;
    } else {
      at = nodes_[at][bits[bit / 8] >> (7 - bit % 8) & 1];
      ++bit;
    }
    if (at == 0) return corrupt("the bits hold a code that is not in the table");
    if (at > 0) continue;
    const size_t symbol = ~std::exchange(at, 0);
    ended_ = symbol == kEndMark;
    if (!ended_) *to++ = symbol ^ kKeyBias;
  }
  at_ = at;
  out.truncate(start + (to - first));
  const bool clean =
      std::ranges::all_of(bits.subspan(divideUp(bit, 8)), [](uint8_t byte) { return byte == 0; });
  return clean ? Status{} : corrupt("stray bytes follow the end mark");
}

Status Decoder::finish() const {
  return ended_ ? Status{} : truncated("the bits end before the end mark");
}

}  // namespace tensorpress::mindspore
