#include "broker/message/address.h"

#include "base/ids.h"
#include "base/pattern.h"
#include "base/text.h"
#include "broker/message/refused.h"

namespace baton {

bool is_unguessable(std::string_view name) {
  for (const std::string_view prefix : {"activemq.management.", "jms.tempqueue.", "jms.temptopic."})
    if (name.starts_with(prefix)) return Uuid::parse(name.substr(prefix.size())).has_value();
  return Uuid::parse(name).has_value();
}

QualifiedName split_name(std::string_view name) {
  const auto at = name.find("::");
  if (at == std::string_view::npos) return {name, {}};
  return {name.substr(0, at), name.substr(at + 2)};
}

std::string_view queue_in(std::string_view name) {
  const QualifiedName parts = split_name(name);
  return parts.queue.empty() ? name : parts.queue;
}

void check_name(std::string_view name) {
  if (name.empty() || name.size() > kMaxNameBytes)
    throw Refused(Refused::Why::kInvalid, "a name must have 1 to {} bytes, not {}", kMaxNameBytes,
                  name.size());
  if (printable(name) != name)
    throw Refused(Refused::Why::kInvalid, "the name '{}' has control characters or is not UTF-8",
                  printable(name));
}

void check_plain_name(std::string_view name) {
  check_name(name);
  if (split_name(name).address != name)
    throw Refused(Refused::Why::kInvalid,
                  "the name '{}' has '::', which stands between an address and its queue", name);
}

void refuse_pattern(std::string_view address) {
  if (is_pattern(address))
    throw Refused(Refused::Why::kUnsupported, "'{}' has a wildcard, which only a consumer's address may have",
                  address);
}

QualifiedName split_whole_name(std::string_view name) {
  const QualifiedName parts = split_name(name);
  if (parts.queue.empty() && parts.address != name)
    throw Refused(Refused::Why::kInvalid, "'{}' has no queue's name after its '::'", name);
  return parts;
}

}  // namespace baton
