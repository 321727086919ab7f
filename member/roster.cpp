#include "member/roster.h"

#include <algorithm>
#include <utility>

#include "member/roster.pb.h"

namespace baton {

std::optional<Roster> Roster::decode(std::string_view row) {
  stored::Roster in;
  if (!in.ParseFromArray(row.data(), static_cast<int>(row.size()))) return std::nullopt;
  Roster roster;
  roster.written_at_ = LogIndex{in.written_at()};
  for (const stored::RosterMember& member : in.members()) {
    const auto member_id = MemberId::parse(member.member_id());
    if (!member_id && !member.member_id().empty()) return std::nullopt;
    roster.add({member.name(), member_id, feature_level_from(member.highest_level()), member.address(),
                member.has_copy_at() ? std::optional(member.copy_at()) : std::nullopt});
  }
  return roster;
}

std::string Roster::encode(LogIndex last) const {
  stored::Roster out;
  out.set_written_at(number(last));
  for (const RosterEntry& entry : entries_) {
    stored::RosterMember& member = *out.add_members();
    member.set_name(entry.name);
    if (entry.member_id) member.set_member_id(entry.member_id->text());
    member.set_highest_level(number(entry.highest_level));
    member.set_address(entry.address);
    if (entry.copy_at) member.set_copy_at(*entry.copy_at);
  }
  return out.SerializeAsString();
}

void Roster::account_for(const History& history, FeatureLevel level, const std::vector<Address>& peers) {
  // A full history may have lost some of the activations in question.
  bool outdated =
      !written_at_ || (history.size() + 1 >= kMaxHistory && history.front().first_index > *written_at_);
  for (const Activation& activation : history) {
    if (written_at_ && activation.first_index <= *written_at_) continue;
    // The process that raises the sequence after losing its backup is the one that was live before.
    if (activation.cause == Cause::kBackupLost && written_at_) continue;
    outdated = true;
    if (activation.cause == Cause::kStandalone) {
      entries_.clear();  // The journal has left the group that these were members of.
    } else if (level == FeatureLevel::k1) {
      // A member whose directory was rebuilt has a new ID under its old name.
      remove_if([&activation](const RosterEntry& entry) {
        return entry.name == activation.member_name && entry.member_id != activation.member_id;
      });
      record(activation.member_name, activation.member_id, FeatureLevel::k1);
    }
  }
  if (!outdated || level != FeatureLevel::k1) return;

  for (RosterEntry& entry : entries_) entry.highest_level = FeatureLevel::k1;
  for (const Address& peer : peers) {
    const std::string address = peer.text();
    if (std::ranges::count(entries_, address, &RosterEntry::address) == 0)
      add({.name = address, .address = address});
  }
}

void Roster::record(const std::string& name, const MemberId& member_id, FeatureLevel highest_level) {
  const auto known = std::ranges::find(entries_, member_id, &RosterEntry::member_id);
  if (known == entries_.end()) return add({name, member_id, highest_level});
  known->name = name;
  known->highest_level = highest_level;
}

void Roster::note_copy(const MemberId& member_id, const std::string& site) {
  const auto known = std::ranges::find(entries_, member_id, &RosterEntry::member_id);
  if (known != entries_.end()) known->copy_at = site;
}

void Roster::resolve(const std::string& address, const MemberId& member_id) {
  remove_if([&address](const RosterEntry& entry) { return !entry.member_id && entry.address == address; });
  const auto known = std::ranges::find(entries_, member_id, &RosterEntry::member_id);
  if (known != entries_.end()) known->address = address;
}

std::size_t Roster::remove_if(const Predicate& predicate) { return std::erase_if(entries_, predicate); }

void Roster::add(RosterEntry entry) {
  if (entries_.size() >= kMaxEntries) entries_.erase(entries_.begin());
  entries_.push_back(std::move(entry));
}

}  // namespace baton
