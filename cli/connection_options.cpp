#include "cli/connection_options.h"

#include <cstdlib>

#include "base/error.h"
#include "config/settings.h"
#include "config/text_file.h"

namespace baton::cli {
namespace {

std::string from_environment(const char* name) {
  const char* value = secure_getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

Credentials credentials_in(const Arguments& arguments) {
  const std::string user = arguments.text("--user").value_or(from_environment("BATON_USER"));
  const auto file = arguments.text("--password-file");
  if (user.empty() && file) throw UsageError("a password needs its user: pass --user, or set BATON_USER");
  if (user.empty()) return {};
  const std::string password = file ? config::read_secret_file(*file) : from_environment("BATON_PASSWORD");
  if (password.empty())
    throw UsageError("a user needs a password: pass --password-file, or set BATON_PASSWORD");
  return {user, password};
}

Duration timeout_in(const Arguments& arguments, Duration fallback) {
  const Duration timeout = arguments.duration("--timeout").value_or(fallback);
  return timeout == 0s ? kForEver : timeout;
}

Address address_to_dial(const Address& listen, const Address& advertised, bool tls) {
  // With TLS, use the advertised address, since that is the name in the certificate.
  if (tls) return advertised;
  if (!config::is_wildcard(listen.host)) return listen;
  return {listen.host == "::" ? "::1" : "127.0.0.1", listen.port};
}

}  // namespace baton::cli
