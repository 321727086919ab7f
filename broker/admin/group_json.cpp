#include "broker/admin/group_json.h"

#include <nlohmann/json.hpp>

#include "base/release.h"

namespace baton::admin {
namespace {

Json address_json(const std::optional<Address>& address) { return address ? Json(address->text()) : Json(); }

template <typename Ports>
Json addresses_json(const Ports& ports) {
  return {{"amqp", address_json(ports.amqp)},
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
  Json checkpoint;
  if (partner->checkpoint_total_bytes > 0)
    checkpoint = {{"done_bytes", partner->checkpoint_done_bytes},
                  {"total_bytes", partner->checkpoint_total_bytes}};
  return {{"name", partner->name}, {"member_id", partner->member_id.text()}, {"checkpoint", checkpoint}};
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
          {"cause", name_of(activation.cause)}};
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
    for (const Registration& other : view->members) members.push_back(registration_json(other));

  return {{"name", settings.name},
          {"member_id", known_id(journal.marks.member_id)},
          {"state", name_of(status.state)},
          {"reason", status.reason},
          {"sequence", number(sequence_of(journal.marks.held))},
          {"backup_in_sync", status.backup_in_sync},
          {"backup_can_take_over", status.backup_can_take_over},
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
          {"zookeeper", ha ? zookeeper_json(member, *ha) : Json()},
          {"members", members}};
}

Json status_json(const Member& member, const config::Settings& settings) {
  Json status = status_event_json(member, settings);
  if (const auto partner = member.status().partner) {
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
  MemberStatus own = member.status();
  own.add_warning(disk_warning(own, disk));
  if (!own.warning.empty()) status["warning"] = own.warning;
  return status;
}

}  // namespace baton::admin
