#include "member/standby.h"

#include <fmt/core.h>

#include <utility>

namespace baton {

Standby::Standby(const MemberContext& context, std::unique_ptr<net::Link> link, std::string source_site,
                 std::optional<message::Staged>& staged, Events events)
    : context_(context),
      source_site_(std::move(source_site)),
      follower_(context.loop(), context.log(), std::move(link), context.link_options(), staged,
                {.on_change = std::move(events.on_change),
                 .on_warning = std::move(events.on_warning),
                 .on_link_ended = std::move(events.on_link_ended),
                 .on_prepare = [this] { prepare(); }}) {}

// The source stops its clients only for a site that can write its record and read the queues.
void Standby::prepare() {
  context_.quorum().read(lifetime_.guard([this](const QuorumRead& read) {
    if (!read.view) return follower_.reply({read.error});
    const auto& record = read.view->record;
    if (!record || record->role != SiteRole::kStandby)
      return follower_.reply({"its record does not say that it is a standby"});
    if (record->activation.epoch >= context_.log().state().epoch())
      return follower_.reply(
          {"its record still has an epoch of the journal that it gave up. Run `baton site follow` there"});
    context_.quorum().rehearse(*record,
                               lifetime_.guard([this](const std::string& error) { on_rehearsed(error); }));
  }));
}

void Standby::on_rehearsed(const std::string& error) {
  if (!error.empty()) return follower_.reply({error});
  context_.service.check(context_.log().tables(),
                         lifetime_.guard([this](const std::string& failure) { follower_.reply({failure}); }));
}

MemberStatus Standby::status() const {
  const net::Identity& live = follower_.live_member();
  const CatchUpProgress progress = follower_.progress();
  const bool seeding = progress.checkpoint_total_bytes > 0;
  return {
      .state = MemberState::kStandby,
      .reason = fmt::format("{} {} of site {}.", seeding ? "Receiving a checkpoint from" : "Standing by for",
                            live.name, source_site_),
      .partner = PartnerStatus{progress, live.name, live.member_id, follower_.clock_offset()},
      .ready = !seeding && follower_.lag_entries() && context_.log().state().whole_point()};
}

}  // namespace baton
