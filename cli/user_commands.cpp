
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/new_password.h"
#include "cli/output.h"
#include "config/settings.h"
#include "config/text_file.h"
#include "config/users.h"

namespace baton::cli {
namespace {

constexpr std::string_view kHowToApply = "Give every member the same file, and send each SIGHUP.";

std::filesystem::path users_file_of(const Arguments& arguments) {
  if (arguments.has("--config") == arguments.has("--file"))
    throw UsageError("give either --config or --file");
  if (const auto file = arguments.text("--file")) return *file;
  const config::Settings settings = config::load_settings(arguments.required("--config"));
  if (settings.security.users_file.empty())
    throw UsageError("{} names no users file: set users_file under [security]", settings.file.string());
  return settings.security.users_file;
}

std::vector<std::string> patterns_of(const Arguments& arguments, std::string_view option) {
  auto patterns = arguments.texts(option);
  for (const std::string& pattern : patterns)
    if (const std::string problem = config::pattern_problem(pattern); !problem.empty())
      throw UsageError("{}: {}", option, problem);
  return patterns;
}

Json user_json(const std::string& name, const config::Rights& rights) {
  return {
      {"name", name}, {"send", rights.send}, {"receive", rights.receive}, {"administer", rights.administer}};
}

Exit add_user(const Arguments& arguments) {
  const std::string name = arguments.required("NAME");
  if (const std::string problem = config::user_name_problem(name); !problem.empty())
    throw UsageError("{}", problem);
  const auto file = users_file_of(arguments);
  config::Users users = std::filesystem::exists(file) && !std::filesystem::is_empty(file)
                            ? config::load_users(file)
                            : config::Users{};
  const bool exists = users.contains(name);
  if (exists && !arguments.has("--replace"))
    throw Error("{} already exists; pass --replace to change it", name);
  if (!exists && arguments.has("--keep-password")) throw UsageError("{} has no password to keep", name);

  config::User& user = users[name];
  if (arguments.has("--send") || arguments.has("--receive") || arguments.has("--administer"))
    user.rights = {patterns_of(arguments, "--send"), patterns_of(arguments, "--receive"),
                   patterns_of(arguments, "--administer")};
  if (!arguments.has("--keep-password"))
    user.password_hash = config::hash_password(new_password(arguments, "--password-file"));
  config::save_users(file, users);
  if (user.rights.send.empty() && user.rights.receive.empty() && user.rights.administer.empty())
    print_note(fmt::format("{} may only watch. --send, --receive and --administer give rights.", name));
  report(arguments, user_json(name, user.rights), [&] {
    print_line(
        fmt::format("{} {} in {}. {}", exists ? "Changed" : "Added", name, file.string(), kHowToApply));
  });
  return Exit::kDone;
}

Exit remove_user(const Arguments& arguments) {
  const std::string name = arguments.required("NAME");
  const auto file = users_file_of(arguments);
  config::Users users = config::load_users(file);
  if (users.erase(name) == 0) throw Error("there is no user \"{}\" in {}", name, file.string());
  config::save_users(file, users);
  report(arguments, {{"name", name}, {"removed", true}},
         [&] { print_line(fmt::format("Removed {} from {}. {}", name, file.string(), kHowToApply)); });
  return Exit::kDone;
}

Exit list_users(const Arguments& arguments) {
  Json list = Json::array();
  std::vector<std::vector<std::string>> rows;
  for (const auto& [name, user] : config::load_users(users_file_of(arguments))) {
    const Json& json = list.emplace_back(user_json(name, user.rights));
    rows.push_back({name, shown(json.at("send")), shown(json.at("receive")), shown(json.at("administer"))});
  }
  report(arguments, list, [&] { print_table({"NAME", "SEND", "RECEIVE", "ADMINISTER"}, rows); });
  return Exit::kDone;
}

}  // namespace

void add_user_commands(Command& program) {
  Command& family = program.add("user", "Edit the users file; members read it again on SIGHUP");
  family.add("add", "Add a user, whose password is typed, piped in or read from a file")
      .argument("NAME", "The user")
      .option("--send", "PATTERN", "Addresses that it may send to, such as 'orders.#'", Occurs::kAnyNumber)
      .option("--receive", "PATTERN", "Addresses that it may receive from", Occurs::kAnyNumber)
      .option("--administer", "PATTERN", "Queues that it may manage; '#' also covers the group",
              Occurs::kAnyNumber)
      .option("--password-file", "FILE", "Read the new password here")
      .flag("--replace", "Change a user that exists; its rights stay unless some are given")
      .flag("--keep-password", "With --replace: change only the rights")
      .runs(add_user);
  family.add("remove", "Remove a user").argument("NAME", "The user").runs(remove_user);
  family.add("list", "List the users and their rights").runs(list_users);
  for (Command& command : family.subcommands)
    command.option("--config", "FILE", "The settings that name the users file")
        .option("--file", "FILE", "The users file itself")
        .reports();
}

}  // namespace baton::cli
