#include "member/site_status.h"

#include <fmt/core.h>

#include <algorithm>

namespace baton {
namespace {

void add_source_view(SiteStatus& site, const MemberStatus& member, FeatureLevel level) {
  site.standbys = member.group.standbys;
  if (site.standbys.empty()) {
    site.reason =
        level < FeatureLevel::k2
            ? "This site serves, but takes no standby until `baton upgrade finish` has raised its feature "
              "level."
            : "This site serves, and no standby follows it. `baton site status` at the other site says why.";
    return;
  }
  const message::FollowerReport& best = site.standbys.front();
  site.other_site = best.site;
  site.connected = std::ranges::any_of(site.standbys, &message::FollowerReport::connected);
  site.lag_entries = best.lag_entries;
  site.lag = best.lag;
  site.reason =
      site.connected
          ? fmt::format("This site serves, and site {} follows it.", best.site)
          : fmt::format("This site serves, and site {} is away. `baton site status` there says why.",
                        best.site);
}

}  // namespace

SiteStatus site_status_of(const MemberContext& context, const MemberStatus& member,
                          const std::optional<Record>& record, const std::optional<SourceContact>& contact) {
  const JournalState& state = context.log().state();
  SiteStatus site{.name = context.ha.site.name,
                  .role = record && (record->site.empty() || record->site == context.ha.site.name)
                              ? std::optional(record->role)
                              : std::nullopt,
                  .serving = member.serving || (member.copies > 0 && member.state != MemberState::kLive),
                  .epoch = state.epoch(),
                  .reason = member.reason};
  if (site.serving) {
    site.role = SiteRole::kServing;
    add_source_view(site, member, state.feature_level());
    if (!site.connected && !member.warning.empty()) site.reason += " " + member.warning;
    return site;
  }
  if (site.role == SiteRole::kDeposed) site.other_site = record->met_epoch.site;
  if (site.role != SiteRole::kStandby) return site;

  site.connected = member.state == MemberState::kStandby && member.partner;
  if (contact) {
    site.other_site = contact->site;
    site.lag_entries = contact->lag_entries;
    site.lag = contact->lag;
    if (site.lag && !site.connected) *site.lag += elapsed(contact->heard_at, context.loop().now());
  } else if (state.last_write) {
    site.lag = std::max(context.loop().wall_time() - *state.last_write, Duration{});
  }
  return site;
}

std::string describe_lag(const MemberContext& context, const std::optional<SourceContact>& contact) {
  if (!contact || !contact->lag_entries) {
    return fmt::format(
        "It has not followed the other site since it started or served, and its last entry was written at "
        "{}.",
        format_time(context.log().state().last_write.value_or(WallTime{})));
  }
  return fmt::format("When it last heard from site {}, {} ago, it was {} entries{} behind.", contact->site,
                     format_duration(elapsed(contact->heard_at, context.loop().now())), *contact->lag_entries,
                     contact->lag ? " and " + format_duration(*contact->lag) : "");
}

}  // namespace baton
