#pragma once

#include <string>

#include "base/address.h"
#include "cli/command.h"

// The options that commands share, whether they dial an admin port or an AMQP port.
namespace baton::cli {

// Used for "no time limit". Duration::max() would overflow a timer.
inline constexpr Duration kForEver = 3650 * 24h;

struct Credentials {
  std::string user;  // Empty if nobody logs in.
  std::string password;
};

// The password is never on the command line, which other users of the machine can read.
Credentials credentials_in(const Arguments& arguments);

// --timeout, where 0 means for ever.
Duration timeout_in(const Arguments& arguments, Duration fallback);

// The address at which a command on the member's own machine should dial one of its listeners.
Address address_to_dial(const Address& listen, const Address& advertised, bool tls);

}  // namespace baton::cli
