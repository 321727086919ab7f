#include "tests/support/member.h"

#include <gtest/gtest.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "tests/support/http.h"
#include "tests/support/ports.h"

namespace baton::test {

Member::Member(std::string member_name)
    : name(std::move(member_name)),
      amqp(free_address()),
      admin(free_address()),
      member(free_address()),
      gateway(free_address()) {
  set("name", name).set("data_dir", "data").set("gateway.secret", "shared by the sites");
  set("listen.amqp", amqp.text()).set("listen.admin", admin.text());
  set("listen.member", member.text()).set("listen.gateway", gateway.text());
}

Member::~Member() {
  try {
    check_for_crash();
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what();
  }
  show_on_failure("log of " + name, log_file());
}

Member& Member::set(const std::string& key, const std::string& text) {
  return set_toml(key, nlohmann::json(text).dump());
}

Member& Member::set_toml(const std::string& key, std::string value) {
  settings_[key] = std::move(value);
  return *this;
}

Member& Member::unset(const std::string& key) {
  std::erase_if(settings_, [&](const auto& entry) { return (entry.first + ".").starts_with(key + "."); });
  return *this;
}

Member& Member::append_toml(const std::string& text) {
  appended_ += text + "\n";
  return *this;
}

Member& Member::add_environment(std::string variable) {
  environment_.push_back(std::move(variable));
  return *this;
}

std::filesystem::path Member::config_file() const {
  std::string text;
  for (const auto& [key, value] : settings_) text += fmt::format("{} = {}\n", key, value);
  text += appended_;
  auto file = folder_ / "baton.toml";
  // A process that has just been launched may be reading it.
  if (read_file(file) != text) write_file(file, text);
  return file;
}

void Member::start() {
  launch();
  wait_for_status("has opened its journal", [](const Status& now) {
    return !now.member_id.empty() || (!now.state.empty() && now.state != "starting");
  });
}

void Member::launch() {
  if (running()) throw Error("{} is already running", name);
  check_for_crash();
  process_ = std::make_unique<Process>(Command{.arguments = {program_, "serve", "--config", config_file()},
                                               .environment = environment_,
                                               .group = group_},
                                       log_file());
}

int Member::stop() {
  process().signal(SIGTERM);
  return process().wait();
}

void Member::reload() {
  std::ignore = config_file();
  const std::size_t logged = log().size();
  process().signal(SIGHUP);
  wait_until(name + " has reloaded", [&] {
    const std::string added = log().substr(logged);
    return added.find("reloaded the settings") != std::string::npos ||
           added.find("kept the old settings") != std::string::npos;
  });
}

void Member::kill() { process().kill(); }

bool Member::running() { return process_ && process_->running(); }

Process& Member::process() {
  if (!process_) throw Error("{} was never started", name);
  return *process_;
}

Status Member::status() const {
  const auto answer = get("/api/status");
  if (answer.empty()) return {};
  const auto& id = answer.at("member_id");
  const auto& sequence = answer.at("sequence");
  return {.state = answer.at("state"),
          .reason = answer.at("reason"),
          .member_id = id.is_null() ? "" : id.get<std::string>(),
          .sequence = sequence.is_null() ? 0 : sequence.get<std::uint64_t>(),
          .backup_in_sync = answer.at("backup_in_sync")};
}

nlohmann::json Member::get(const std::string& target) const {
  const HttpResponse response = http_get(admin, target);
  return response.status == 200 ? nlohmann::json::parse(response.body) : nlohmann::json::object();
}

bool Member::serving() const { return http_get(admin, "/health/serving").status == 200; }

Status Member::wait_for(const std::string& state) {
  return wait_for_status("is " + state, [&](const Status& now) { return now.state == state; });
}

Status Member::wait_for_reason(const std::string& part) {
  return wait_for_status(fmt::format("says \"{}\"", part),
                         [&](const Status& now) { return now.reason.find(part) != std::string::npos; });
}

void Member::wait_until_serving() {
  wait_for_status("serves", [this](const Status&) { return serving(); });
}

Outcome Member::cli(std::vector<std::string> arguments, std::string input) const {
  arguments.insert(arguments.end(), {"--config", config_file()});
  return run_baton(std::move(arguments), std::move(input));
}

nlohmann::json Member::cli_json(std::vector<std::string> arguments) const {
  arguments.emplace_back("--json");
  const Outcome outcome = cli(std::move(arguments));
  auto answer = nlohmann::json::parse(outcome.out, nullptr, false);
  if (answer.is_discarded())
    throw Error("a command ended with {} and no JSON:\n{}{}", outcome.status, outcome.out, outcome.err);
  return answer;
}

Status Member::wait_for_status(const std::string& what, const std::function<bool(const Status&)>& condition) {
  Status last;
  const bool reached = eventually([&] {
    if (!running()) throw Error("{} ended with {} before it {}", name, process().wait(), what);
    last = status();
    return condition(last);
  });
  if (!reached) throw Error("waited in vain until {} {}. It is {}: {}", name, what, last.state, last.reason);
  return last;
}

void Member::check_for_crash() {
  if (!process_) return;
  const int ending = running() ? 0 : process_->wait();
  for (const int signal : {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPIPE})
    if (ending == 128 + signal) ADD_FAILURE() << name << " crashed with signal " << signal;
  const std::string text = log();
  for (const char* report : {"Sanitizer: ", ": runtime error: "})
    if (text.find(report) != std::string::npos)
      ADD_FAILURE() << name << " has a sanitizer's report in its log";
}

}  // namespace baton::test
