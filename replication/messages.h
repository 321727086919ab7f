#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "journal/disk_space.h"
#include "journal/entry.h"
#include "journal/site_role.h"
#include "replication/client_addresses.h"

// What members say on a replication link. A link starts with Ask and PeerStatus, and may go on with Follow.
// Or it carries one SiteRequest and its SiteReply.
namespace baton::message {

struct Ask {};

// What a member with [ha.site] adds to its PeerStatus.
struct SiteReport {
  std::string name;
  std::optional<SiteRole> role;  // As it last read its record. So are `demotion` and `eligible`.
  Epoch epoch;                   // Its journal's, unless an operator has given that up.
  std::optional<Demotion> demotion;
  std::optional<JournalAge> whole_point;
  bool eligible = false;       // It could go live now.
  bool takes_standby = false;  // It is live, and would take the asker as a standby now.
};

// The answer to Ask: the answering member's journal and role.
struct PeerStatus {
  std::uint64_t process = 0;  // Random for each process, since a copied directory has the same member ID.
  JournalId journal_id;
  Marks marks;  // A live member's version is its `held`.
  LogIndex last{};
  bool primary = false;
  bool live = false;
  bool accepting = false;       // It would take the asker as its follower now.
  std::string follower;         // Who has the places of its followers, if none is free.
  Duration stalled{};           // How long its disk has synced nothing while writes wait.
  std::vector<Version> forces;  // The versions in its history that an operator forced.
  LogIndex committed{};
  FeatureLevel feature_level = FeatureLevel::k1;  // That a follower must read.
  SiteReport site;
  bool defers = false;  // It has lost its live member, and takes another backup to be first in line.
};

// How much of a checkpoint a standby has stored.
struct Staged {
  std::uint64_t checkpoint_id = 0;
  std::uint64_t bytes = 0;
};

// Asks to become the live member's follower. It is sent again after a checkpoint has been installed.
struct Follow {
  JournalState state;
  bool primary = false;
  Duration failure_timeout{};
  std::string site;
  bool standby = false;
  std::optional<Staged> staged;  // Left from an earlier link.
  ClientAddresses client_addresses;
};

// The answer to Follow: entries come after `prefix`, or else a checkpoint comes first.
struct Plan {
  JournalId journal_id;
  Version version;
  LogIndex prefix{};
  std::uint64_t checkpoint_bytes = 0;
  bool loses_committed = false;  // The follower knows entries as committed that the live member lacks.
  Epoch epoch;
  Staged resumes;  // Names the checkpoint, and the offset from which its chunks come.
};

struct Chunk {
  std::string bytes;
};

// The sender's wall clock. Older members send none. See ClockOffset.
struct ClockReading {
  WallTime time;
  std::optional<Duration> receiver_ahead_by;  // At least.
};

// A backup or a standby, as the live member sees it.
struct FollowerReport {
  std::string name;
  MemberId member_id;
  std::string site;       // Only of a standby.
  bool connected = true;  // A standby is remembered after its link has ended.
  bool in_sync = false;
  bool can_take_over = false;
  std::uint64_t lag_entries = 0;
  std::optional<Duration> lag;  // Of a standby that has a copy: the age of the oldest entry that it lacks.
  std::uint64_t checkpoint_done_bytes = 0;
  std::uint64_t checkpoint_total_bytes = 0;  // 0 unless a checkpoint is on its way.
  ClientAddresses client_addresses;          // Never sent, so only the live member has them.
};

// Lets every backup show the whole group, and know its turn in a failover.
struct GroupReport {
  std::size_t min_copies = 1;
  std::vector<FollowerReport> backups;  // The one that is to take over comes first.
  std::vector<FollowerReport> standbys;
  std::vector<FollowerReport> away;  // Former copies at this site. Only their names and IDs are set.
  bool loading = false;              // The live member has yet to load its queues, and so does not serve.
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
  std::optional<GroupReport> group;  // Only in a heartbeat to a backup. Older members send none.
  std::optional<Duration> lag;       // Only to a standby. See FollowerReport.
};

// Sent again, with the same index, for each later version that the link is carried into.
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
  LogIndex whole{};              // Of a standby: the last synced entry that a promotion would keep.
};

struct TakeOver {
  Cause cause = Cause::kUnknown;
};

// The live member has told another backup to take over.
struct Successor {
  std::string name;
};

struct SiteRequest {
  // The numbers are sent.
  enum class Kind : std::uint8_t {
    kPreview = 1,  // Say what a promotion would lose, and change nothing.
    kPromote = 2,
    kFollow = 3,
    kSwitchover = 4,  // To `site`, or to the best standby if that is empty.
    kRefuse = 5,   // Store that no promotion which has begun may win, nor one from a demotion up to `epoch`.
    kPrepare = 6,  // On a standby's link: prove that a promotion could succeed.
  };

  Kind kind = Kind::kPreview;
  std::string site;
  Epoch epoch;
  bool lossless = false;  // Refuse a promotion that may lose anything.
};

struct SiteReply {
  std::string error;      // Empty on success.
  std::string note;       // For the operator, in sentences.
  bool changed = false;   // With an error: it is no plain refusal, and the request may yet take effect.
  bool lossless = false;  // Of a promotion.
};

// The sender closes the link, and says why.
struct Goodbye {
  std::string reason;
};

using Message = std::variant<Ask, PeerStatus, Follow, Plan, Chunk, Append, Grant, Ack, TakeOver, Goodbye,
                             Successor, SiteRequest, SiteReply, Demotion>;

std::string encode(const Message& message);
// Empty if the frame is malformed. It may be compressed.
std::optional<Message> decode(std::string_view frame);

// Wraps an encoded frame of at most kMaxCompressedFrameBytes, if that makes it shorter.
std::string compressed(std::string frame);

// The same for an Append, without copying its large entries: they and the frame share their bytes.
std::vector<Buffer> encode_append(const Append& append);
bool is_append(std::string_view frame);
std::optional<Message> decode_append(const Buffer& frame);

}  // namespace baton::message
