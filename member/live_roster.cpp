#include "member/live_roster.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "replication/probe.h"

namespace baton {

LiveRoster::LiveRoster(const MemberContext& context, Store& store, Events events)
    : context_(context), store_(store), events_(std::move(events)) {
  History before_us = context_.log().state().history;
  before_us.pop_back();
  store_.tables().get(Table::kState, {std::string(Roster::kKey)},
                      lifetime_.guard([this, before_us = std::move(before_us)](const Tables::Values& rows) {
                        on_read(before_us, rows.front());
                      }));
}

void LiveRoster::on_read(const History& before_us, const std::optional<std::string>& row) {
  if (auto stored = row ? Roster::decode(*row) : std::nullopt) {
    roster_ = std::move(*stored);
  } else if (row) {
    log::warning("The journal's roster of members is damaged, so it is made anew.");
  }
  const FeatureLevel level = context_.log().state().feature_level();
  // At level 1 a fresh row tells the next live member that this one kept the roster current.
  if (level != FeatureLevel::k1) written_ = roster_.entries();
  roster_.account_for(before_us, level, context_.ha.peers);
  loaded_ = true;

  record({.name = context_.claimant.self.name, .member_id = context_.claimant.self.member_id});
  for (const auto& [id, peer] : std::exchange(heard_early_, {})) record(peer);
  probe_unanswered();
  write_if_changed();
  events_.on_change();
}

void LiveRoster::heard_from(const net::Identity& peer) {
  // A copy of this member's directory has its ID, and is never let in.
  if (peer.member_id == context_.claimant.self.member_id) return;
  if (loaded_) {
    record(peer);
    write_if_changed();
  } else if (heard_early_.size() < Roster::kMaxEntries) {
    heard_early_[peer.member_id.text()] = peer;
  }
}

void LiveRoster::record(const net::Identity& peer) {
  // A member whose directory was rebuilt has a new ID under its old name, and replaces its namesakes. Each ID
  // does that only once, or two running members with one name would displace each other for ever.
  const bool is_new = std::ranges::none_of(
      entries(), [&peer](const RosterEntry& entry) { return entry.member_id == peer.member_id; });
  if (is_new && heard_ids_.size() < Roster::kMaxEntries && heard_ids_.insert(peer.member_id.text()).second) {
    roster_.remove_if([&](const RosterEntry& entry) {
      return entry.name == peer.name && entry.member_id != peer.member_id && !in_service(entry);
    });
  }
  roster_.record(peer.name, peer.member_id, peer.highest_level);
}

bool LiveRoster::in_service(const RosterEntry& entry) const {
  return entry.member_id &&
         (entry.member_id == context_.claimant.self.member_id || events_.is_follower(*entry.member_id));
}

void LiveRoster::forget(const std::string& name) {
  const auto named = [&name](const RosterEntry& entry) { return entry.is_named(name); };
  if (roster_.remove_if([&](const RosterEntry& entry) { return named(entry) && !in_service(entry); }) > 0)
    return write_if_changed();

  const auto found = std::ranges::find_if(entries(), named);
  if (found == entries().end()) throw Error("the roster has no member '{}'", printable(name));
  throw Error("{} is {}. Only a member that has been stopped for good can be forgotten", found->name,
              found->member_id == context_.claimant.self.member_id ? "live" : "following the live member");
}

void LiveRoster::probe_unanswered() {
  bool any = false;
  for (const Address& peer : context_.ha.peers) {
    const std::string address = peer.text();
    const auto stands_for_peer = [&address](const RosterEntry& entry) {
      return !entry.member_id && entry.address == address;
    };
    if (std::ranges::none_of(entries(), stands_for_peer)) continue;
    any = true;
    if (probes_.contains(address)) continue;
    const auto on_answer = [this, address](const ProbeAnswer& answer, std::unique_ptr<net::Link> link) {
      if (answer.status) {
        if (link->peer().member_id != context_.claimant.self.member_id) record(link->peer());
        roster_.resolve(address, link->peer().member_id);
        write_if_changed();
      }
      probes_.erase(address);
    };
    probes_[address] = probe(context_.loop(), context_.dialer, peer, {context_.ha.group},
                             context_.ha.failure_timeout, on_answer);
  }
  if (any) probe_timer_ = context_.loop().after(kProbeInterval, [this] { probe_unanswered(); });
}

std::vector<message::FollowerReport> LiveRoster::away() const {
  std::vector<message::FollowerReport> members;
  for (const RosterEntry& entry : entries()) {
    if (entry.copy_at == context_.ha.site.name && entry.member_id && !in_service(entry))
      members.push_back({.name = entry.name, .member_id = *entry.member_id, .connected = false});
  }
  return members;
}

void LiveRoster::write_if_changed() {
  if (!loaded_) return;
  for (const RosterEntry& entry : entries()) {
    if (entry.member_id &&
        (entry.member_id == context_.claimant.self.member_id || events_.is_backup(*entry.member_id)))
      roster_.note_copy(*entry.member_id, context_.ha.site.name);
  }
  if (!writing_ || written_ == entries()) return;
  written_ = entries();
  Changes changes;
  changes.put(Roster::kKey, roster_.encode(store_.progress().appended));
  store_.append(std::move(changes));
  events_.on_change();
}

}  // namespace baton
