#include "broker/access/roles.h"

#include <algorithm>
#include <utility>

namespace baton {
namespace {

using config::Right;

bool is_granted(const config::Grants& grants, Right right, const std::vector<std::string>& roles) {
  const auto has = [&](Right each) {
    const auto& granted = grants.at(static_cast<std::size_t>(each));
    return std::ranges::find_first_of(granted, roles) != granted.end();
  };
  if (right == Right::kCreate || right == Right::kCreateByUse)
    return has(Right::kCreate) || has(Right::kAdminister);
  if (right == Right::kDelete || right == Right::kUnsubscribe)
    return has(Right::kDelete) || has(Right::kAdminister);
  return has(right);
}

}  // namespace

Roles::Roles(config::Accounts accounts) : accounts_(std::move(accounts)) {
  for (const Rights& rights : accounts_.rights) rights_[rights.first] = &rights;
  for (const auto& [name, account] : accounts_.users)
    if (!account.certificate.empty()) by_subject_.emplace(config::plain_subject(account.certificate), name);
}

const config::Account* Roles::find(const std::string& user) const {
  const auto found = accounts_.users.find(user);
  return found == accounts_.users.end() ? nullptr : &found->second;
}

bool Roles::allow(const std::string& user, Right right, std::string_view address) const {
  const config::Account* account = find(user);
  if (account == nullptr) return false;
  const Rights* best = nullptr;
  rights_.for_each_match(address, [&](const Rights* rights) {
    if (best == nullptr || is_more_specific(rights->first, best->first)) best = rights;
  });
  if (best == nullptr || !is_granted(best->second, right, account->roles)) return false;
  if (right == Right::kAdminister || !is_pattern(address)) return true;
  // A subscriber to "#" must not get what it may not receive from "secret.#".
  return std::ranges::all_of(accounts_.rights, [&](const Rights& other) {
    return !is_more_specific(other.first, best->first) || !patterns_overlap(other.first, address) ||
           is_granted(other.second, right, account->roles);
  });
}

std::string Roles::user_of_certificate(std::string_view subject) const {
  const auto found = subject.empty() ? by_subject_.end() : by_subject_.find(config::plain_subject(subject));
  return found == by_subject_.end() ? "" : found->second;
}

}  // namespace baton
