#include "broker/admin/journal_report.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "broker/admin/group_json.h"
#include "quorum/eligibility.h"
#include "replication/catch_up.h"

namespace baton::admin {
namespace {

struct Verdict {
  std::string name;
  std::string advice;
};

Verdict verdict_against(const JournalState& state, const Record& record) {
  const Activation& current = record.activation;
  if (record.role == SiteRole::kStandby) {
    return {"standby",
            "Its site is a standby, so it may lack the newest messages. `baton site status` says how far "
            "behind it is."};
  }
  if (record.role == SiteRole::kDeposed) {
    return {"deposed",
            "Its site has stopped serving, because the other was promoted. Start the member, and run `baton "
            "site follow`."};
  }
  if (is_current(state, record)) {
    return {"current",
            "It holds every acknowledged message, and may go live. Start the member if it is not running."};
  }
  if (state.empty()) {
    return {"empty", "It has never held anything. It copies the journal of the live member by itself."};
  }
  if (state.journal_id != record.journal_id) {
    return {
        "foreign",
        fmt::format(
            "It is not the group's journal, which is {}. {}", record.journal_id.text(),
            state.marks.rejoined
                ? "It has rejoined, so the live member's will replace it, and it is then kept under saved/."
                : "Check `data_dir` and `group`. To follow the group, stop the member and run `baton "
                  "journal rejoin`.")};
  }
  if (eligible(state, record) ||
      obstacle_to_following(state, record.journal_id, current.version) == Obstacle::kAhead) {
    return {
        "ahead",
        "The record does not come after it: ZooKeeper was put back in time, or another journal was forced. "
        "To go on from this journal, stop every member and run `baton quorum force` here. To follow the "
        "group instead, run `baton journal rejoin`."};
  }
  return {"stale",
          fmt::format(
              "It may lack acknowledged messages, and catches up by itself beside a live member. If there "
              "is none, start {}, which raised the sequence, or a backup that was in sync with it. Only "
              "if their data is lost for good, run `baton quorum force` on the newest journal that is left.",
              current.member_name)};
}

Verdict verdict_of(const JournalState& state, const RecordLookup& lookup) {
  const bool of_a_group = state.marks.in_group || state.marks.pending;
  if (lookup.standalone && !of_a_group)
    return {"standalone", "It is in no group, so no other copy is newer."};
  if (lookup.standalone) {
    return {
        "unknown",
        "It is a group's journal, but the settings have no [ha]. Restore them, or run `baton journal detach` "
        "to serve it alone for good."};
  }
  const auto& view = lookup.read.view;
  if (view && view->record && lookup.in_service && is_current(state, *view->record))
    return {"current", "It holds every acknowledged message."};
  if (view && view->record) return verdict_against(state, *view->record);
  if (view && lookup.in_service) {
    return {"no-record",
            "ZooKeeper has no record of the group, which still serves. Run `baton quorum repair` at once: "
            "until then, losing any member stops the service."};
  }
  if (state.empty()) return {"empty", "It has never held anything. Start the group's members."};
  if (!view) {
    return {"unknown",
            fmt::format("Only ZooKeeper can say whether it is current: {}. Name every member in one `baton "
                        "journal age` to see which journal is the newest.",
                        lookup.read.error)};
  }
  if (!state.marks.in_group) {
    return {"no-record",
            "The group has yet to start. Start this member as its primary, together with its peers."};
  }
  return {"no-record",
          "ZooKeeper has no record of the group. If the settings name the right group and ZooKeeper, stop "
          "the member that was "
          "live, and run `baton quorum recover` there. If that refuses, stop every member, name them all in "
          "one `baton journal age`, and run `baton quorum force` on the newest."};
}

}  // namespace

Json age_report(const std::optional<JournalState>& known, const RecordLookup& lookup) {
  const JournalState state = known.value_or(JournalState{});
  const Record* record = lookup.read.view && lookup.read.view->record ? &*lookup.read.view->record : nullptr;
  const Activation* in_log = state.history.empty() ? nullptr : &state.history.back();
  const Activation* latest = record != nullptr ? &record->activation : in_log;
  // If the record holds the journal's `pending` version, the advance succeeded, so that version counts as
  // `held`.
  const Sequence sequence = record != nullptr && eligible(state, *record)
                                ? record->activation.version.sequence
                                : sequence_of(state.marks.held);
  const Verdict verdict = verdict_of(state, lookup);
  return {{"member_id", known ? Json(state.marks.member_id.text()) : Json()},
          {"journal_id", known ? Json(state.journal_id.text()) : Json()},
          {"sequence", number(sequence)},
          {"quorum_sequence", record != nullptr ? Json(number(record->activation.version.sequence)) : Json()},
          {"quorum_journal_id", record != nullptr ? Json(record->journal_id.text()) : Json()},
          {"activated_at", latest != nullptr ? Json(format_time(latest->time)) : Json()},
          {"activated_by", latest != nullptr ? Json(latest->member_name) : Json()},
          {"cause", latest != nullptr ? Json(name_of(latest->cause)) : Json()},
          {"log_sequence", in_log != nullptr ? number(in_log->version.sequence) : 0},
          {"epoch", state.epoch().number},
          {"epoch_site", text_or_null(state.epoch().site)},
          {"last_index", number(state.last)},
          {"last_write_at", state.last_write ? Json(format_time(*state.last_write)) : Json()},
          {"rejoined", state.marks.rejoined},
          {"verdict", verdict.name},
          {"advice", verdict.advice}};
}

Json verify_report(std::string damage, const queues::UnreadableCount& unreadable) {
  if (damage.empty() && unreadable.waiting > 0) {
    damage = fmt::format(
        "{} stored messages pass their checksums but cannot be decoded. The others can be served; the live "
        "member "
        "moves each of these to the queue {} when its turn comes",
        unreadable.waiting, kUnreadableQueue);
  }
  return {{"intact", damage.empty()},
          {"damage", text_or_null(damage)},
          {"unreadable", unreadable.waiting},
          {"set_aside", unreadable.set_aside}};
}

Json history_report(const JournalState& state) {
  Json rows = Json::array();
  for (const Activation& activation : state.history) {
    rows.push_back(activation_json(activation));
    rows.back()["first_index"] = number(activation.first_index);
  }
  return rows;
}

Json quorum_report(const std::string& group, const QuorumView& view) {
  Json report{{"group", group}, {"journal_id", nullptr}, {"sequence", nullptr}};
  if (view.record) {
    report["journal_id"] = view.record->journal_id.text();
    report.update(activation_json(view.record->activation));
    report["site"] = text_or_null(view.record->site);
    report["site_role"] = view.record->site.empty() ? Json() : Json(name_of(view.record->role));
    Json& carried = report["carried"] = Json::array();
    for (const MemberId& member : view.record->carried.members) carried.push_back(member.text());
  }
  report["lock"] = view.holder ? registration_json(*view.holder) : Json();
  Json& members = report["members"] = Json::array();
  for (const Registration& member : view.members) members.push_back(registration_json(member));
  return report;
}

}  // namespace baton::admin
