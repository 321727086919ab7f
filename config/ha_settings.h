#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/bytes.h"
#include "base/time.h"

namespace baton::config {

// The primary is preferred as the live member, but either may be live.
enum class Role { kPrimary, kBackup };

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
  bool require_backup = false;
};

// [journal]
struct JournalSettings {
  std::uint64_t log_retention = 256 * kMiB;    // Log kept for a follower's catch-up. Bodies do not count.
  std::uint64_t saved_retention = 4 * kGiB;    // Discarded entries and journals under saved/.
  std::uint64_t checkpoint_rate = 100 * kMiB;  // Bytes a second that a checkpoint transfer may use.
};

}  // namespace baton::config
