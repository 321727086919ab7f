#include "broker/session/client_ids.h"

namespace baton::session {

ClientIds::Verdict ClientIds::judge(const std::string& id, IdClaim claim, const std::string& user) const {
  const auto found = uses_.find(id);
  if (found == uses_.end()) return {};
  const Use& use = found->second;
  if (use.claim == IdClaim::kShared) return {.allowed = claim == IdClaim::kShared};
  if (use.claim == IdClaim::kReplaceable && use.user == user) return {.replaces = use.holder};
  return {.allowed = false};
}

void ClientIds::add(const std::string& id, IdClaim claim, const std::string& user, Client& client) {
  Use& use = uses_[id];
  ++use.connections;
  if (claim != IdClaim::kShared) use = {1, claim, user, &client};
}

void ClientIds::remove(const std::string& id) {
  if (const auto use = uses_.find(id); --use->second.connections == 0) uses_.erase(use);
}

}  // namespace baton::session
