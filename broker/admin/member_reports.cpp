#include "broker/admin/member_reports.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "broker/admin/command_receiver.h"

namespace baton::admin {
namespace {

// The live member raises the sequence before it acknowledges anything without a member that was in sync.
std::string verdict_on(const KnownMember& member, const MemberReport& report,
                       const std::optional<Record>& record) {
  if (member.answering || report.verdict != "current") return report.verdict;
  if (!record) return "unknown";
  const bool current = number(record->activation.version.sequence) <= report.sequence ||
                       record->activation.member_id == member.member_id ||
                       std::ranges::count(record->carried.members, member.member_id) > 0;
  return current ? "current" : "stale";
}

}  // namespace

std::string MemberReport::encode() const {
  return to_text({{"state", state},
                  {"role", role},
                  {"serving", serving},
                  {"sequence", sequence},
                  {"last_index", last_index},
                  {"last_write_at", last_write_at},
                  {"verdict", verdict},
                  {"problems", problems_json(problems)}});
}

std::optional<MemberReport> MemberReport::decode(std::string_view text) {
  try {
    const Json json = Json::parse(text);
    return MemberReport{json.at("state"),      json.at("role"),
                        json.at("serving"),    json.at("sequence"),
                        json.at("last_index"), json.at("last_write_at"),
                        json.at("verdict"),    problems_from(json.at("problems"))};
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

void MemberReports::follow_group(const message::GroupReport* group,
                                 const std::vector<Registration>& registry) {
  constexpr std::size_t kMaxMembers = 256;
  const auto lists = [](const std::vector<message::FollowerReport>& members, const MemberId& id,
                        bool in_sync = false) {
    return std::ranges::any_of(
        members, [&](const auto& each) { return each.member_id == id && (each.in_sync || !in_sync); });
  };
  const bool crowded = entries_.size() > kMaxMembers;
  std::erase_if(entries_, [&](const auto& each) {
    const auto& [id, entry] = each;
    if (std::ranges::count(registry, id, &Registration::member_id) > 0) return false;
    // A frozen live member leaves the registry before the next one lists it as away.
    const bool was_live = entry.member.report && entry.member.report->serving && !entry.was_away;
    return crowded ||
           (group != nullptr && !lists(group->away, id) && !lists(group->backups, id) && !was_live);
  });
  if (group != nullptr)
    for (const auto& member : group->away)
      entries_.try_emplace(member.member_id, Entry{{member.name, member.member_id}}).first->second.was_away =
          true;
  for (auto& [id, entry] : entries_) {
    const bool in_sync = group != nullptr && lists(group->backups, id, true);
    entry.in_sync_since = in_sync ? std::optional(entry.in_sync_since.value_or(loop_.now())) : std::nullopt;
  }
}

void MemberReports::ask(const message::GroupReport* group) {
  const std::vector<Registration> registry = group_view_.registry().value_or(std::vector<Registration>{});
  follow_group(group, registry);
  for (const Registration& other : registry) {
    if (other.member_id == group_view_.self()) continue;
    Entry& entry = entries_[other.member_id];
    entry.member.name = other.name;
    entry.member.member_id = other.member_id;
    entry.member.admin = other.endpoints.admin;
    if (!other.endpoints.member || std::exchange(entry.asking, true)) continue;
    links_.send(other, {.method = "GET", .target = std::string(CommandReceiver::kReportTarget)},
                [this, id = other.member_id](const CallOutcome& outcome) { on_outcome(id, outcome); });
  }
}

void MemberReports::on_outcome(const MemberId& member_id, const CallOutcome& outcome) {
  const auto found = entries_.find(member_id);
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  entry.asking = false;
  entry.answered_at.reset();
  if (std::holds_alternative<NotSent>(outcome) || std::holds_alternative<Unanswered>(outcome)) return;
  entry.answered_at = loop_.now();
  entry.was_away = false;
  entry.member.heard_at = loop_.wall_time();
  const auto* answer = std::get_if<Answer>(&outcome);
  entry.member.report =
      answer != nullptr && answer->status == 200 ? MemberReport::decode(answer->body) : std::nullopt;
}

std::vector<KnownMember> MemberReports::others() const {
  std::vector<KnownMember> members;
  const Instant now = loop_.now();
  for (const auto& [id, entry] : entries_) {
    if (id == group_view_.self()) continue;
    KnownMember& member = members.emplace_back(entry.member);
    member.answering = entry.answered_at && elapsed(*entry.answered_at, now) < kSilence;
    // One that has only just come back has not been asked yet.
    member.awaited = entry.in_sync_since && elapsed(*entry.in_sync_since, now) > 2 * kSilence;
  }
  return members;
}

Problems problems_of_group(const std::vector<KnownMember>& members) {
  Problems found;
  bool any_serves = false;
  for (const KnownMember& member : members) {
    if (!member.answering) continue;
    // One that gives no report may well serve.
    any_serves = any_serves || !member.report || member.report->serving || member.report->state == "standby";
    if (member.report)
      found.insert(member.report->serving ? found.begin() : found.end(), member.report->problems.begin(),
                   member.report->problems.end());
  }
  // A backup takes a frozen member for live until its failure_timeout has passed.
  for (const KnownMember& member : members) {
    if (any_serves && !member.answering && member.awaited)
      found.push_back(
          {"member-away", Severity::kWarning, "",
           fmt::format(
               "{} has stopped answering. If it is frozen, sends wait until the live member gives up on it.",
               member.name),
           "That happens by itself, within ha.failure_timeout. Look at that member's machine and its log.",
           member.name});
    if (any_serves || member.answering || !member.report || !member.report->serving) continue;
    found.push_back({"not-serving", Severity::kCritical, "",
                     "No member is known to serve: the live member has stopped answering.",
                     "A backup that is in sync takes over by itself. If none does, look at that member's "
                     "machine and its log.",
                     member.name});
  }
  return merge_problems(std::move(found), any_serves);
}

Json reports_json(const std::vector<KnownMember>& members, const std::optional<Record>& record) {
  Json list = Json::array();
  for (const KnownMember& member : members) {
    const auto& report = member.report;
    list.push_back({{"name", member.name},
                    {"member_id", member.member_id == MemberId{} ? "" : member.member_id.text()},
                    {"self", member.self},
                    {"answering", member.answering},
                    {"heard_at", member.heard_at ? Json(format_time(*member.heard_at)) : Json()},
                    {"state", report ? Json(report->state) : Json()},
                    {"role", report ? Json(report->role) : Json()},
                    {"admin", member.admin ? Json(member.admin->text()) : Json()},
                    {"sequence", report ? Json(report->sequence) : Json()},
                    {"last_index", report ? Json(report->last_index) : Json()},
                    {"last_write_at", report ? text_or_null(report->last_write_at) : Json()},
                    {"verdict", report ? text_or_null(verdict_on(member, *report, record)) : Json()}});
  }
  return list;
}

}  // namespace baton::admin
