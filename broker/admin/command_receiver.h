#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <string_view>

#include "base/scheduler.h"
#include "broker/admin/admission.h"
#include "broker/admin/command_frames.h"
#include "broker/admin/group_view.h"
#include "broker/admin/route_table.h"
#include "net/link.h"

namespace baton::admin {

// Executes the group commands that other members forward. While this member is not serving, it refuses them
// without executing them, and never forwards them further. A state machine without I/O.
class CommandReceiver {
 public:
  static constexpr Duration kHeartbeat = 250ms;
  // At this limit, a new link closes the one that has been silent longest.
  static constexpr std::size_t kMaxLinks = 64;

  CommandReceiver(Scheduler& loop, const RouteTable& routes, const GroupView& group_view,
                  Admission& admission)
      : loop_(loop), routes_(routes), group_view_(group_view), admission_(admission) {}

  // A call with this target asks for the member's report, and is answered in any state.
  static constexpr std::string_view kReportTarget = "/report";
  std::function<std::string()> report;

  void accept(std::unique_ptr<net::Link> link);

 private:
  struct Caller {
    std::unique_ptr<net::Link> link;
    std::size_t running = 0;
    Handle heartbeat;
    Lifetime lifetime;
  };
  using Slot = std::list<Caller>::iterator;

  void on_frame(Slot caller, std::string_view bytes);
  void on_verdict(Slot caller, const CallFrame& frame, Admission::Verdict verdict);
  void respond(Slot caller, const ResponseFrame& response);
  void schedule_heartbeat(Slot caller);

  Scheduler& loop_;
  const RouteTable& routes_;
  const GroupView& group_view_;
  Admission& admission_;
  std::list<Caller> callers_;
};

}  // namespace baton::admin
