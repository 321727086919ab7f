#pragma once

#include <string>

#include "broker/core/channel.h"

namespace baton::core {

// An XID as the broker shows and stores it: the format, the global ID and the branch, as in "1:6162:63".
std::string read_xid(Reader& in);
void write_xid(Writer& out, const std::string& xid);

// Answers a packet of a transaction manager. Throws Malformed for any other.
Handled handle_xa(Channel& channel, Packet type, Reader& fields);

}  // namespace baton::core
