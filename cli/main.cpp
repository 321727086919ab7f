#include <csignal>

#include "cli/commands.h"

int main(int argc, char** argv) {
  using namespace baton::cli;
  // Writing to a closed socket or pipe should fail with an error, not end the process.
  std::signal(SIGPIPE, SIG_IGN);

  Command program{"baton", "A highly available message broker for AMQP 1.0 and Artemis Core clients"};
  add_serve_command(program);
  add_status_command(program);
  add_member_commands(program);
  add_site_commands(program);
  add_queue_commands(program);
  add_connection_commands(program);
  add_policy_commands(program);
  add_divert_commands(program);
  add_definitions_commands(program);
  add_transaction_commands(program);
  add_gateway_commands(program);
  add_send_command(program);
  add_receive_command(program);
  add_journal_commands(program);
  add_quorum_commands(program);
  add_upgrade_commands(program);
  add_access_commands(program);
  add_user_commands(program);
  Command& import = program.add("import", "Move over from ActiveMQ Artemis");
  add_import_artemis_command(import);
  add_import_messages_command(import);
  add_config_commands(program);
  add_completion_commands(program);
  add_manual_commands(program);

  return static_cast<int>(run(program, argc, argv));
}
