#include "config/accounts.h"

#include <fmt/core.h>

#include "base/bytes.h"
#include "base/parse.h"
#include "base/text.h"
#include "config/users.h"

namespace baton::config {
namespace {

std::string roles_problem(const std::vector<std::string>& roles) {
  constexpr std::size_t kMaxRoles = 256;
  constexpr std::size_t kMaxRoleBytes = 128;
  if (roles.size() > kMaxRoles) return fmt::format("a list may have {} roles", kMaxRoles);
  for (const std::string& role : roles)
    if (role.empty() || role.size() > kMaxRoleBytes || printable(role) != role ||
        role.find(',') != std::string::npos)
      return fmt::format("a role's name is 1 to {} bytes of printable text, without commas", kMaxRoleBytes);
  return "";
}

}  // namespace

std::string account_problem(const std::string& name, const Account& account) {
  if (std::string problem = user_name_problem(name); !problem.empty()) return problem;
  if (account.password_hash.empty() && account.certificate.empty())
    return "a user needs a password or a certificate";
  if (!account.password_hash.empty() &&
      (account.password_hash.size() > kKiB || !is_password_hash(account.password_hash)))
    return "password_hash must be a whole Argon2id hash, or Artemis's ENC(ITERATIONS:SALT:HASH)";
  const std::string& subject = account.certificate;
  if (!subject.empty() &&
      (subject.size() > kKiB || printable(subject) != subject || subject.find('=') == std::string::npos))
    return R"(certificate must be a subject, such as "CN=shop,O=Example")";
  return roles_problem(account.roles);
}

std::string grants_problem(const std::string& pattern, const Grants& grants) {
  if (pattern.size() > kKiB) return "a pattern may have 1024 bytes";
  if (std::string problem = pattern_problem(pattern); !problem.empty()) return problem;
  for (const auto& roles : grants)
    if (std::string problem = roles_problem(roles); !problem.empty()) return problem;
  return "";
}

std::string plain_subject(std::string_view subject) {
  std::string plain;
  std::size_t start = 0;
  for (std::size_t at = 0; at <= subject.size(); ++at) {
    if (at + 1 < subject.size() && subject[at] == '\\') {
      ++at;
    } else if (at == subject.size() || subject[at] == ',') {
      const std::string_view part = subject.substr(start, at - start);
      const std::size_t equals = std::min(part.find('='), part.size());
      plain += fmt::format("{}={},", lower_case(trimmed(part.substr(0, equals))),
                           trimmed(part.substr(std::min(equals + 1, part.size()))));
      start = at + 1;
    }
  }
  return plain;
}

}  // namespace baton::config
