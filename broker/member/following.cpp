#include "broker/member/following.h"

#include <fmt/core.h>

#include <utility>

#include "broker/member/reasons.h"
#include "quorum/eligibility.h"

namespace baton {

Following::Following(const MemberContext& context, std::unique_ptr<net::Link> link, Task on_change,
                     std::function<void(const std::string&)> on_warning,
                     std::function<void(Parting)> on_parted)
    : context_(context),
      watch_(context.loop(), context.quorum(),
             [this, on_change](const QuorumView& view) {
               view_ = view;
               on_change();
             }),
      follower_(context.loop(), context.log(), std::move(link), context.link_options(),
                {std::move(on_change), std::move(on_warning), [this] { return can_take_over(); },
                 std::move(on_parted)}) {}

bool Following::can_take_over() const {
  return context_.quorum().connected() && view_ && view_->record &&
         eligible(context_.log().state(), *view_->record);
}

MemberStatus Following::status() const {
  const net::Identity& live = follower_.live_member();
  MemberStatus status{.state = follower_.in_sync() ? MemberState::kInSync : MemberState::kSyncing,
                      .backup_in_sync = follower_.in_sync(),
                      .partner = PartnerStatus{follower_.progress(), live.name, live.member_id}};
  if (follower_.in_sync()) {
    status.reason = fmt::format("In sync with {} at sequence {}.", live.name,
                                number(sequence_of(context_.log().state().marks.held)));
  } else if (status.partner->checkpoint_total_bytes > 0) {
    status.reason = fmt::format("Receiving a checkpoint from {}.", live.name);
  } else {
    status.reason = fmt::format("Catching up with {}.", live.name);
  }
  if (view_ && !view_->record) {
    status.warning = reason::record_lost_while_in_sync();
    status.reason += " " + status.warning;
  }
  return status;
}

}  // namespace baton
