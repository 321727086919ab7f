#include "member/standbys.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/log.h"

namespace baton {

Standbys::Standbys(const MemberContext& context, LiveLog& live_log, Task on_progress)
    : context_(context), live_log_(live_log), on_progress_(std::move(on_progress)) {
  live_log_.watch_entries([this](LogIndex index, const EntryPtr& entry) { on_committed(index, entry); });
}

Standbys::~Standbys() { live_log_.watch_entries(nullptr); }

void Standbys::add(std::unique_ptr<net::Link> link, const message::Follow& follow) {
  const net::Identity standby = link->peer();
  // A standby whose directory was rebuilt has a new ID under its old name.
  std::erase_if(seats_, [&, full = seats_.size() >= kMaxStandbys](const auto& other) {
    const auto& [member_id, seat] = other;
    const bool namesake = seat.last.name == standby.name && seat.last.site == follow.site;
    return member_id != standby.member_id && !seat.link && (namesake || full);
  });
  if (seats_.size() >= kMaxStandbys && !seats_.contains(standby.member_id)) {
    link->send(message::encode(message::Goodbye{fmt::format("it has {} standbys already", kMaxStandbys)}));
    return link->finish();
  }

  Seat& seat = seats_[standby.member_id];
  if (seat.link) close(seat);
  seat.transfer_timer.reset();
  log::info("{} of site {} follows as a standby.", standby.name, follow.site);
  const StandbyLink::Events events{
      on_progress_,
      [this, standby](const message::SiteReply& reply) { finish_preparing(standby.member_id, reply.error); },
      [this, standby](const std::string& cause) { on_lost(standby.member_id, cause); }};
  seat.link =
      std::make_unique<StandbyLink>(context_.loop(), context_.log(), live_log_, std::move(link), follow,
                                    context_.link_options(), events, std::move(seat.transfer));
}

void Standbys::forget(const std::string& name) {
  std::erase_if(seats_, [&](const auto& each) {
    return !each.second.link && (each.second.last.name == name || each.first.text() == name);
  });
}

void Standbys::on_committed(LogIndex index, const EntryPtr& entry) {
  for (auto& [member_id, seat] : seats_) {
    if (seat.link) {
      seat.link->on_committed(index, entry);
    } else if (index == seat.whole + 1) {
      seat.lacks_from = entry->time;
    }
  }
}

void Standbys::close(Seat& seat) {
  seat.last = seat.link->report();
  seat.last.connected = false;
  seat.whole = seat.link->whole();
  seat.lacks_from =
      seat.last.lag ? std::optional(context_.loop().wall_time() - *seat.last.lag) : std::nullopt;
  seat.transfer = seat.link->stream().take_transfer();
  seat.transfer_timer = context_.loop().after(kResumeLimit, [&seat] { seat.transfer.reset(); });
  seat.link.reset();
}

void Standbys::on_lost(const MemberId& member_id, const std::string& cause) {
  Seat& seat = seats_.at(member_id);
  close(seat);
  log::warning("Lost the link to the standby {} of site {}: {}.", seat.last.name, seat.last.site, cause);
  finish_preparing(seat.last.member_id, "its link ended: " + cause);
  const Task on_progress = on_progress_;
  on_progress();
}

const StandbyLink* Standbys::find(const MemberId& member_id) const {
  const auto seat = seats_.find(member_id);
  return seat == seats_.end() ? nullptr : seat->second.link.get();
}

message::FollowerReport Standbys::report_of(const Seat& seat) const {
  if (seat.link) return seat.link->report();
  message::FollowerReport report = seat.last;
  report.lag_entries = live_log_.progress().committed - seat.whole;
  if (report.lag_entries > 0 && seat.lacks_from)
    report.lag = std::max(context_.loop().wall_time() - *seat.lacks_from, Duration{});
  return report;
}

std::vector<message::FollowerReport> Standbys::reports() const {
  std::vector<message::FollowerReport> all;
  all.reserve(seats_.size());
  for (const auto& [member_id, seat] : seats_) all.push_back(report_of(seat));
  std::ranges::stable_sort(all, {}, [](const message::FollowerReport& report) {
    return std::pair(report.lag_entries, !report.connected);
  });
  return all;
}

void Standbys::prepare(const std::string& site,
                       std::function<void(const message::FollowerReport&, const std::string&)> done) {
  auto candidates = reports();
  std::erase_if(candidates, [&](const auto& report) {
    return !report.connected || (!site.empty() && report.site != site);
  });
  if (candidates.empty()) {
    throw Error(
        "the standby site is away: none of its members follows the live one. `baton site status` there says "
        "why. If that "
        "site was deposed, run `baton site follow` there");
  }
  const auto close_enough = [](const message::FollowerReport& report) {
    return report.lag && *report.lag <= kMaxSwitchoverLag;
  };
  chosen_ = *std::ranges::min_element(candidates, {}, [&](const message::FollowerReport& report) {
    return std::pair(!close_enough(report), !find(report.member_id)->follower_is_primary());
  });
  if (!close_enough(chosen_)) {
    throw Error("site {} is behind by {} entries{}. Try again once `baton site status` shows a lag below {}",
                chosen_.site, chosen_.lag_entries, chosen_.lag ? " and " + format_duration(*chosen_.lag) : "",
                format_duration(kMaxSwitchoverLag));
  }
  on_prepared_ = std::move(done);
  prepare_deadline_ = context_.loop().after(
      2 * context_.ha.failure_timeout, [this] { finish_preparing(chosen_.member_id, "it did not answer"); });
  seats_.at(chosen_.member_id)
      .link->stream()
      .send(message::SiteRequest{message::SiteRequest::Kind::kPrepare});
}

void Standbys::finish_preparing(const MemberId& member_id, const std::string& error) {
  if (!on_prepared_ || member_id != chosen_.member_id) return;
  prepare_deadline_.reset();
  std::exchange(on_prepared_, nullptr)(chosen_, error);
}

void Standbys::flush() {
  for (auto& [member_id, seat] : seats_)
    if (seat.link) seat.link->pump();
}

void Standbys::finish() {
  for (auto& [member_id, seat] : seats_)
    if (seat.link) seat.link->stream().finish();
}

void Standbys::announce(const Demotion& demotion, const MemberId& successor) {
  if (find(successor) != nullptr) seats_.at(successor).link->stream().send(demotion);
}

}  // namespace baton
