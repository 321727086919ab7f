#pragma once

#include <string>
#include <string_view>

#include "cli/command.h"

// What the two files of the family `queue` share.
namespace baton::cli {

// For commands that may go through millions of messages.
inline constexpr Duration kBulkTimeout = 1h;

// Adds a command that takes a queue's NAME.
Command& add_for_a_queue(Command& family, const char* name, const char* summary);
// That queue's path in the API.
std::string queue_path(const Arguments& arguments);
void confirm_loss(const Arguments& arguments, std::string_view what);

// browse, purge, move and retry.
void add_queue_message_commands(Command& family);

}  // namespace baton::cli
