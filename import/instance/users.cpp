#include <algorithm>

#include "base/parse.h"
#include "import/instance/java_files.h"
#include "import/instance/parts.h"

namespace baton::instance_import {
namespace {

constexpr std::string_view kJaasPrefix = "org.apache.activemq.jaas.";

std::string jaas_option(const LoginModule& login, std::string_view name, std::string_view otherwise = "") {
  const auto found = login.options.find(fmt::format("{}{}", kJaasPrefix, name));
  return found != login.options.end() ? found->second : std::string(otherwise);
}

// ENC(iterations:salt:hash). Other text in ENC() is a password that some codec has masked.
bool is_artemis_hash(std::string_view text) {
  if (!text.starts_with("ENC(") || !text.ends_with(')')) return false;
  const auto parts = split(text.substr(4, text.size() - 5), ':');
  const auto is_hex = [](const std::string& part) {
    return !part.empty() && part.size() % 2 == 0 &&
           lower_case(part).find_first_not_of("0123456789abcdef") == std::string::npos;
  };
  return parts.size() == 3 && parse_number(parts[0]) && is_hex(parts[1]) && is_hex(parts[2]);
}

// Java puts a space after each comma of a subject, and RFC 2253 does not.
std::string compact_subject(std::string_view subject) {
  std::string compact;
  for (const char each : trimmed(subject))
    if (each != ' ' || !compact.ends_with(',') || compact.ends_with("\\,")) compact += each;
  return compact;
}

std::map<std::string, Property> module_file(const LoginModule& login, const std::string& name, Draft& draft) {
  const std::filesystem::path named = draft.etc / name;
  for (const std::filesystem::path& file : {named, draft.etc / named.filename()}) {
    if (!std::filesystem::is_regular_file(file)) continue;
    draft.files_read.insert(std::filesystem::weakly_canonical(file));
    return read_properties(file);
  }
  draft.add(Verdict::kUnsupported, login.place, login.type,
            fmt::format("there is no file \"{}\". Put it beside broker.xml, and import again", name));
  return {};
}

// Why this user is left out, or nothing.
std::string credential_problem(const std::string& name, std::string_view value, bool by_certificate) {
  if (std::string problem = config::user_name_problem(name); !problem.empty())
    return problem + ". Rename the user";
  if (value.empty()) return "it has no password or subject. Add the user with one";
  if (by_certificate && value.starts_with('/'))
    return "a subject cannot be a regular expression. Add a user for each subject";
  if (!by_certificate && value.find("ENC(") != std::string_view::npos && !is_artemis_hash(value))
    return "its password is masked by a codec, or is not exactly ENC(iterations:salt:hash). Write the plain "
           "password here, and "
           "import again";
  return "";
}

void import_user_files(const LoginModule& login, bool by_certificate, Draft& draft) {
  const std::string kind = by_certificate ? "textfiledn" : "properties";
  const auto users = module_file(login, jaas_option(login, kind + ".user", "users.properties"), draft);
  std::map<std::string, std::set<std::string>> roles;
  for (const auto& [role, members] :
       module_file(login, jaas_option(login, kind + ".role", "roles.properties"), draft)) {
    std::vector<std::string> known;
    for (const std::string& name : comma_list(members.value)) {
      if (!users.contains(name)) {
        draft.add(
            Verdict::kUnsupported, members.place, "role " + role,
            fmt::format("there is no user \"{}\". Check its spelling, and that the line is ROLE = USER,USER",
                        name));
        continue;
      }
      known.push_back(name);
      roles[name].insert(role);
      roles[name].insert(draft.mapped_roles[role].begin(), draft.mapped_roles[role].end());
    }
    draft.add(known.empty() ? Verdict::kNotNeeded : Verdict::kCarriedOver, members.place, "role " + role,
              known.empty() ? "no user has it" : fmt::format("given to {}", fmt::join(known, ", ")));
  }

  for (const auto& [name, entry] : users) {
    const std::string_view value = trimmed(entry.value);
    const std::string_view key = by_certificate ? "certificate" : "password_hash";
    std::string problem = credential_problem(name, value, by_certificate);
    if (draft.definitions["users"][name][key])
      problem = "an earlier login module has this user. Rename one of them";
    if (!problem.empty()) {
      draft.add(Verdict::kUnsupported, entry.place, "user " + name, "left out: " + problem);
      continue;
    }
    std::string credential = by_certificate ? compact_subject(value) : std::string(value);
    std::string note =
        by_certificate ? "logs in with its certificate" : "keeps its hash until the next login";
    if (!by_certificate && !is_artemis_hash(value)) {
      credential = config::hash_password(entry.value);
      note = "its plain password is now hashed";
    }
    toml::table& user = table_at(draft.definitions, {"users", name});
    user.insert(key, credential);
    if (!user.insert("roles", array_of(roles[name])).second &&
        *user["roles"].as_array() != array_of(roles[name]))
      draft.add(
          Verdict::kUnsupported, entry.place, "user " + name,
          "it keeps the roles that an earlier login module gave it. Use two names for two sets of roles");
    if (!by_certificate && std::ranges::any_of(roles[name], [&](const std::string& role) {
          return draft.operator_roles.contains(role);
        })) {
      draft.operators[name] = {credential, config::Rights::all()};
      note += ". As an operator it is in users.toml too, with every right";
    }
    if (roles[name].empty()) note += ". It has no role, and so no rights";
    draft.add(Verdict::kCarriedOver, entry.place, "user " + name, note);
  }
}

void allow_anonymous(Draft& draft) {
  table_at(draft.settings, {"security"}).insert("allow_anonymous", toml::array{"amqp", "core"});
}

void import_module(const LoginModule& login, Draft& draft) {
  const auto report = [&](Verdict verdict, const char* note) {
    draft.add(verdict, login.place, login.type, note);
  };
  if (login.type == "PropertiesLoginModule") return import_user_files(login, false, draft);
  if (login.type == "TextFileCertificateLoginModule") {
    const auto asks = [&](std::string_view port) {
      return draft.settings["tls"][port]["require_client_certificate"] == true;
    };
    if (!asks("amqp") && !asks("core"))
      report(Verdict::kUnsupported,
             "no port asks for a client certificate. Set require_client_certificate, or these users cannot "
             "log in");
    return import_user_files(login, true, draft);
  }
  if (login.type == "AuditLoginModule")
    return report(Verdict::kNotNeeded, "Baton logs refused logins itself");
  if (login.type != "GuestLoginModule")
    return report(Verdict::kUnsupported,
                  "Baton checks only its own users. Add each to definitions.toml, with a password or "
                  "certificate and its roles");
  // Anonymous clients have every right in Baton, so a guest with fewer must not become one.
  if (!draft.unrestricted_roles.contains(jaas_option(login, "guest.role", "guests")))
    return report(Verdict::kUnsupported,
                  "anonymous clients would have every right, which this guest lacks, so they are refused. "
                  "Give them a user, or set security.allow_anonymous");
  allow_anonymous(draft);
  report(Verdict::kCarriedOver,
         "security.allow_anonymous: anyone who reaches a client port has every right, as this guest had");
}

std::vector<LoginModule> login_modules(Draft& draft) {
  if (const auto file = draft.etc / "login.config"; std::filesystem::exists(file)) {
    draft.files_read.insert(std::filesystem::weakly_canonical(file));
    return read_login_config(file);
  }
  const std::string prefix = fmt::format("{}properties.", kJaasPrefix);
  return {{.domain = "activemq",
           .type = "PropertiesLoginModule",
           .options = {{prefix + "user", "artemis-users.properties"},
                       {prefix + "role", "artemis-roles.properties"}}}};
}

}  // namespace

void import_users(const Element& core, const Element& bootstrap, Draft& draft) {
  std::set<std::string> domains{"activemq"};
  if (const Element* jaas = bootstrap.find("jaas-security")) {
    domains = {jaas->text_of("@domain"), jaas->text_of("@certificate-domain")};
    draft.carried(*jaas, "its users are read through login.config");
  }
  const Element* enabled = core.find("security-enabled");
  const bool logins = enabled == nullptr || enabled->boolean();
  if (enabled != nullptr)
    draft.carried(*enabled, logins
                                ? "security.users_file"
                                : "security.allow_anonymous. Users and rights are defined, but not enforced");

  const std::vector<LoginModule> modules = login_modules(draft);
  for (const LoginModule& login : modules) {
    if (!domains.contains(login.domain)) {
      draft.add(Verdict::kNotNeeded, login.place, login.type,
                fmt::format("bootstrap.xml does not use its domain, {}", login.domain));
      continue;
    }
    if (login.flag.starts_with("requi") && login.type != "AuditLoginModule" &&
        std::ranges::count(modules, login.domain, &LoginModule::domain) > 1)
      draft.add(Verdict::kUnsupported, login.place, login.type,
                fmt::format("it is {}, but in Baton one credential is enough. Remove the users who should "
                            "not get in with one",
                            login.flag));
    import_module(login, draft);
  }

  if (!logins) return allow_anonymous(draft);
  table_at(draft.settings, {"security"}).insert("users_file", "users.toml");
  if (draft.operators.empty())
    draft.report.steps.emplace_back(
        "No user with a password may manage #. Add an operator: baton user add NAME --administer '#' "
        "--config baton.toml");
}

}  // namespace baton::instance_import
