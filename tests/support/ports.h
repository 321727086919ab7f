#pragma once

#include "base/address.h"

namespace baton::test {

// A loopback address that nothing listens on. Until this process ends no other test gets it, and no outgoing
// connection takes it.
Address free_address();

// Whether a TCP connection to a loopback address is accepted.
bool accepts_connections(const Address& address);

}  // namespace baton::test
