#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "broker/member/member_context.h"
#include "broker/member/member_status.h"
#include "quorum/record_watch.h"
#include "replication/follower.h"

namespace baton {

// A member while it follows a live one. It watches the record, to tell that member whether it could take
// over.
class Following {
 public:
  Following(const MemberContext& context, std::unique_ptr<net::Link> link, Task on_change,
            std::function<void(const std::string&)> on_warning, std::function<void(Parting)> on_parted);

  void on_quorum_change() { watch_.refresh(); }
  [[nodiscard]] Follower& follower() { return follower_; }
  [[nodiscard]] MemberStatus status() const;

 private:
  [[nodiscard]] bool can_take_over() const;

  const MemberContext& context_;
  std::optional<QuorumView> view_;
  RecordWatch watch_;
  Follower follower_;
};

}  // namespace baton
