#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "config/right.h"

// The users that are in the journal, and what their roles may do.
namespace baton::config {

struct Account {
  std::string password_hash;  // Empty if it logs in only with its certificate.
  std::string certificate;    // A subject.
  std::vector<std::string> roles;
  std::string imported_as;  // The digest of the Artemis hash that `password_hash` has replaced, if any.

  bool operator==(const Account&) const = default;
};

// In the order of Right.
inline constexpr std::array<std::string_view, 6> kRightNames{"send",   "receive", "browse",
                                                             "create", "delete",  "administer"};
// For each of those, the roles that have it.
using Grants = std::array<std::vector<std::string>, kRightNames.size()>;

struct Accounts {
  static constexpr std::size_t kMaxUsers = 10'000;
  static constexpr std::size_t kMaxPatterns = 10'000;

  std::map<std::string, Account, std::less<>> users;
  std::map<std::string, Grants, std::less<>> rights;  // By pattern.
};

// These say what is wrong, or are empty.
std::string account_problem(const std::string& name, const Account& account);
std::string grants_problem(const std::string& pattern, const Grants& grants);

// The same text for the ways in which tools write one subject: "CN=a, O=b" and "cn=a,o=b".
std::string plain_subject(std::string_view subject);

}  // namespace baton::config
