#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "broker/server/certificates.h"
#include "broker/server/first_definitions.h"
#include "cli/admin_client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "config/users.h"

namespace baton::cli {
namespace {

// The settings that the file results in, without its secrets.
Json summary_of(const config::Settings& settings) {
  const Certificates certificates(settings);
  Json expiries = Json::object();
  for (const PortTlsStatus& each : certificates.status())
    if (each.expires) expiries[each.port] = format_time(*each.expires);

  Json listeners = Json::object();
  const auto add = [&](const char* name, const auto& address, const auto& advertised, const auto& tls) {
    if (address)
      listeners[name] = {
          {"address", address->text()}, {"advertised", advertised->text()}, {"tls", tls.has_value()}};
  };
  add("amqp", settings.listen.amqp, settings.advertise.amqp, settings.tls.amqp);
  add("core", settings.listen.core, settings.advertise.core, settings.tls.core);
  add("admin", settings.listen.admin, settings.advertise.admin, settings.tls.admin);
  add("member", settings.listen.member, settings.advertise.member, settings.tls.member);
  add("gateway", settings.listen.gateway, settings.advertise.gateway, settings.tls.gateway);

  Json ha;
  if (settings.ha) {
    ha = {{"group", settings.ha->group},
          {"zookeeper", settings.ha->zookeeper},
          {"peers", Json::array()},
          {"session_timeout_seconds", in_seconds(settings.ha->session_timeout)},
          {"failure_timeout_seconds", in_seconds(settings.ha->failure_timeout)},
          {"failback", settings.ha->failback},
          {"require_backup", settings.ha->require_backup},
          {"min_copies", settings.ha->min_copies},
          {"site", nullptr}};
    for (const Address& peer : settings.ha->peers) ha["peers"].push_back(peer.text());
    if (const config::SiteSettings& site = settings.ha->site; !site.name.empty()) {
      ha["site"] = {
          {"name", site.name}, {"remote", Json::array()}, {"start_as_standby", site.start_as_standby}};
      for (const Address& remote : site.remote) ha["site"]["remote"].push_back(remote.text());
    }
  }
  std::vector<std::string> warnings = certificates.warnings();
  warnings.insert(warnings.end(), settings.warnings.begin(), settings.warnings.end());
  const auto& users_file = settings.security.users_file;
  return {{"valid", true},
          {"name", settings.name},
          {"role", config::role_name(settings)},
          {"data_dir", settings.data_dir.string()},
          {"listeners", listeners},
          {"ha", ha},
          {"users", users_file.empty() ? Json() : Json(config::load_users(users_file).size())},
          {"tls_expires", expiries},
          {"max_memory_bytes", settings.broker.limits.max_memory},
          {"warnings", warnings}};
}

void print_summary(const Json& summary) {
  std::vector<std::pair<std::string, std::string>> fields{
      {"Member", fmt::format("{} ({})", shown(summary.at("name")), shown(summary.at("role")))},
      {"Data", summary.at("data_dir")},
      {"Memory budget", format_bytes(summary.at("max_memory_bytes").get<std::uint64_t>())}};
  for (const auto& [name, listener] : summary.at("listeners").items())
    fields.emplace_back(
        fmt::format("Port {}", name),
        fmt::format("{}{}{}", shown(listener.at("address")), listener.at("tls") == true ? ", TLS" : "",
                    listener.at("advertised") == listener.at("address")
                        ? ""
                        : ", reached as " + shown(listener.at("advertised"))));
  if (const Json& ha = summary.at("ha"); !ha.is_null()) {
    fields.insert(
        fields.end(),
        {{"Group", ha.at("group")}, {"ZooKeeper", ha.at("zookeeper")}, {"Peers", shown(ha.at("peers"))}});
    if (ha.at("min_copies") != 1) fields.emplace_back("Least copies", shown(ha.at("min_copies")));
    if (const Json& site = ha.at("site"); !site.is_null())
      fields.insert(fields.end(), {{"Site", site.at("name")}, {"Other site", shown(site.at("remote"))}});
  }
  fields.emplace_back("Users", summary.at("users").is_null() ? "nobody logs in" : shown(summary.at("users")));
  for (const auto& [port, time] : summary.at("tls_expires").items())
    fields.emplace_back(fmt::format("TLS {}", port), "valid until " + shown(time));
  print_line("The settings are valid.");
  print_fields(fields);
  for (const Json& warning : summary.at("warnings")) print_note("Warning: " + shown(warning));
}

Exit check_settings(const Arguments& arguments) {
  if (arguments.has("FILE") == arguments.has("--config")) throw UsageError("name one settings file");
  try {
    const auto settings =
        config::load_settings(arguments.required(arguments.has("FILE") ? "FILE" : "--config"));
    if (!settings.definitions_file.empty()) std::ignore = load_definitions(settings.definitions_file);
    const Json summary = summary_of(settings);
    report(arguments, summary, [&] { print_summary(summary); });
  } catch (const UsageError& error) {
    report(arguments, {{"valid", false}, {"message", error.what()}}, [] {});
    throw;
  }
  return Exit::kDone;
}

Exit reload_settings(const Arguments& arguments) {
  const Json answer = AdminClient(arguments).call("POST", "/api/config/reload", nullptr);
  report(arguments, answer, [&] {
    const auto keys = [&](const char* field) {
      return answer.at(field).empty() ? "" : shown(answer.at(field));
    };
    print_line(fmt::format("{} has read its files again.", shown(answer.at("name"))));
    print_fields({{"Applied", answer.at("applied").empty() ? "no change" : keys("applied")},
                  {"Needs a restart", keys("needs_restart")}});
    for (const Json& refusal : answer.at("refused")) print_note("Refused: " + shown(refusal));
    for (const Json& warning : answer.at("warnings")) print_note("Warning: " + shown(warning));
  });
  return answer.at("refused").empty() ? Exit::kDone : Exit::kCheckFailed;
}

void print_secrets(const Json& answer) {
  std::vector<std::string> headings{"MEMBER"};
  for (const Json& secret : answer.at("secrets")) headings.push_back(secret.at("key"));
  std::vector<std::vector<std::string>> rows;
  for (const Json& member : answer.at("members")) {
    auto& row = rows.emplace_back(std::vector{shown(member.at("name"))});
    for (const Json& secret : answer.at("secrets")) {
      const Json held = member.at("secrets").value(secret.at("key").get<std::string>(), Json());
      row.push_back(held.is_null() ? "?"
                    : held.at("old").is_null()
                        ? shown(held.at("current"))
                        : fmt::format("{}, old {}", shown(held.at("current")), shown(held.at("old"))));
    }
  }
  print_table(headings, rows);
  print_line();
  if (answer.at("secrets").empty()) print_line("No member that answers has a secret.");
  for (const Json& secret : answer.at("secrets")) {
    print_line(fmt::format("{}: {}", shown(secret.at("key")), shown(secret.at("verdict"))));
    for (const Json& obstacle : secret.at("obstacles")) print_line("  " + shown(obstacle));
  }
}

Exit compare_secrets(const Arguments& arguments) {
  const Json answer = AdminClient(arguments).get("/api/config/secrets");
  report(arguments, answer, [&] { print_secrets(answer); });
  return answer.at("agreed") == true ? Exit::kDone : Exit::kCheckFailed;
}

}  // namespace

void add_config_commands(Command& program) {
  Command& family =
      program.add("config", "Check a settings file, apply it, and compare the members' secrets");
  family
      .add("check", "Validate settings, and the secrets, users, definitions and certificates that they name")
      .argument("FILE", "The settings", Occurs::kOptional)
      .option("--config", "FILE", "The same, as other commands spell it")
      .reports()
      .runs(check_settings);
  family.add("reload", "Have a running member apply its settings file, as SIGHUP does, and show the result")
      .talks_to_member()
      .reports()
      .runs(reload_settings);
  family.add("secrets", "Show which members have the same secrets, and whether an old one can be removed")
      .talks_to_member()
      .reports()
      .runs(compare_secrets);
}

}  // namespace baton::cli
