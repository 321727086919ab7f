#include "broker/queues/address.h"

namespace baton::queues {

QualifiedName split_name(std::string_view name) {
  const auto at = name.find("::");
  if (at == std::string_view::npos) return {name, {}};
  return {name.substr(0, at), name.substr(at + 2)};
}

}  // namespace baton::queues
