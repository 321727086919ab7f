#include "broker/server/group_watch.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "broker/admin/journal_report.h"
#include "broker/admin/member_problems.h"

namespace baton {

GroupWatch::GroupWatch(Scheduler& loop, const config::Settings& settings, const Member& member,
                       LiveService& service, const Certificates& certificates)
    : loop_(loop),
      settings_(settings),
      member_(member),
      service_(service),
      certificates_(certificates),
      timer_(loop.after(0ms, [this] { tick(); })) {}

void GroupWatch::start_asking(net::Dialer& dialer, const admin::GroupView& group_view) {
  reports_.emplace(loop_, dialer, group_view, settings_.ha.value().group);
}

void GroupWatch::tick() {
  timer_ = loop_.after(1s, [this] { tick(); });
  if (reports_) {
    const MemberStatus status = member_.status();
    reports_->ask(status.copies > 0 ? &status.group : nullptr);
  }
  if (!service_.serving()) {
    finder_ = {};
    return service_problems_.clear();
  }
  const queues::Queues& queues = service_.queues();
  service_problems_ =
      finder_.find({service_.clients().statistics(), queues.administration().statistics().disk_full,
                    service_.gateways().list(), queues.preparing().list(), loop_.now(), loop_.wall_time()});
}

admin::Problems GroupWatch::own_problems(const MemberStatus& status) const {
  const auto& ha = settings_.ha;
  admin::MemberFacts facts{
      .name = settings_.name,
      .status = status,
      .in_group = ha && !ha->standalone(),
      .min_copies = status.group.min_copies,
      .zookeeper = ha ? ha->zookeeper : "",
      .zookeeper_connected = member_.quorum() != nullptr && member_.quorum()->connected(),
      .disk = member_.disk_space(),
      .site = member_.site_status(),
      .now = loop_.wall_time()};
  for (const PortTlsStatus& port : certificates_.status())
    facts.certificates.push_back({port.port, port.expires, port.reload_refused});
  admin::Problems problems = admin::problems_of_member(facts);
  if (!service_.serving()) return problems;
  for (const admin::Problems* more : {&service_problems_, &service_.queue_watch().problems()})
    problems.insert(problems.end(), more->begin(), more->end());
  return problems;
}

admin::MemberReport GroupWatch::own_report() const {
  const MemberStatus status = member_.status();
  const JournalState& journal = member_.journal_state();
  const bool open = journal.marks.member_id != MemberId{};
  const Json age =
      admin::age_report(journal, {!settings_.ha, {.view = member_.quorum_view()}, status.copies > 0});
  return {std::string(name_of(status.state)),
          std::string(config::role_name(settings_)),
          status.serving,
          age.at("sequence"),
          age.at("last_index"),
          journal.last_write ? format_time(*journal.last_write) : "",
          open ? age.at("verdict").get<std::string>() : "unknown",
          own_problems(status)};
}

std::vector<admin::KnownMember> GroupWatch::members() const {
  auto members = reports_ ? reports_->others() : std::vector<admin::KnownMember>{};
  members.push_back({.name = settings_.name,
                     .member_id = member_.journal_state().marks.member_id,
                     .admin = settings_.advertise.admin,
                     .self = true,
                     .answering = true,
                     .heard_at = loop_.wall_time(),
                     .report = own_report()});
  std::ranges::sort(members, {},
                    [](const admin::KnownMember& each) { return std::tie(each.name, each.member_id); });
  return members;
}

void GroupWatch::add_to_status(Json& status) const {
  const std::vector<admin::KnownMember> known = members();
  const auto& view = member_.quorum_view();
  status["problems"] = admin::problems_json(admin::problems_of_group(known));
  status["reports"] = admin::reports_json(known, view ? view->record : std::nullopt);
}

}  // namespace baton
