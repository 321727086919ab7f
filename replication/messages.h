#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "journal/disk_space.h"
#include "journal/entry.h"
#include "journal/journal_state.h"

// What members say on a replication link. A link starts with Ask and PeerStatus, and may go on with Follow.
namespace baton::message {

struct Ask {};

// The answer to Ask: the answering member's journal and role.
struct PeerStatus {
  std::uint64_t process = 0;  // Random for each process, since a copied directory has the same member ID.
  JournalId journal_id;
  Marks marks;  // A live member's version is its `held`.
  LogIndex last{};
  bool primary = false;
  bool live = false;
  bool accepting = false;       // It would take the asker as its follower now.
  std::string follower;         // The name of its follower, or of the member that it reserves that place for.
  Duration stalled{};           // How long its disk has synced nothing while writes wait.
  std::vector<Version> forces;  // The versions in its history that an operator forced.
  LogIndex committed{};
  FeatureLevel feature_level = FeatureLevel::k1;  // That a follower must read.
};

// Asks to become the live member's follower. It is sent again after a checkpoint has been installed.
struct Follow {
  JournalState state;
  bool primary = false;
  Duration failure_timeout{};
};

// The answer to Follow: entries come after `prefix`, or else a checkpoint comes first.
struct Plan {
  JournalId journal_id;
  Version version;
  LogIndex prefix{};
  std::uint64_t checkpoint_bytes = 0;
  bool loses_committed = false;  // The follower knows entries as committed that the live member lacks.
};

struct Chunk {
  std::string bytes;
};

// The sender's wall clock. Older members send none. See ClockOffset.
struct ClockReading {
  WallTime time;
  std::optional<Duration> receiver_ahead_by;  // At least.
};

// Also the live member's heartbeat, without entries.
struct Append {
  LogIndex first{};
  std::vector<EntryPtr> entries;
  LogIndex committed{};
  LogIndex last{};
  std::optional<Position> needs;
  Duration stalled{};
  Duration failure_timeout{};
  bool has_lock = false;  // ZooKeeper works for it, and has its lock. Older members never say so.
  std::optional<ClockReading> clock;
};

struct Grant {
  Version version;
  LogIndex index{};
};

// What a follower that is in sync has found out about taking over.
struct Fitness {
  bool can_take_over = false;
  std::string hindrance;  // Why not, as a clause. Older members give none.

  bool operator==(const Fitness&) const = default;
};

// Also the follower's heartbeat.
struct Ack {
  std::optional<LogIndex> synced;  // Empty until its log is a prefix of the live member's.
  std::uint64_t staged_bytes = 0;
  bool in_sync = false;
  Fitness fitness;
  Duration stalled{};
  Duration unheard{};  // How long it has heard nothing, which shows a one-way cut.
  std::optional<ClockReading> clock;
  std::optional<DiskRoom> room;  // Counts every entry that it has received. Older members send none.
};

struct TakeOver {
  Cause cause = Cause::kUnknown;
};

// The sender closes the link, and says why.
struct Goodbye {
  std::string reason;
};

using Message = std::variant<Ask, PeerStatus, Follow, Plan, Chunk, Append, Grant, Ack, TakeOver, Goodbye>;

std::string encode(const Message& message);
// Empty if the frame is malformed.
std::optional<Message> decode(std::string_view frame);

// The same for an Append, without copying its large entries: they and the frame share their bytes.
std::vector<Buffer> encode_append(const Append& append);
bool is_append(std::string_view frame);
std::optional<Message> decode_append(const Buffer& frame);

}  // namespace baton::message
