#include "cli/new_password.h"

#include <termios.h>
#include <unistd.h>

#include <iostream>

#include "base/error.h"
#include "config/text_file.h"

namespace baton::cli {
namespace {

std::string read_unseen(std::string_view prompt) {
  termios before{};
  tcgetattr(STDIN_FILENO, &before);
  termios silent = before;
  silent.c_lflag = (before.c_lflag & ~ECHO) | ECHONL;
  tcsetattr(STDIN_FILENO, TCSAFLUSH, &silent);
  std::cerr << prompt << std::flush;
  std::string line;
  std::getline(std::cin, line);
  tcsetattr(STDIN_FILENO, TCSANOW, &before);
  return line;
}

}  // namespace

std::string new_password(const Arguments& arguments, const char* option) {
  if (const auto file = arguments.text(option)) return config::read_secret_file(*file);
  std::string password;
  if (isatty(STDIN_FILENO) == 0) {
    std::getline(std::cin, password);
  } else if (password = read_unseen("Password: "); password != read_unseen("Once more: ")) {
    throw Error("the two passwords differ, so nothing was changed");
  }
  password = config::secret_in(password, "the password");
  if (password.empty()) throw UsageError("give a password: type it, pipe it in, or pass {}", option);
  return password;
}

}  // namespace baton::cli
