#include "config/settings.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/parse.h"
#include "base/text.h"
#include "config/read_broker_settings.h"
#include "config/table.h"
#include "config/text_file.h"

namespace baton::config {
namespace {

constexpr std::size_t kMaxNameBytes = 100;
constexpr std::size_t kMaxRemoteMembers = 16;
constexpr std::uint64_t kMaxIoThreads = 64;

struct ListenerKind {
  std::string_view name;
  std::optional<Address> Listeners::* address;
  std::optional<TlsSettings> TlsByListener::* tls;
};
constexpr std::array kListenerKinds{ListenerKind{"amqp", &Listeners::amqp, &TlsByListener::amqp},
                                    ListenerKind{"core", &Listeners::core, &TlsByListener::core},
                                    ListenerKind{"admin", &Listeners::admin, &TlsByListener::admin},
                                    ListenerKind{"member", &Listeners::member, &TlsByListener::member},
                                    ListenerKind{"gateway", &Listeners::gateway, &TlsByListener::gateway}};

bool beyond_loopback(const std::optional<Address>& address) { return address && !is_loopback(address->host); }

bool is_znode_name(std::string_view name) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  return !name.empty() && name.size() <= kMaxNameBytes && !name.starts_with('.') &&
         std::ranges::all_of(name, allowed);
}

// The servers in the only form that ZooKeeper's client takes: no spaces, every port given, and no slash at
// the end.
std::string read_zookeeper(Table& ha) {
  const std::string written = fmt::format("{}", fmt::join(ha.texts("zookeeper"), ","));
  const auto slash = std::min(written.find('/'), written.size());
  std::vector<std::string> hosts;
  for (const std::string& item : split(written.substr(0, slash), ',')) {
    const std::string host(trimmed(item));
    auto address = Address::parse(host);
    if (!address) address = Address::parse(host + ":2181");
    if (!address) {
      ha.refuse("zookeeper", R"(expected ZooKeeper's servers, such as "zk1:2181,zk2:2181,zk3:2181/chroot")");
      return "";
    }
    hosts.push_back(address->text());
  }
  std::string chroot = written.substr(slash);
  if (chroot.ends_with('/')) chroot.pop_back();
  if (!chroot.empty() && !std::ranges::all_of(split(chroot.substr(1), '/'), is_znode_name))
    ha.refuse("zookeeper", "a chroot such as /apps/baton comes once, after the last server");
  return fmt::format("{}{}", fmt::join(hosts, ","), chroot);
}

SiteSettings read_site(Table table) {
  SiteSettings site{table.text("name").value_or(""), table.addresses("remote"),
                    table.boolean("start_as_standby").value_or(false)};
  if (!table.present()) return site;
  if (!is_znode_name(site.name))
    table.refuse(
        "name", fmt::format(R"(name this site, such as "east", with up to {} letters, digits, dots, - and _)",
                            kMaxNameBytes));
  std::ranges::sort(site.remote);
  site.remote.erase(std::ranges::unique(site.remote).begin(), site.remote.end());
  if (site.remote.empty() || site.remote.size() > kMaxRemoteMembers)
    table.refuse("remote",
                 fmt::format(R"(list the other site's member ports, up to {}, such as ["west-a:7450"])",
                             kMaxRemoteMembers));
  return site;
}

void read_copies(Table& table, HaSettings& ha) {
  ha.require_backup = table.boolean("require_backup").value_or(ha.require_backup);
  ha.min_copies = table.number("min_copies", 1, kMaxCopies).value_or(ha.require_backup ? 2 : 1);
  if (ha.require_backup && ha.min_copies < 2)
    table.refuse("min_copies", "require_backup = true asks for 2 copies; leave one of the two keys out");
}

// The same secret twice is no change, so that a file for the old one can stay in the settings for good.
std::optional<std::string> read_old_secret(Table& table, Table::Key key, const std::string& current) {
  auto old = table.secret_or_empty(key);
  return old == current ? std::nullopt : old;
}

// [ha] with [ha.site] and without ZooKeeper.
void check_standalone_site(Table& table) {
  for (const Table::Key key :
       {"role", "peers", "min_copies", "require_backup", "failback", "zookeeper_secret",
        "zookeeper_secret_file", "old_zookeeper_secret", "old_zookeeper_secret_file"}) {
    if (table.has(key))
      table.refuse(
          "zookeeper",
          fmt::format("a member of a group needs this key; for a standalone broker, leave out ha.{}", key));
  }
}

std::optional<HaSettings> read_ha(Table table) {
  HaSettings ha;
  ha.group = table.text("group").value_or("");
  const auto role = table.choice("role", {"primary", "backup"});
  ha.role = role == "backup" ? Role::kBackup : Role::kPrimary;
  ha.peers = table.addresses("peers");
  ha.secret = table.secret("secret").value_or("");
  ha.zookeeper_secret = table.secret("zookeeper_secret").value_or("");
  ha.old_secret = read_old_secret(table, "old_secret", ha.secret);
  ha.old_zookeeper_secret = read_old_secret(table, "old_zookeeper_secret", ha.zookeeper_secret);
  ha.session_timeout = table.duration("session_timeout", 100ms, 1h).value_or(ha.session_timeout);
  ha.failure_timeout = table.duration("failure_timeout", 50ms, 1h).value_or(ha.failure_timeout);
  ha.failback = table.boolean("failback").value_or(ha.failback);
  read_copies(table, ha);
  ha.site = read_site(table.table("site"));
  table.texts("zookeeper");  // Registers the key, so that an error about a misplaced one can name [ha].
  if (!table.present()) return std::nullopt;

  const bool standalone = table.table("site").present() && !table.has("zookeeper");
  if (standalone) check_standalone_site(table);
  if (standalone && !table.has("group"))
    table.refuse("group", "both sites need this key, with the same name");
  for (const Table::Key key : {"group", "role", "zookeeper"})
    if (!standalone && !table.has(key))
      table.refuse(key, "[ha] needs this key; leave [ha] out for a standalone broker");
  if (!is_znode_name(ha.group))
    table.refuse("group", fmt::format("use up to {} letters, digits, dots, - and _", kMaxNameBytes));
  if (!standalone) ha.zookeeper = read_zookeeper(table);
  for (const Address& remote : ha.site.remote) {
    if (std::ranges::count(ha.peers, remote) > 0)
      table.table("site").refuse("remote",
                                 remote.text() + " is in ha.peers too, which lists only this site's members");
  }
  return ha;
}

bool share_a_port(const Address& one, const Address& other) {
  return one.port == other.port &&
         (one.host == other.host || is_wildcard(one.host) || is_wildcard(other.host));
}

Listeners read_listen(Table table, const Settings& settings) {
  Listeners listen;
  for (const ListenerKind& kind : kListenerKinds) {
    const auto address = table.address(kind.name);
    if (kind.name == "member" && !settings.ha) continue;
    for (const ListenerKind& other : kListenerKinds) {
      const auto& taken = listen.*other.address;
      const bool may_share = kind.name == "core" && other.name == "amqp";
      if (!address || !taken || !share_a_port(*address, *taken) || (may_share && address == taken)) continue;
      table.refuse(kind.name, fmt::format("port {} is already that of listen.{}{}", address->port, other.name,
                                          may_share ? "; to share it, write the same address in both" : ""));
    }
    listen.*kind.address = address;
  }
  if (settings.ha && !listen.member)
    table.refuse("member", R"(a member of a group needs a member port, such as "127.0.0.1:7450")");
  return table.present() ? listen : settings.listen;
}

Listeners read_advertise(Table table, const Listeners& listen) {
  Listeners advertise;
  for (const ListenerKind& kind : kListenerKinds) {
    const auto written = table.address(kind.name);
    const auto& bound = listen.*kind.address;
    if (written && is_wildcard(written->host)) table.refuse(kind.name, "others cannot dial " + written->host);
    if (written && !bound && kind.name != "member")
      table.refuse(kind.name, fmt::format("there is no listen.{} to advertise", kind.name));
    if (bound)
      advertise.*kind.address =
          written.value_or(is_wildcard(bound->host) ? Address{host_name(), bound->port} : *bound);
  }
  return advertise;
}

JournalSettings read_journal(Table table) {
  JournalSettings journal;
  journal.log_retention = table.bytes("log_retention", kKiB).value_or(journal.log_retention);
  journal.saved_retention = table.bytes("saved_retention").value_or(journal.saved_retention);
  journal.checkpoint_rate = table.bytes("checkpoint_rate", kKiB).value_or(journal.checkpoint_rate);
  return journal;
}

TlsSettings read_tls_files(Table& table, TlsSettings tls) {
  tls.certificate_file = table.path("certificate_file").value_or(tls.certificate_file);
  tls.key_file = table.path("key_file").value_or(tls.key_file);
  tls.ca_file = table.path("ca_file").value_or(tls.ca_file);
  return tls;
}

TlsByListener read_tls(Table table, const Listeners& listen) {
  const TlsSettings shared = read_tls_files(table, {});
  const bool for_all = table.has("certificate_file") || table.has("key_file") || table.has("ca_file");
  TlsByListener all;
  bool any_named = false;
  for (const ListenerKind& kind : kListenerKinds) {
    Table own = table.table(kind.name);
    any_named |= own.present();
    TlsSettings tls = read_tls_files(own, shared);
    if (kind.name != "admin")
      tls.require_client_certificate = own.boolean("require_client_certificate").value_or(false);
    if (!own.boolean("enabled").value_or(for_all || own.present())) continue;

    Table& blamed = own.present() ? own : table;
    if (tls.certificate_file.empty() && (listen.*kind.address || !tls.key_file.empty()))
      blamed.refuse("certificate_file", fmt::format("TLS on the {} port needs a certificate", kind.name));
    if (tls.key_file.empty() && !tls.certificate_file.empty())
      blamed.refuse("key_file", "the certificate needs its private key");
    if (tls.require_client_certificate && tls.ca_file.empty())
      blamed.refuse("ca_file",
                    "require_client_certificate needs the authority that signs those certificates");
    all.*kind.tls = tls;
  }
  if (listen.core && listen.core == listen.amqp && all.core != all.amqp)
    table.refuse(table.has("core") ? "core" : "amqp",
                 "listen.amqp and listen.core share a port, so [tls.amqp] and [tls.core] must say the same");
  if (table.present() && !for_all && !any_named) table.refuse("certificate_file", "[tls] needs this key");
  return all;
}

SecuritySettings read_security(Table table, Table listen_table, const Listeners& listen) {
  SecuritySettings security;
  security.users_file = table.path("users_file").value_or("");
  for (const std::string& host : table.texts("admin_hosts")) {
    if (host.find_first_of(":/*") != std::string::npos || host.empty())
      table.refuse("admin_hosts", R"(give plain host names, such as "baton.example", without a port)");
    security.admin_hosts.push_back(lower_case(host));
  }

  const auto named = table.choices("allow_anonymous", {"amqp", "core", "admin", "metrics"});
  const auto is_named = [&](std::string_view name) { return std::ranges::find(named, name) != named.end(); };
  const auto is_anonymous = [&](std::string_view name, const std::optional<Address>& address) {
    if (is_named(name) || !security.users_file.empty()) return is_named(name);
    if (beyond_loopback(address))
      listen_table.refuse(name, fmt::format("{} is open beyond this machine, and nobody has to log in; under "
                                            "[security], set users_file, or add \"{}\" to allow_anonymous",
                                            address->text(), name));
    return true;
  };
  security.anonymous_amqp = is_anonymous("amqp", listen.amqp);
  security.anonymous_core = is_anonymous("core", listen.core);
  security.anonymous_admin = is_anonymous("admin", listen.admin);
  security.anonymous_metrics = security.anonymous_admin || is_named("metrics");
  return security;
}

void require_secrets(Table& top, const Settings& settings) {
  const auto missing = missing_secret(settings);
  if (!missing) return;
  const auto path = split(*missing, '.');
  top.table(path[0]).refuse(
      path[1],
      fmt::format("listen.{} is open beyond this machine, so {}", path[0] == "ha" ? "member" : "gateway",
                  path[1] == "secret" ? "it needs secret or secret_file" : "this must not be empty"));
}

GatewaySettings read_gateway(Table table) {
  const std::string secret = table.secret("secret").value_or("");
  return {secret, read_old_secret(table, "old_secret", secret)};
}

// A Core client fails over only if the address that the member announces is the one that it dialled.
void warn_of_core_address(Settings& settings, bool advertised) {
  const auto& bound = settings.listen.core;
  if (!bound || !settings.ha) return;
  const Address& announced = *settings.advertise.core;
  if (is_loopback(announced.host) && (beyond_loopback(bound) || beyond_loopback(settings.advertise.member))) {
    settings.warnings.push_back(fmt::format(
        "Core clients are told to find this member at {}, so those on other machines cannot fail over to it; "
        "set listen.core or advertise.core to an address that they dial",
        announced.text()));
  } else if (!advertised && is_wildcard(bound->host)) {
    settings.warnings.push_back(fmt::format(
        "Core clients are told to find this member at {}, and fail over only if they dial that address; set "
        "advertise.core to the one that they dial",
        announced.text()));
  }
}

LogSettings read_log(Table table) {
  const auto level = table.choice("level", log::level_names());
  return {log::level_named(level.value_or("info")).value(),
          table.choice("format", {"text", "json"}) == "json", table.boolean("connections").value_or(false)};
}

}  // namespace

