#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/parse.h"
#include "cli/admin_client.h"
#include "cli/commands.h"
#include "cli/named_things.h"
#include "cli/new_password.h"
#include "config/accounts.h"
#include "config/users.h"

namespace baton::cli {
namespace {

// An empty value gives no roles.
std::vector<std::string> roles_in(const Arguments& arguments, const std::string& option) {
  std::vector<std::string> roles;
  for (const std::string& list : arguments.texts(option))
    for (const std::string& role : split(list, ','))
      if (!trimmed(role).empty()) roles.emplace_back(trimmed(role));
  return roles;
}

Exit set_journal_user(const Arguments& arguments) {
  AdminClient client(arguments);
  Json fields = Json::object();
  if (arguments.has("--keep-password") && arguments.has("--no-password"))
    throw UsageError("give either --keep-password or --no-password");
  if (arguments.has("--no-password")) {
    fields["password_hash"] = "";
  } else if (!arguments.has("--keep-password")) {
    fields["password_hash"] = config::hash_password(new_password(arguments, "--new-password-file"));
  }
  if (const auto subject = arguments.text("--certificate")) fields["certificate"] = *subject;
  if (arguments.has("--roles")) fields["roles"] = roles_in(arguments, "--roles");
  const Json answer = client.call("PUT", named_path("/api/users", arguments, "NAME"), fields);
  if (answer.at("enforced") == false)
    print_note("Nobody has to log in until users_file is set under [security].");
  report(arguments, answer, [&] {
    print_line(
        fmt::format("The user {} has {}.", shown(answer.at("name")),
                    answer.at("roles").empty() ? "no roles" : "the roles " + shown(answer.at("roles"))));
  });
  return Exit::kDone;
}

std::vector<std::string> rights_row(const Json& rights) {
  std::vector<std::string> row{rights.at("pattern")};
  for (const std::string_view right : config::kRightNames)
    row.push_back(shown(rights.at(std::string(right))));
  return row;
}

std::vector<std::string> rights_headings() {
  return {"PATTERN", "SEND", "RECEIVE", "BROWSE", "CREATE", "DELETE", "ADMINISTER"};
}

Exit set_journal_rights(const Arguments& arguments) {
  Json fields = Json::object();
  for (const std::string_view right : config::kRightNames)
    if (const std::string option = fmt::format("--{}", right); arguments.has(option))
      fields[std::string(right)] = roles_in(arguments, option);
  if (fields.empty()) throw UsageError("name a right and its roles, such as --send apps");
  const Json answer =
      AdminClient(arguments).call("PUT", named_path("/api/rights", arguments, "PATTERN"), fields);
  report(arguments, answer, [&] { print_table(rights_headings(), {rights_row(answer)}); });
  return Exit::kDone;
}

Exit list_journal_users(const Arguments& arguments) {
  return list_from(arguments, "/api/users", "The journal has no users.",
                   {"NAME", "ROLES", "PASSWORD", "CERTIFICATE"}, [](const Json& each) {
                     return std::vector{shown(each.at("name")), shown(each.at("roles")),
                                        shown(each.at("password")), shown(each.at("certificate"))};
                   });
}

}  // namespace

void add_access_commands(Command& program) {
  constexpr const char* kPattern = "An address, or a pattern such as 'orders.#'";
  Command& family =
      program.add("access", "Manage the users and rights in the journal, which all members share");
  family.add("set-user", "Add or change a user, whose password is typed, piped in or read from a file")
      .argument("NAME", "The user")
      .option("--roles", "ROLE,...", "Its roles, in place of those that it has", Occurs::kAnyNumber)
      .option("--certificate", "SUBJECT",
              "It may log in with a client certificate, such as 'CN=shop,O=Example'")
      .option("--new-password-file", "FILE", "Read its password here")
      .flag("--keep-password", "Leave its password as it is")
      .flag("--no-password", "It logs in only with its certificate")
      .runs(set_journal_user);
  family.add("delete-user", "Delete a user, and close its connections")
      .argument("NAME", "The user")
      .runs([](const Arguments& arguments) {
        return delete_named(arguments, "/api/users", "NAME", "the user");
      });
  family.add("users", "List the users").runs(list_journal_users);
  Command& rights =
      family.add("set-rights", "Say which roles have some rights on a pattern, in place of any wider pattern")
          .argument("PATTERN", kPattern);
  for (const std::string_view right : config::kRightNames)
    rights.option(fmt::format("--{}", right), "ROLE,...",
                  fmt::format("The roles that may {}; \"\" for none", right), Occurs::kAnyNumber);
  rights.runs(set_journal_rights);
  family.add("delete-rights", "Let the wider patterns decide again")
      .argument("PATTERN", kPattern)
      .runs([](const Arguments& arguments) {
        return delete_named(arguments, "/api/rights", "PATTERN", "the rights for");
      });
  family.add("rights", "List the patterns with their rights").runs([](const Arguments& arguments) {
    return list_from(arguments, "/api/rights", "The journal has no rights.", rights_headings(), rights_row);
  });
  for (Command& command : family.subcommands) command.talks_to_member().reports();
}

}  // namespace baton::cli
