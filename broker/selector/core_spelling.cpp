#include "broker/selector/core_spelling.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

namespace baton {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 8> kCoreWords{{
    {"JMSDeliveryMode", "AMQDurable"},
    {"'PERSISTENT'", "'DURABLE'"},
    {"'NON_PERSISTENT'", "'NON_DURABLE'"},
    {"JMSPriority", "AMQPriority"},
    {"JMSTimestamp", "AMQTimestamp"},
    {"JMSMessageID", "AMQUserID"},
    {"JMSExpiration", "AMQExpiration"},
    {"JMSXGroupID", "AMQGroupID"},
}};

// The length of the quoted text, the name or the single other character that `text` starts with.
std::size_t first_word_size(std::string_view text) {
  if (text.front() == '\'') return std::min(text.find('\'', 1), text.size() - 1) + 1;
  const auto in_name = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '$' || c >= 0x80;
  };
  return std::max<std::size_t>(std::ranges::find_if_not(text, in_name) - text.begin(), 1);
}

}  // namespace

std::string core_spelling(std::string_view selector) {
  std::string rewritten;
  while (!selector.empty()) {
    const std::string_view word = selector.substr(0, first_word_size(selector));
    const auto* known = std::ranges::find(kCoreWords, word, &decltype(kCoreWords)::value_type::first);
    rewritten += known == kCoreWords.end() ? word : known->second;
    selector.remove_prefix(word.size());
  }
  return rewritten;
}

}  // namespace baton
