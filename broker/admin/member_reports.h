#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "broker/admin/command_links.h"
#include "broker/admin/problem.h"
#include "quorum/record.h"
#include "replication/messages.h"

namespace baton::admin {

// What a member tells the others of itself, so that each of them can show the whole group.
struct MemberReport {
  std::string state;
  std::string role;
  bool serving = false;
  std::uint64_t sequence = 0;
  std::uint64_t last_index = 0;
  std::string last_write_at;
  std::string verdict;  // As in age_report().
  Problems problems;    // Only those that it has found itself.

  [[nodiscard]] std::string encode() const;
  static std::optional<MemberReport> decode(std::string_view text);
};

struct KnownMember {
  std::string name;
  MemberId member_id;
  std::optional<Address> admin;
  bool self = false;
  bool answering = false;
  bool awaited = false;  // Sends wait for it, as a backup in sync.
  std::optional<WallTime> heard_at;
  std::optional<MemberReport> report;  // Its last. A member of the first release gives none.
};

// Asks the other members for their reports, and keeps the last one of a member that has gone missing. Nothing
// depends on them but what operators are shown. A state machine without I/O.
class MemberReports {
 public:
  static constexpr Duration kSilence = 2500ms;

  MemberReports(Scheduler& loop, net::Dialer& dialer, const GroupView& group_view, const std::string& group)
      : loop_(loop), group_view_(group_view), links_(loop, dialer, group_view, group, kSilence) {}

  // To be called once a second. `group` is the live member's view, if this member has it.
  void ask(const message::GroupReport* group);

  [[nodiscard]] std::vector<KnownMember> others() const;

 private:
  struct Entry {
    KnownMember member;
    std::optional<Instant> answered_at;  // Empty after a failure.
    bool asking = false;
    bool was_away = false;
    std::optional<Instant> in_sync_since;  // By the live member's view.
  };

  void follow_group(const message::GroupReport* group, const std::vector<Registration>& registry);
  void on_outcome(const MemberId& member_id, const CallOutcome& outcome);

  Scheduler& loop_;
  const GroupView& group_view_;
  std::map<MemberId, Entry> entries_;
  CommandLinks links_;
};

// The problems of all that answer, as one list. Members in the same order give the same list.
Problems problems_of_group(const std::vector<KnownMember>& members);
// `record` is ZooKeeper's, by which the journal of a missing member is judged.
Json reports_json(const std::vector<KnownMember>& members, const std::optional<Record>& record);

}  // namespace baton::admin
