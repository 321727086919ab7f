#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "base/time.h"
#include "journal/version.h"
#include "replication/link_options.h"
#include "replication/messages.h"

namespace baton {

enum class MemberState { kStarting, kWaiting, kSyncing, kInSync, kLive, kStandby, kStopping };

// "starting", "in-sync", ...
constexpr std::string_view name_of(MemberState state) {
  switch (state) {
    case MemberState::kStarting:
      return "starting";
    case MemberState::kWaiting:
      return "waiting";
    case MemberState::kSyncing:
      return "syncing";
    case MemberState::kInSync:
      return "in-sync";
    case MemberState::kLive:
      return "live";
    case MemberState::kStandby:
      return "standby";
    case MemberState::kStopping:
      return "stopping";
  }
  return "";
}

// The other end of a replication link: a live member's first backup, or a follower's live member.
struct PartnerStatus : CatchUpProgress {
  std::string name;
  MemberId member_id;
  std::optional<Duration> clock_offset;  // How far its clock is ahead of this member's, if it sends its time.
};

struct MemberStatus {
  MemberState state = MemberState::kStarting;
  std::string reason;    // Why it is in that state, as a sentence.
  bool serving = false;  // It takes clients now.
  bool backup_in_sync = false;
  std::optional<PartnerStatus> partner;
  std::string warning;  // Something that went wrong and that an operator should know, or empty.
  bool backup_can_take_over = false;
  bool ready = false;  // For a readiness probe.
  // Journals in sync, the live member's included. 0 unless this member is live or one of its backups.
  std::size_t copies = 0;
  message::GroupReport group;  // As the live member sees it.

  void add_warning(const std::string& text) {
    if (!warning.empty() && !text.empty()) warning += " ";
    warning += text;
  }
};

}  // namespace baton
