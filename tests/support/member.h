#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "base/address.h"
#include "tests/support/process.h"

namespace baton::test {

// The fields that /api/status always has. All are empty if the member did not answer.
struct Status {
  std::string state;
  std::string reason;
  std::string member_id;
  std::uint64_t sequence = 0;
  bool backup_in_sync = false;
};

// A real `baton serve` with its own folder, and its four listeners on free ports. It is standalone unless a
// Group made it. Its log is printed if the test fails, and a crash fails the test.
class Member {
 public:
  explicit Member(std::string member_name = "a");
  ~Member();

  // Settings, by dotted key such as "ha.failback". They count from the next start or reload.
  Member& set(const std::string& key, const std::string& text);
  // The value as TOML writes it: "true", "5", "[\"x\"]".
  Member& set_toml(const std::string& key, std::string value);
  // Removes a key, or a whole table.
  Member& unset(const std::string& key);
  // Text for the end of the file, such as an array of tables.
  Member& append_toml(const std::string& text);
  // "NAME=value"
  Member& add_environment(std::string variable);
  // From the next start. Commands are still run with the program of this build.
  void set_program(std::filesystem::path program) { program_ = std::move(program); }
  // Needs root. Firewall rules can then tell this member's connections from others.
  void run_in_group(gid_t group) { group_ = group; }
  // Writes the settings as they are now.
  [[nodiscard]] std::filesystem::path config_file() const;

  // Returns once the journal is open, or has failed to open. Throws if the process ends first.
  void start();
  // The same, without the wait.
  void launch();
  // SIGTERM. Returns the exit status.
  int stop();
  void kill();
  // SIGHUP with the settings as they are now. Returns once the log has the result.
  void reload();
  void freeze() { process().freeze(); }
  void thaw() { process().thaw(); }
  [[nodiscard]] bool running();
  // The latest one started.
  [[nodiscard]] Process& process();

  [[nodiscard]] Status status() const;
  // The answer to a GET on the admin port, such as "/api/status". An empty object unless that is a 200.
  [[nodiscard]] nlohmann::json get(const std::string& target) const;
  // Whether /health/serving answers 200.
  [[nodiscard]] bool serving() const;
  // These throw, with the last status, after kPatience or when the process ends.
  Status wait_for(const std::string& state);
  Status wait_for_reason(const std::string& part);
  void wait_until_serving();

  // Runs `baton ARGUMENTS --config FILE`.
  [[nodiscard]] Outcome cli(std::vector<std::string> arguments, std::string input = {}) const;
  // Adds --json, and parses what is printed, whatever the exit status. Throws if that is not JSON.
  [[nodiscard]] nlohmann::json cli_json(std::vector<std::string> arguments) const;

  // Of every start so far.
  [[nodiscard]] std::string log() const { return read_file(log_file()); }
  [[nodiscard]] std::filesystem::path log_file() const { return folder_ / "log"; }
  // Holds the settings file, so relative paths start here.
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_.path(); }
  [[nodiscard]] std::filesystem::path data_dir() const { return folder_ / "data"; }
  [[nodiscard]] std::string url() const { return "amqp://" + amqp.text(); }

  const std::string name;
  const Address amqp;
  const Address admin;
  const Address member;
  const Address gateway;

 private:
  Status wait_for_status(const std::string& what, const std::function<bool(const Status&)>& condition);
  void check_for_crash();

  TempDir folder_;
  std::filesystem::path program_ = built_program("baton");
  std::map<std::string, std::string> settings_;
  std::string appended_;
  std::vector<std::string> environment_;
  std::optional<gid_t> group_;
  std::unique_ptr<Process> process_;
};

}  // namespace baton::test