std::string_view role_name(const Settings& settings) {
  if (!settings.ha || settings.ha->standalone()) return "standalone";
  return settings.ha->role == Role::kPrimary ? "primary" : "backup";
}

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "localhost";
}

bool is_wildcard(std::string_view host) { return host == "0.0.0.0" || host == "::"; }

bool is_loopback(std::string_view host) {
  const std::string name = lower_case(host);
  in_addr v4{};
  in6_addr v6{};
  if (inet_pton(AF_INET, name.c_str(), &v4) == 1) return ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
  if (inet_pton(AF_INET6, name.c_str(), &v6) == 1) return IN6_IS_ADDR_LOOPBACK(&v6);
  return name == "localhost";
}

std::optional<std::string> missing_secret(const Settings& settings) {
  const auto missing = [](const std::optional<Address>& port, const std::string& table,
                          const Secrets& secrets) -> std::optional<std::string> {
    if (!beyond_loopback(port)) return std::nullopt;
    if (secrets.current.empty()) return table + ".secret";
    return secrets.old == "" ? std::optional(table + ".old_secret") : std::nullopt;
  };
  const auto of_group =
      missing(settings.listen.member, "ha", settings.ha ? settings.ha->secrets() : Secrets{});
  return of_group ? of_group : missing(settings.listen.gateway, "gateway", settings.gateway.secrets());
}

