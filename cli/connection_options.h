#pragma once

#include <string>

#include "base/address.h"
#include "cli/command.h"

// What the commands that dial an admin port or an AMQP port read alike.
namespace baton::cli {

// Stands for no limit, and fits a timer.
inline constexpr Duration kForEver = 3650 * 24h;

struct Credentials {
  std::string user;  // Empty if nobody logs in.
  std::string password;
};

// The password is never on the command line, which other users of the machine can read.
Credentials credentials_in(const Arguments& arguments);

// --timeout, where 0 means for ever.
Duration timeout_in(const Arguments& arguments, Duration fallback);

// Where to dial a listener of the member whose settings these come from.
Address address_to_dial(const Address& listen, const Address& advertised, bool tls);

}  // namespace baton::cli
