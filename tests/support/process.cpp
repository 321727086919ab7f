#include "tests/support/process.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <future>
#include <iostream>

#include "base/bytes.h"
#include "base/error.h"
#include "base/worker.h"

namespace baton::test {
namespace {

constexpr std::size_t kShownLogBytes = 16 * kKiB;

std::vector<char*> c_strings(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const auto& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// `streams` are the files for standard input, output and error.
pid_t spawn(const Command& command, const std::array<std::filesystem::path, 3>& streams) {
  std::vector<std::string> variables = command.environment;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view name(*variable, std::string_view(*variable).find('=') + 1);
    if (std::ranges::none_of(command.environment, [&](auto& own) { return own.starts_with(name); }))
      variables.emplace_back(*variable);
  }
  const auto arguments = c_strings(command.arguments);
  const auto environment = c_strings(variables);
  const pid_t parent = getpid();

  const pid_t child = fork();
  if (child != 0) return child;
  // First, because it would clear the death signal.
  if (command.group && setgid(*command.group) != 0) _exit(127);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(127);
  // A group of its own, so that its children can be killed with it.
  setpgid(0, 0);
  for (int stream = 0; stream < 3; ++stream) {
    const int flags = stream == STDIN_FILENO ? O_RDONLY : O_WRONLY | O_CREAT | O_APPEND;
    dup2(open(streams[stream].c_str(), flags | O_CLOEXEC, 0644), stream);
  }
  if (command.directory.empty() || chdir(command.directory.c_str()) == 0)
    execvpe(arguments[0], arguments.data(), environment.data());
  _exit(127);
}

// A child is killed when the thread that forked it ends, so one lasting thread forks them all. That thread
// has none of the test's sockets: a child would keep one open until its exec, though the test has closed it.
class Spawner : public Worker {
 public:
  Spawner() : Worker("spawner") {
    post([] { close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_UNSHARE); });
  }
};

int outcome_status(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "exit status " << outcome.status << "\n" << outcome.out << outcome.err;
}

Process::Process(const Command& command, const std::filesystem::path& log)
    : out_(log.empty() ? files_ / "out" : log),
      err_(log.empty() ? files_ / "err" : log),
      program_(command.arguments.at(0)) {
  write_file(files_ / "in", command.input);
  static Spawner parent_thread;
  const auto spawned = std::make_shared<std::promise<pid_t>>();
  auto pid = spawned->get_future();
  parent_thread.post([&, spawned] { spawned->set_value(spawn(command, {files_ / "in", out_, err_})); });
  pid_ = pid.get();
  if (pid_ < 0) throw Error("cannot start {}", program_);
}

Process::~Process() { kill(); }

bool Process::running() {
  int status = 0;
  if (!status_ && waitpid(pid_, &status, WNOHANG) == pid_) status_ = outcome_status(status);
  return !status_;
}

void Process::signal(int number) {
  if (running()) ::kill(pid_, number);
}

void Process::freeze() {
  signal(SIGSTOP);
  siginfo_t ignored{};
  if (!status_) waitid(P_PID, pid_, &ignored, WSTOPPED | WEXITED | WNOWAIT);
}

void Process::thaw() { signal(SIGCONT); }

void Process::kill() {
  if (!running()) return;
  ::kill(pid_, SIGKILL);
  ::kill(-pid_, SIGKILL);
  int status = 0;
  waitpid(pid_, &status, 0);
  status_ = outcome_status(status);
}

int Process::wait(Duration limit) {
  if (!eventually([this] { return !running(); }, limit))
    throw Error("{} still runs after {}:\n{}", program_, format_duration(limit), err());
  return *status_;
}

Outcome run(const Command& command, Duration limit) {
  Process process(command);
  return {process.wait(limit), process.out(), process.err()};
}

Outcome run_baton(std::vector<std::string> arguments, std::string input) {
  arguments.insert(arguments.begin(), built_program("baton"));
  return run({.arguments = std::move(arguments), .input = std::move(input)});
}

std::filesystem::path built_program(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

std::filesystem::path source_file(const std::string& name) { return built_program("source") / name; }

void show_on_failure(const std::string& title, const std::filesystem::path& log) {
  if (!testing::Test::HasFailure() && std::uncaught_exceptions() == 0) return;
  const std::string text = read_file(log);
  std::cerr << "----- " << title << "\n" << text.substr(text.size() - std::min(text.size(), kShownLogBytes));
}

}  // namespace baton::test
