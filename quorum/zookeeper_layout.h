#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "quorum/quorum.h"
#include "quorum/zookeeper_session.h"

namespace baton::zk {

// A group's znodes, and the requests that read and write them:
//
//   CHROOT/baton/GROUP/record               the Record
//   CHROOT/baton/GROUP/record/INCARNATION   checked by every claim
//   CHROOT/baton/GROUP/locks/NAME           ephemeral: the live member's Registration
//   CHROOT/baton/GROUP/members/MEMBER_ID    ephemeral: each running member's Registration
//
// It must outlive the sessions that it is used with. Only writes create folders.
class Layout {
 public:
  // Empty, or why it failed.
  using Done = std::function<void(const std::string& error)>;

  Layout(std::string_view chroot, const std::string& group);

  // Takes one round trip if the lock and the members are those of `guess`, else two. Leaves watches that fire
  // when the view changes.
  void read(Session& session, const std::optional<QuorumView>& guess,
            std::function<void(QuorumRead)> done) const;
  void claim(Session& session, const Claim& claim, std::function<void(ClaimResult)> done) const;
  void rehearse(Session& session, const Record& current, Done done) const;
  void release(Session& session, const std::string& name) const;
  // Replaces the member's entry, if an earlier process or session left one.
  void enter(Session& session, const Registration& registration, Done done) const;
  void leave(Session& session, const MemberId& id, Done done) const;
  // Gives the lasting znodes to the session's secrets, and takes them from any other.
  void protect(Session& session) const;

 private:
  class Reading;

  // Calls `on_denied` if an ACL is in the way, before the reply to any later request.
  void create_folders(Session& session, const Task& on_denied) const;
  [[nodiscard]] std::string error_of(const Reply& reply) const;

  // The folders above the group's, from the top.
  [[nodiscard]] std::vector<std::string> shared_folders() const;
  [[nodiscard]] std::string record() const { return group_ + "/record"; }
  [[nodiscard]] std::string locks() const { return group_ + "/locks"; }
  [[nodiscard]] std::string members() const { return group_ + "/members"; }
  [[nodiscard]] std::string lock(const std::string& name) const { return locks() + "/" + name; }
  [[nodiscard]] std::string member(const std::string& id) const { return members() + "/" + id; }

  std::string group_;
};

}  // namespace baton::zk
