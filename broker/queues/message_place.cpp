#include "broker/queues/message_place.h"

#include <fmt/core.h>

#include <limits>

#include "base/parse.h"

namespace baton::queues {

std::string MessagePlace::text() const {
  if (const auto* due = std::get_if<DuePlace>(&place))
    return fmt::format("{}-s{}-{}", owner, due->due, due->sequence);
  const Place waiting = std::get<Place>(place);
  return fmt::format("{}-{}-{}", owner, waiting.subqueue, waiting.sequence);
}

std::optional<MessagePlace> MessagePlace::parse(std::string_view text) {
  const auto parts = split(text, '-');
  if (parts.size() != 3) return std::nullopt;
  const bool scheduled = parts[1].starts_with('s');
  const auto owner = parse_number(parts[0]);
  const auto middle = parse_number(parts[1].substr(scheduled ? 1 : 0));
  const auto sequence = parse_number(parts[2]);
  if (!owner || !middle || !sequence || *owner == 0 || *sequence == std::numeric_limits<std::uint64_t>::max())
    return std::nullopt;
  if (scheduled) return MessagePlace{*owner, DuePlace{*middle, *sequence}};
  if (*middle >= kSubqueues) return std::nullopt;
  return MessagePlace{*owner, Place{static_cast<std::uint8_t>(*middle), *sequence}};
}

}  // namespace baton::queues
