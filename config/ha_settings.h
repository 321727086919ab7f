#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/bytes.h"
#include "base/secrets.h"
#include "base/time.h"

namespace baton::config {

// The primary is preferred as the live member, but either may be live.
enum class Role { kPrimary, kBackup };

// The live member and its backups.
inline constexpr std::size_t kMaxCopies = 5;

// [ha.site]
struct SiteSettings {
  std::string name;  // Empty without a standby site.
  std::vector<Address> remote;
  bool start_as_standby = false;

  bool operator==(const SiteSettings&) const = default;
};

// [ha]
struct HaSettings {
  std::string group;
  Role role = Role::kPrimary;
  std::string zookeeper;         // "host:port,host:port", with an optional "/chroot".
  std::string zookeeper_secret;  // If set, a digest ACL protects the group's znodes.
  std::vector<Address> peers;
  std::string secret;
  Duration session_timeout = 6s;
  Duration failure_timeout = 2s;
  bool failback = true;
  bool require_backup = false;  // As written. Only min_copies has an effect.
  std::size_t min_copies = 1;
  SiteSettings site;
  // A standalone broker that is one of two sites has no ZooKeeper, and keeps its record in its data
  // directory.
  std::filesystem::path record_dir;
  // These two are set only while their secrets are being changed.
  std::optional<std::string> old_secret;
  std::optional<std::string> old_zookeeper_secret;

  [[nodiscard]] Secrets secrets() const { return {secret, old_secret}; }
  [[nodiscard]] Secrets zookeeper_secrets() const { return {zookeeper_secret, old_zookeeper_secret}; }
  [[nodiscard]] bool standalone() const { return !record_dir.empty(); }

  bool operator==(const HaSettings&) const = default;
};

// [journal]
struct JournalSettings {
  std::uint64_t log_retention = 256 * kMiB;    // Log kept for a follower's catch-up. Bodies do not count.
  std::uint64_t saved_retention = 4 * kGiB;    // Discarded entries and journals under saved/.
  std::uint64_t checkpoint_rate = 100 * kMiB;  // Bytes a second that a checkpoint transfer may use.

  bool operator==(const JournalSettings&) const = default;
};

}  // namespace baton::config
