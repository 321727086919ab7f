#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/pattern_index.h"
#include "config/accounts.h"

namespace baton {

// The journal's users, arranged for quick questions.
class Roles {
 public:
  explicit Roles(config::Accounts accounts);
  Roles(const Roles&) = delete;
  Roles& operator=(const Roles&) = delete;

  [[nodiscard]] const config::Accounts& accounts() const { return accounts_; }
  [[nodiscard]] const config::Account* find(const std::string& user) const;
  // Only the most specific pattern that matches decides. An address that is itself a pattern also needs the
  // right on each narrower pattern that it overlaps, except for kAdminister.
  [[nodiscard]] bool allow(const std::string& user, config::Right right, std::string_view address) const;
  // Empty if no user has it.
  [[nodiscard]] std::string user_of_certificate(std::string_view subject) const;

 private:
  using Rights = std::pair<const std::string, config::Grants>;

  const config::Accounts accounts_;
  PatternIndex<const Rights*> rights_;
  std::map<std::string, std::string> by_subject_;
};

}  // namespace baton
