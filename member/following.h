#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "member/advance_check.h"
#include "member/debouncer.h"
#include "member/member_context.h"
#include "member/member_status.h"
#include "replication/follower.h"

namespace baton {

// The state of a member that follows the live member. Once it holds the current version, it keeps checking
// that it could take over, and reports the result to the live member.
class Following {
 public:
  struct Events {
    Task on_change;
    std::function<void(const std::string&)> on_warning;
    std::function<void(LinkEnd)> on_link_ended;  // Must destroy the Following.
  };

  // `start_failure` is why this member could not serve when it last had the role, or empty.
  Following(const MemberContext& context, std::unique_ptr<net::Link> link, std::string start_failure,
            std::optional<message::Staged>& staged, Events events);

  void on_quorum_change();
  void forget_start_failure();
  [[nodiscard]] Follower& follower() { return follower_; }
  [[nodiscard]] MemberStatus status() const;
  // How many backups are preferred to this one as the next live member.
  [[nodiscard]] std::size_t rank() const;
  // Empty unless that is another backup, and it can take over.
  [[nodiscard]] std::optional<MemberId> first_in_line() const;
  [[nodiscard]] bool live_member_serves() const;

 private:
  void review();
  [[nodiscard]] message::Fitness assess() const;

  const MemberContext& context_;
  std::string start_failure_;
  Task on_change_;
  Follower follower_;
  std::optional<AdvanceCheck> check_;
  // The live member says that it holds the lock, but this member finds no lock in its own ZooKeeper.
  Debouncer lock_unseen_;
  // This member cannot take over although ZooKeeper works for the live member, so the fault is on this side.
  Debouncer hindered_alone_;
  bool was_fit_ = false;  // It has been able to take over at some time on this link.
};

}  // namespace baton
