#pragma once

#include "cli/command.h"

// One function, and one file, for each family of commands. main.cpp calls them in the order of the help text.
namespace baton::cli {

void add_serve_command(Command& program);
void add_status_command(Command& program);
void add_member_commands(Command& program);
void add_site_commands(Command& program);
void add_upgrade_commands(Command& program);
void add_queue_commands(Command& program);
void add_connection_commands(Command& program);
void add_policy_commands(Command& program);
void add_divert_commands(Command& program);
void add_definitions_commands(Command& program);
void add_transaction_commands(Command& program);
void add_gateway_commands(Command& program);
void add_journal_commands(Command& program);
void add_quorum_commands(Command& program);
void add_send_command(Command& program);
void add_receive_command(Command& program);
void add_access_commands(Command& program);
void add_user_commands(Command& program);
// These two add to the family `import`.
void add_import_artemis_command(Command& family);
void add_import_messages_command(Command& family);
void add_config_commands(Command& program);
void add_completion_commands(Command& program);
void add_manual_commands(Command& program);

}  // namespace baton::cli
