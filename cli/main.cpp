#include <csignal>

#include "cli/commands.h"

int main(int argc, char** argv) {
  using namespace baton::cli;
  // A closed socket or pipe is an error of that one write.
  std::signal(SIGPIPE, SIG_IGN);

  Command program{"baton", "A highly available AMQP 1.0 message broker"};

  return static_cast<int>(run(program, argc, argv));
}
