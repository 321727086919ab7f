#include "broker/core/names.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/ids.h"
#include "broker/message/address.h"
#include "broker/selector/core_spelling.h"

namespace baton::core {
namespace {

constexpr std::string_view kNotFrom = "__AMQ_CID<>'";
constexpr std::string_view kAnd = " AND ";

// The parts between dots. A backslash makes the next character stand for itself.
std::vector<std::string> unescaped_parts(std::string_view name) {
  std::vector<std::string> parts(1);
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (name[i] == '.') {
      parts.emplace_back();
      continue;
    }
    if (name[i] == '\\' && i + 1 < name.size()) ++i;
    parts.back() += name[i];
  }
  return parts;
}

}  // namespace

CoreFilter CoreFilter::parse(std::string_view text) {
  const std::size_t at = text.rfind(kNotFrom);
  if (at == std::string_view::npos) return {std::string(text)};
  std::string_view selector = text.substr(0, at);
  std::string_view sender = text.substr(at + kNotFrom.size());
  const bool is_last = sender.size() > 1 && sender.find('\'') == sender.size() - 1;
  if (!is_last || !(selector.empty() || selector.ends_with(kAnd))) return {std::string(text)};
  if (!selector.empty()) selector.remove_suffix(kAnd.size());
  sender.remove_suffix(1);
  return {std::string(selector), std::string(sender)};
}

std::string CoreFilter::text() const {
  if (ignored_sender.empty()) return core_spelling(selector);
  return fmt::format("{}{}{}{}'", core_spelling(selector), selector.empty() ? "" : kAnd, kNotFrom,
                     ignored_sender);
}

std::optional<NamedSubscription> NamedSubscription::parse(std::string_view name, bool durable) {
  if (name.size() > kMaxNameBytes) return std::nullopt;
  std::vector<std::string> parts = unescaped_parts(name);
  if (!durable) {
    if (parts.front() != "nonDurable") return std::nullopt;
    parts.erase(parts.begin());
  }
  if (parts.empty() || parts.size() > 2) return std::nullopt;
  const bool global = parts.size() == 1;
  return NamedSubscription{{.name = parts.back(), .global = global, .durable = durable},
                           global ? "" : parts.front()};
}

Target Names::without_prefix(std::string_view name) const {
  const auto has = [name](const std::string& prefix) { return !prefix.empty() && name.starts_with(prefix); };
  if (has(settings_.queue_prefix))
    return {std::string(name.substr(settings_.queue_prefix.size())), AddressKind::kQueue};
  if (has(settings_.topic_prefix))
    return {std::string(name.substr(settings_.topic_prefix.size())), AddressKind::kTopic};
  return {std::string(name)};
}

Target Names::address(std::string_view name) const {
  Target target = without_prefix(split_name(name).address);
  const session::Destinations destinations = client_.destinations();
  if (destinations.exists(target.address)) return target;
  std::string temporary = std::string(kNamedTemporaryPrefix) + target.address;
  // After a failover, a client may reply without asking about the address again. JMS's names are UUIDs, and
  // never come to mean anything else.
  const bool taken_away = destinations.was_taken_away(temporary) && Uuid::parse(target.address);
  if (taken_away || destinations.exists(temporary) || std::ranges::count(temporaries_, target.address) > 0)
    target.address = std::move(temporary);
  return target;
}

Target Names::target(std::string_view name) const {
  Target target = address(name);
  if (split_name(name).address == name) return target;
  const auto queue = find_queue(name);
  target.address.append("::").append(queue ? queue->name : queue_name(name));
  return target;
}

std::string_view Names::queue_name(std::string_view name) const {
  const QualifiedName parts = split_name(name);
  const std::string_view queue = parts.address == name ? name : parts.queue;
  return queue.substr(queue.size() - without_prefix(queue).address.size());
}

std::optional<queues::QueueStatus> Names::find_queue(std::string_view name) const {
  const std::string plain(queue_name(name));
  const session::Destinations destinations = client_.destinations();
  auto found = destinations.find_queue(plain);
  if (!found) found = destinations.find_queue(std::string(kNamedTemporaryPrefix) + plain);
  for (const bool durable : {true, false}) {
    if (found) break;
    if (const auto named = NamedSubscription::parse(plain, durable))
      found = destinations.find_queue(named->queue());
  }
  const bool elsewhere = found && split_name(name).address != name && found->address != address(name).address;
  return elsewhere ? std::nullopt : found;
}

void Names::note_temporary(std::string_view name) {
  if (name.size() > kMaxNameBytes || std::ranges::count(temporaries_, name) > 0) return;
  if (temporaries_.size() == kMaxTemporaries) temporaries_.pop_front();
  temporaries_.emplace_back(name);
}

}  // namespace baton::core
