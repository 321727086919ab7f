#include "member/backups.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/assert.h"

namespace baton {
namespace {

bool is_fuller(const DiskRoom& one, const DiskRoom& other) {
  const auto for_producers = [](const DiskRoom& room) {
    return room.spare_bytes - static_cast<std::int64_t>(room.min_free_bytes);
  };
  return for_producers(one) < for_producers(other);
}

bool runs_first_release(const BackupLink& link) { return link.follower().highest_level < FeatureLevel::k2; }

}  // namespace

Backups::Backups(const MemberContext& context, LiveLog& live_log, Events events)
    : context_(context), live_log_(live_log), events_(std::move(events)) {}

void Backups::add(std::unique_ptr<net::Link> link, const message::Follow& follow) {
  const MemberId member_id = link->peer().member_id;
  BATON_ASSERT(size() < kMaxBackups && find(member_id) == nullptr);
  const auto place = places_.emplace(places_.end(), Pace(context_.loop().now()), is_on_probation(member_id));
  place->link.emplace(
      context_.loop(), context_.log(), live_log_, std::move(link), follow, context_.link_options(),
      BackupLink::Events{[this, place] { return may_grant(*place); }, [this] { update_ceiling(); },
                         [this] { on_change(); }, events_.on_heartbeat,
                         [this, place](const std::string& cause) { lose(place, cause); }});
  place->link->set_has_lock(has_lock_);
}

void Backups::pump(FeatureLevel level) {
  for (Place& place : places_) {
    const net::Identity& follower = place.link->follower();
    BATON_ASSERT(follower.highest_level >= level, "{} cannot read level {}", follower.name, number(level));
    place.link->pump();
  }
}

void Backups::set_has_lock(bool has_lock) {
  has_lock_ = has_lock;
  for (Place& place : places_) place.link->set_has_lock(has_lock);
}

void Backups::send_heartbeats() {
  for (Place& place : places_) place.link->send_heartbeat();
}

std::size_t Backups::in_sync() const {
  return std::ranges::count_if(places_, [](const Place& place) { return place.link->in_sync(); });
}

std::vector<MemberId> Backups::granted() const {
  std::vector<MemberId> members;
  for (const Place& place : places_)
    if (place.link->granted()) members.push_back(place.link->follower().member_id);
  return members;
}

std::vector<std::string> Backups::on_probation() const {
  std::vector<std::string> names;
  if (needs_another()) return names;
  for (const Place& place : places_)
    if (place.on_probation && !place.link->granted()) names.push_back(place.link->follower().name);
  return names;
}

std::size_t Backups::fallen_silent() const {
  const Instant now = context_.loop().now();
  return std::ranges::count_if(setbacks_, [&](const Setback& setback) {
    return !setback.slow && now - setback.time <= context_.ha.failure_timeout &&
           find(setback.member_id) == nullptr;
  });
}

const BackupLink* Backups::find(const MemberId& member_id) const {
  for (const Place& place : places_)
    if (place.link->follower().member_id == member_id) return &*place.link;
  return nullptr;
}

std::vector<const BackupLink*> Backups::by_preference() const {
  std::vector<const BackupLink*> links;
  links.reserve(size());
  for (const Place& place : places_) links.push_back(&*place.link);
  std::ranges::stable_sort(links, {}, [](const BackupLink* link) {
    return std::tuple(!link->can_take_over(), !link->in_sync(), !link->follower_is_primary(),
                      std::string_view(link->follower().name));
  });
  return links;
}

bool Backups::needs_another() const {
  const std::size_t waited_for =
      std::ranges::count_if(places_, [](const Place& place) { return place.link->granted(); });
  return waited_for == 0 || 1 + waited_for < context_.ha.min_copies;
}

// A grant makes every commit wait for that backup, and its loss cost an advance. So one that is not needed
// gets it only when neither would hurt.
bool Backups::may_grant(const Place& place) const {
  if (live_log_.progress().paused) return false;
  if (needs_another()) return true;
  const Instant now = context_.loop().now();
  return events_.has_record() && place.pace.close(now) && (!place.on_probation || place.pace.keeps_up(now));
}

bool Backups::is_on_probation(const MemberId& member_id) const {
  std::size_t silences = 0;
  for (const Setback& setback : setbacks_) {
    if (setback.member_id != member_id || context_.loop().now() - setback.time > kSetbackMemory) continue;
    if (setback.slow || ++silences == 2) return true;
  }
  return false;
}

void Backups::note_setback(const Place& place, bool slow) {
  if (setbacks_.size() >= kMaxSetbacks) setbacks_.erase(setbacks_.begin());
  setbacks_.push_back({place.link->follower().member_id, context_.loop().now(), slow});
}

// Commits are slowed only for a backup that is needed, and only if none of those that catch up is gaining.
std::optional<LogIndex> Backups::throttled_ceiling() {
  const bool needed = needs_another();
  std::optional<LogIndex> highest;
  for (Place& place : places_) {
    if (place.link->granted()) continue;
    if (!needed) place.link->reset_throttle();
    const auto ceiling = place.link->throttled_ceiling();
    if (needed && !ceiling) return std::nullopt;
    highest = std::max(highest, ceiling);
  }
  return highest;
}

void Backups::update_ceiling() {
  if (size() > 1) update_paces();
  std::optional<LogIndex> ceiling = throttled_ceiling();
  std::optional<DiskRoom> room;
  for (const Place& place : places_) {
    const BackupLink& link = *place.link;
    if (!link.granted()) continue;
    ceiling = std::min(ceiling.value_or(link.acknowledged()), link.acknowledged());
    if (link.room() && (!room || is_fuller(*link.room(), *room))) room = link.room();
  }
  if (!ceiling) return live_log_.go_alone();
  live_log_.set_backup_room(room);
  live_log_.set_ceiling(*ceiling, in_sync());
}

void Backups::update_paces() {
  const Instant now = context_.loop().now();
  for (Place& place : places_) {
    LogIndex others = context_.log().synced();
    for (const Place& other : places_)
      if (&other != &place && other.link->in_sync()) others = std::min(others, other.link->acknowledged());
    place.pace.update(now, others, place.link->acknowledged(), live_log_.progress().uncommitted_bytes);
  }
}

void Backups::drop_slow() {
  const auto slow = std::ranges::find_if(
      places_, [](const Place& place) { return place.link->in_sync() && place.pace.slow(); });
  if (slow == places_.end()) return;
  const std::size_t left = std::ranges::count_if(places_, [&slow](const Place& place) {
    return &place != &*slow && place.link->in_sync() && !runs_first_release(*place.link);
  });
  if (left == 0 || 1 + left < context_.ha.min_copies) return;
  note_setback(*slow, true);
  slow->link->send_last(message::Goodbye{"this member is much slower than the other backups"});
  lose(slow, "it is much slower than the other backups, and counts as a copy again once it keeps up");
}

void Backups::on_change() {
  // Being late while it caught up, or beside other copies than these, says nothing now.
  for (Place& place : places_)
    if (place.link->in_sync()) place.pace = Pace(context_.loop().now());
  send_heartbeats();  // Each learns its turn in a failover at once.
  events_.on_change();
}

void Backups::lose(Places::iterator place, const std::string& cause) {
  const Lost lost{place->link->follower(), cause, place->link->granted(),
                  !place->link->fitness().hindrance.empty()};
  // The backup may hold this version, so nothing more is committed under it.
  if (lost.granted) live_log_.pause();
  if (lost.granted && place->link->fell_silent()) note_setback(*place, false);
  places_.erase(place);
  update_ceiling();
  const auto on_lost = events_.on_lost;
  on_lost(lost);
}

void Backups::close_first_release() {
  BATON_ASSERT(live_log_.progress().paused);
  std::erase_if(places_, [](const Place& place) { return runs_first_release(*place.link); });
  update_ceiling();
}

void Backups::grant_again() {
  for (Place& place : places_) {
    place.link->grant_again();
    place.link->send_heartbeat();
  }
}

void Backups::hand_over_to(const MemberId& successor, Cause cause) {
  const message::Successor named{find(successor)->follower().name};
  for (Place& place : places_) {
    if (place.link->follower().member_id == successor) {
      place.link->tell_to_take_over(cause);
    } else if (!runs_first_release(*place.link)) {
      place.link->send_last(named);
    }
  }
}

}  // namespace baton
