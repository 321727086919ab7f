#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "base/address.h"
#include "base/log.h"
#include "config/broker_settings.h"
#include "config/ha_settings.h"

namespace baton::config {

// [listen] and [advertise]
struct Listeners {
  std::optional<Address> amqp;
  std::optional<Address> admin;
  std::optional<Address> member;
  std::optional<Address> gateway;
  std::optional<Address> core;  // May be the same as `amqp`.

  bool operator==(const Listeners&) const = default;
};

// [gateway]
struct GatewaySettings {
  std::string secret;
  std::optional<std::string> old_secret;  // Only while the secret is being changed.

  [[nodiscard]] Secrets secrets() const { return {secret, old_secret}; }

  bool operator==(const GatewaySettings&) const = default;
};

// The TLS settings of one port: those of [tls], overridden by the port's own table, such as [tls.amqp].
struct TlsSettings {
  std::filesystem::path certificate_file;
  std::filesystem::path key_file;
  std::filesystem::path ca_file;  // Empty: the system's authorities.
  bool require_client_certificate = false;

  bool operator==(const TlsSettings&) const = default;
};

// An entry is empty if that listener, and the dialler of the same kind, use plain TCP.
struct TlsByListener {
  std::optional<TlsSettings> amqp;
  std::optional<TlsSettings> admin;
  std::optional<TlsSettings> member;
  std::optional<TlsSettings> gateway;
  std::optional<TlsSettings> core;

  bool operator==(const TlsByListener&) const = default;
};

// [security]
struct SecuritySettings {
  std::filesystem::path users_file;  // Empty: nobody logs in.
  bool anonymous_amqp = true;        // Clients that do not log in may do everything.
  bool anonymous_core = true;
  bool anonymous_admin = true;
  bool anonymous_metrics = true;
  std::vector<std::string> admin_hosts;  // Further names under which the admin port answers.

  bool operator==(const SecuritySettings&) const = default;
};

// [log]
struct LogSettings {
  log::Level level = log::Level::kInfo;
  bool json = false;
  bool connections = false;  // Each connect and disconnect of a client is logged.

  bool operator==(const LogSettings&) const = default;
};

// Paths are absolute once loaded, and secrets have been read from their files.
struct Settings {
  std::filesystem::path file;  // Empty for the defaults.
  std::string name = "baton";
  std::filesystem::path data_dir = "baton-data";
  Listeners listen{.amqp = Address{"127.0.0.1", 5672}, .admin = Address{"127.0.0.1", 8161}};
  Listeners advertise;  // Every listener has an entry: its own address unless the file names another.
  std::filesystem::path definitions_file;  // Applied once. Empty for none.
  bool amqp_advertised = false;            // The file has advertise.amqp.
  std::uint64_t io_threads = 0;  // For the clients' sockets and TLS. Loading sets default_io_threads().
  std::optional<HaSettings> ha;  // Empty for a standalone broker, unless it is one of two sites.
  JournalSettings journal;
  BrokerSettings broker;
  GatewaySettings gateway;
  TlsByListener tls;
  SecuritySettings security;
  LogSettings log;
  std::vector<std::string> warnings;  // About settings that are valid but will not have their full effect.
  std::map<std::string, std::string> digests;  // See Table::digests().

  bool operator==(const Settings&) const = default;
};

// These throw a UsageError that gives the file, the line, the key and what would be right.
Settings load_settings(const std::filesystem::path& file);
Settings parse_settings(std::string_view text, const std::filesystem::path& file);

// The key, such as "ha.secret", whose empty value would open a port beyond this machine to anyone.
std::optional<std::string> missing_secret(const Settings& settings);

// None on a small machine, where they would take cores from the loop and the journal.
std::uint64_t default_io_threads(unsigned cores = std::thread::hardware_concurrency());

// A standalone broker on ./baton-data.
Settings default_settings();

// "primary", "backup" or "standalone".
std::string_view role_name(const Settings& settings);

std::string host_name();
// 0.0.0.0 or ::
bool is_wildcard(std::string_view host);
// Does not resolve names: the only name that counts as loopback is "localhost".
bool is_loopback(std::string_view host);

}  // namespace baton::config
