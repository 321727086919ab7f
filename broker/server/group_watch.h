#pragma once

#include <optional>
#include <vector>

#include "broker/admin/member_reports.h"
#include "broker/admin/service_problems.h"
#include "broker/server/certificates.h"
#include "broker/server/live_service.h"
#include "member/member.h"

namespace baton {

// Gathers what is wrong now from the parts of this member, and from the reports of the others.
class GroupWatch {
 public:
  GroupWatch(Scheduler& loop, const config::Settings& settings, const Member& member, LiveService& service,
             const Certificates& certificates);

  // Call this once the journal is open.
  void start_asking(net::Dialer& dialer, const admin::GroupView& group_view);

  [[nodiscard]] admin::MemberReport own_report() const;
  [[nodiscard]] admin::Problems problems() const { return admin::problems_of_group(members()); }
  // Adds `problems` and `reports`.
  void add_to_status(Json& status) const;

 private:
  void tick();
  [[nodiscard]] admin::Problems own_problems(const MemberStatus& status) const;
  [[nodiscard]] std::vector<admin::KnownMember> members() const;

  Scheduler& loop_;
  const config::Settings& settings_;
  const Member& member_;
  LiveService& service_;
  const Certificates& certificates_;
  std::optional<admin::MemberReports> reports_;
  admin::ServiceProblems finder_;
  admin::Problems service_problems_;
  Handle timer_;
};

}  // namespace baton
