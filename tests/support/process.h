#pragma once

#include <sys/types.h>

#include <filesystem>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/temp_dir.h"
#include "tests/support/wait.h"

namespace baton::test {

struct Command {
  std::vector<std::string> arguments;    // The program first. PATH is searched.
  std::vector<std::string> environment;  // "NAME=value", added to the test's own.
  std::filesystem::path directory;       // Empty for the test's own.
  std::string input;
  std::optional<gid_t> group;  // Needs root.
};

struct Outcome {
  int status = 0;  // The exit status, or 128 plus the signal.
  std::string out;
  std::string err;
};
std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

// A child process. It is killed with this object, and with the test program however that ends.
class Process {
 public:
  // With a `log`, both streams are appended to that file, and out() and err() return the same.
  explicit Process(const Command& command, const std::filesystem::path& log = {});
  ~Process();

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool running();
  [[nodiscard]] std::string out() const { return read_file(out_); }
  [[nodiscard]] std::string err() const { return read_file(err_); }

  void signal(int number);
  // SIGSTOP. Returns once the process stands still.
  void freeze();
  void thaw();
  // SIGKILL. Returns once the process is gone.
  void kill();
  // Returns the status as in Outcome. Throws if `limit` passes first.
  int wait(Duration limit = kPatience);

 private:
  TempDir files_;
  std::filesystem::path out_;
  std::filesystem::path err_;
  std::string program_;
  pid_t pid_ = 0;
  std::optional<int> status_;
};

// Runs a command to its end.
Outcome run(const Command& command, Duration limit = kPatience);
// Runs `baton` with these arguments.
Outcome run_baton(std::vector<std::string> arguments, std::string input = {});

// A program of this build, such as "baton".
std::filesystem::path built_program(const std::string& name);
// A file of the project, such as "config/pair.toml".
std::filesystem::path source_file(const std::string& name);

// Prints the end of a log if the running test has failed, or an exception is on its way.
void show_on_failure(const std::string& title, const std::filesystem::path& log);

}  // namespace baton::test
