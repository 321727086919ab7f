#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "member/member_context.h"
#include "member/member_status.h"
#include "replication/follower.h"

namespace baton {

// How far a standby was behind when it last heard from the other site.
struct SourceContact {
  std::string site;
  Instant heard_at;
  std::optional<std::uint64_t> lag_entries;
  std::optional<Duration> lag;
};

// The state of a member that follows the live member of another site. It is never waited for, granted a
// version, or eligible.
class Standby {
 public:
  struct Events {
    Task on_change;
    std::function<void(const std::string&)> on_warning;
    std::function<void(LinkEnd)> on_link_ended;  // Must destroy the Standby.
  };

  Standby(const MemberContext& context, std::unique_ptr<net::Link> link, std::string source_site,
          std::optional<message::Staged>& staged, Events events);

  [[nodiscard]] Follower& follower() { return follower_; }
  [[nodiscard]] MemberStatus status() const;
  [[nodiscard]] SourceContact contact() const {
    return {source_site_, follower_.heard_at(), follower_.lag_entries(), follower_.lag()};
  }

 private:
  void prepare();
  void on_rehearsed(const std::string& error);

  const MemberContext& context_;
  std::string source_site_;
  Follower follower_;
  Lifetime lifetime_;
};

}  // namespace baton
