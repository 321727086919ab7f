#include "broker/queues/address.h"

#include "base/text.h"
#include "broker/queues/refused.h"

namespace baton::queues {

QualifiedName split_name(std::string_view name) {
  const auto at = name.find("::");
  if (at == std::string_view::npos) return {name, {}};
  return {name.substr(0, at), name.substr(at + 2)};
}

void check_name(std::string_view name) {
  if (name.empty() || name.size() > kMaxNameBytes)
    throw Refused(Refused::Why::kInvalid, "a name must have 1 to {} bytes, not {}", kMaxNameBytes,
                  name.size());
  if (printable(name) != name)
    throw Refused(Refused::Why::kInvalid, "the name '{}' has control characters or is not UTF-8",
                  printable(name));
}

}  // namespace baton::queues