Settings parse_settings(std::string_view text, const std::filesystem::path& file) {
  Table top = Table::parse(text, file);
  Settings settings;
  settings.file = std::filesystem::absolute(file).lexically_normal();
  settings.ha = read_ha(top.table("ha"));
  settings.name = top.text("name").value_or(settings.ha ? host_name() : settings.name);
  if (settings.name.size() > kMaxNameBytes || printable(settings.name) != settings.name)
    top.refuse("name", fmt::format("use up to {} bytes of printable text", kMaxNameBytes));
  settings.data_dir = top.path("data_dir").value_or(settings.file.parent_path() / settings.data_dir);
  if (settings.ha && settings.ha->zookeeper.empty()) settings.ha->record_dir = settings.data_dir;
  settings.listen = read_listen(top.table("listen"), settings);
  settings.advertise = read_advertise(top.table("advertise"), settings.listen);
  settings.definitions_file = top.path("definitions_file").value_or("");
  settings.io_threads = top.number("io_threads", 0, kMaxIoThreads).value_or(default_io_threads());
  settings.amqp_advertised = top.table("advertise").has("amqp");
  warn_of_core_address(settings, top.table("advertise").has("core"));
  settings.journal = read_journal(top.table("journal"));
  settings.broker = read_broker_settings(top, settings.warnings);
  settings.gateway = read_gateway(top.table("gateway"));
  settings.tls = read_tls(top.table("tls"), settings.listen);
  settings.security = read_security(top.table("security"), top.table("listen"), settings.listen);
  settings.log = read_log(top.table("log"));
  require_secrets(top, settings);
  if (settings.ha && settings.advertise.member &&
      std::ranges::count(settings.ha->site.remote, *settings.advertise.member) > 0)
    top.table("ha").table("site").refuse("remote",
                                         "this lists the member's own port; list the other site's members");
  top.check();
  settings.digests = top.digests();

  // A member's own address is dropped from its peers, so that all members can be given the same list.
  if (settings.ha) std::erase(settings.ha->peers, *settings.advertise.member);
  return settings;
}

Settings load_settings(const std::filesystem::path& file) {
  return parse_settings(read_text_file(file), file);
}

std::uint64_t default_io_threads(unsigned cores) { return cores < 8 ? 0 : std::min(cores / 4, 4U); }

Settings default_settings() {
  Settings settings;
  settings.data_dir = std::filesystem::absolute(settings.data_dir);
  settings.advertise = settings.listen;
  settings.io_threads = default_io_threads();
  settings.broker.limits.max_memory = default_max_memory();
  return settings;
}

}  // namespace baton::config
