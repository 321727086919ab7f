#include "broker/admin/group_json.h"

#include <nlohmann/json.hpp>

#include "base/release.h"
#include "broker/admin/site_json.h"

namespace baton::admin {
namespace {

Json address_json(const std::optional<Address>& address) { return address ? Json(address->text()) : Json(); }

template <typename Ports>
Json addresses_json(const Ports& ports) {
  return {{"amqp", address_json(ports.amqp)},
          {"core", address_json(ports.core)},
          {"admin", address_json(ports.admin)},
          {"member", address_json(ports.member)},
          {"gateway", address_json(ports.gateway)}};
}

// IDs are unknown until the journal is open.
template <typename Kind>
std::string known_id(const Id<Kind>& id) {
  return id == Id<Kind>{} ? "" : id.text();
}

Json partner_json(const std::optional<PartnerStatus>& partner) {
  if (!partner) return nullptr;
  return {{"name", partner->name},
          {"member_id", partner->member_id.text()},
          {"checkpoint", checkpoint_json(partner->checkpoint_done_bytes, partner->checkpoint_total_bytes)}};
}

std::string_view state_of(const message::FollowerReport& backup) {
  return name_of(backup.in_sync ? MemberState::kInSync : MemberState::kSyncing);
}

// As far as this member knows. Of the others it hears only while it is live or follows.
Json state_of(const MemberId& other, const MemberId& self, const MemberStatus& status) {
  if (other == self) return name_of(status.state);
  for (const message::FollowerReport& backup : status.group.backups)
    if (backup.member_id == other) return state_of(backup);
  const bool is_live = status.copies > 0 && status.partner && status.partner->member_id == other;
  return is_live ? Json(name_of(MemberState::kLive)) : Json();
}

Json backups_json(const MemberStatus& status) {
  Json backups = Json::array();
  for (const message::FollowerReport& backup : status.group.backups) {
    backups.push_back(
        {{"name", backup.name},
         {"member_id", backup.member_id.text()},
         {"state", state_of(backup)},
         {"can_take_over", backup.can_take_over},
         {"checkpoint", checkpoint_json(backup.checkpoint_done_bytes, backup.checkpoint_total_bytes)}});
  }
  return backups;
}

Json away_json(const MemberStatus& status) {
  Json members = Json::array();
  for (const message::FollowerReport& member : status.group.away)
    members.push_back({{"name", member.name}, {"member_id", member.member_id.text()}});
  return members;
}

Json zookeeper_json(const Member& member, const config::HaSettings& ha) {
  const auto& view = member.quorum_view();
  return {{"servers", ha.zookeeper},
          {"connected", member.quorum() != nullptr && member.quorum()->connected()},
          {"record", view && view->record ? activation_json(view->record->activation) : Json()},
          {"lock", view && view->holder ? registration_json(*view->holder) : Json()}};
}

std::string disk_warning(const MemberStatus& status, const DiskSpace& disk) {
  const bool counts = status.state == MemberState::kLive || status.state == MemberState::kInSync;
  if (counts && disk.room && is_full(*disk.room)) return full_disk_warning(*disk.room, disk.saved_bytes);
  const auto backup = status.partner ? status.partner->backup_room : std::nullopt;
  return backup && is_full(*backup) ? full_backup_disk_warning(*backup) : "";
}

}  // namespace

Json checkpoint_json(std::uint64_t done_bytes, std::uint64_t total_bytes) {
  return total_bytes > 0 ? Json{{"done_bytes", done_bytes}, {"total_bytes", total_bytes}} : Json();
}

Json registration_json(const Registration& member) {
  Json json{{"name", member.name}, {"member_id", member.member_id.text()}};
  json.update(addresses_json(member.endpoints));
  return json;
}

Json activation_json(const Activation& activation) {
  return {{"sequence", number(activation.version.sequence)},
          {"member", activation.member_name},
          {"member_id", activation.member_id.text()},
          {"activated_at", format_time(activation.time)},
          {"cause", name_of(activation.cause)},
          {"epoch", activation.epoch.number},
          {"epoch_site", text_or_null(activation.epoch.site)}};
}

Json upgrade_json(const UpgradeStatus& status) {
  if (status.finished()) return nullptr;
  const bool known = !status.roster.empty();
  return {{"feature_level", number(kHighestFeatureLevel)},
          {"due", known ? Json(status.due()) : Json()},
          {"blocked_by", known ? Json(status.blocked_by()) : Json()},
          {"advice", status.advice()}};
}

Json status_event_json(const Member& member, const config::Settings& settings) {
  const MemberStatus status = member.status();
  const JournalState& journal = member.journal_state();
  const auto& ha = settings.ha;
  const auto upgrade = member.upgrade_status();
  Json members = Json::array();
  if (const auto& view = member.quorum_view())
    for (const Registration& other : view->members)
      members.emplace_back(registration_json(other))["state"] =
          state_of(other.member_id, journal.marks.member_id, status);

  return {{"name", settings.name},
          {"member_id", known_id(journal.marks.member_id)},
          {"state", name_of(status.state)},
          {"reason", status.reason},
          {"sequence", number(sequence_of(journal.marks.held))},
          {"backup_in_sync", status.backup_in_sync},
          {"backup_can_take_over", status.backup_can_take_over},
          {"copies", status.copies},
          {"min_copies", ha ? ha->min_copies : 1},
          {"serving", status.serving},
          {"ready", status.ready},
          {"warning", status.warning.empty() ? Json() : Json(status.warning)},
          {"group", ha ? Json(ha->group) : Json()},
          {"role", config::role_name(settings)},
          {"journal_id", known_id(journal.journal_id)},
          {"release", kRelease},
          {"feature_level", upgrade ? Json(number(upgrade->level)) : Json()},
          {"upgrade", upgrade ? upgrade_json(*upgrade) : Json()},
          {"addresses", addresses_json(settings.advertise)},
          {"partner", partner_json(status.partner)},
          {"backups", backups_json(status)},
          {"zookeeper", ha && !ha->standalone() ? zookeeper_json(member, *ha) : Json()},
          {"members", members}};
}

Json status_json(const Member& member, const config::Settings& settings) {
  Json status = status_event_json(member, settings);
  MemberStatus own = member.status();
  for (std::size_t i = 0; i < own.group.backups.size(); ++i)
    status["backups"][i]["lag_entries"] = own.group.backups[i].lag_entries;
  const auto site = member.site_status();
  status["away"] = away_json(own);
  status["site"] = site ? site_json(*site) : Json();
  if (const auto& partner = own.partner) {
    status["partner"]["lag_entries"] = partner->lag_entries;
    status["partner"]["clock_offset_seconds"] =
        partner->clock_offset ? Json(in_seconds(*partner->clock_offset)) : Json();
  }
  status["last_index"] = number(member.journal_state().last);
  const DiskSpace disk = member.disk_space();
  const DiskRoom room = disk.room.value_or(DiskRoom{});
  status["disk"] = {{"journal_bytes", disk.journal_bytes},
                    {"free_bytes", disk.free_bytes},
                    {"capacity_bytes", disk.capacity_bytes},
                    {"spare_bytes", disk.room ? Json(room.spare_bytes) : Json()},
                    {"reserve_bytes", room.reserve_bytes}};
  own.add_warning(disk_warning(own, disk));
  if (!own.warning.empty()) status["warning"] = own.warning;
  return status;
}

}  // namespace baton::admin
