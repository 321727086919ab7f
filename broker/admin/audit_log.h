#pragma once

#include <string>
#include <string_view>

#include "broker/admin/route_table.h"

// The log's lines about commands, which are the API's calls other than GET: who asked, from where, with which
// values, and with what outcome. No line holds a password, a hash, a token, definitions or a message.
namespace baton::admin {

// Logs that the command has arrived, so that a crash cannot hide it. The result stands for `reply`, and logs
// the outcome.
[[nodiscard]] Reply audited(const Call& call, const Reply& reply);

// The line for a command that was refused before its user was known.
std::string turned_away_line(std::string_view host, std::string_view method, std::string_view target,
                             const Answer& answer);

}  // namespace baton::admin
