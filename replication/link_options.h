#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/time.h"
#include "journal/disk_space.h"
#include "replication/client_addresses.h"

namespace baton {

struct ReplicationTraffic {
  std::uint64_t replication_bytes_sent = 0;
  std::uint64_t replication_bytes_received = 0;
  std::uint64_t checkpoints_received = 0;
};

// What both ends of a replication link are given.
struct LinkOptions {
  Duration failure_timeout;
  std::uint64_t checkpoint_rate;
  bool primary;
  ReplicationTraffic& traffic;
  std::string site;
  ClientAddresses client_addresses;
};

// How far a follower has come.
struct CatchUpProgress {
  std::uint64_t lag_entries = 0;
  // Both are 0 unless a checkpoint is on its way.
  std::uint64_t checkpoint_done_bytes = 0;
  std::uint64_t checkpoint_total_bytes = 0;
  std::optional<DiskRoom> backup_room;  // On the live member, once it waits for the follower.
};

}  // namespace baton
