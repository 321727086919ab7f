#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <variant>

#include "base/scheduler.h"
#include "broker/admin/command_frames.h"
#include "broker/admin/group_view.h"
#include "net/link.h"

namespace baton::admin {

// The call never left this member, so it is safe to send elsewhere.
struct NotSent {
  std::string cause;
};

// The call left, and no answer came. It must not be sent again.
struct Unanswered {
  std::string cause;
};

using CallOutcome = std::variant<Answer, NotLive, NotSent, Unanswered>;

// The links over which this member forwards commands. A link is dialled when first needed, carries many
// calls, and is replaced when its peer's registration in ZooKeeper changes. A state machine without I/O.
class CommandLinks {
 public:
  static constexpr Duration kTick = 1s;
  static constexpr Duration kMaxIdle = 60s;
  static constexpr Duration kFirstBackoff = 100ms;
  static constexpr Duration kMaxBackoff = 2s;
  static constexpr std::size_t kMaxCallsPerLink = 256;

  // `timeout` limits a dial, and how long the peer may be silent while a call runs.
  CommandLinks(Scheduler& loop, net::Dialer& dialer, const GroupView& group_view, std::string group,
               Duration timeout);

  // `to` must have a member address. `done` is called once, and never inside this call.
  void send(const Registration& to, Call call, std::function<void(CallOutcome)> done);

 private:
  struct Pending {
    Call call;
    std::function<void(CallOutcome)> done;
  };

  struct Connection {
    Registration peer;
    Handle dial;
    std::unique_ptr<net::Link> link;
    std::map<std::uint64_t, Pending> calls;  // By ID. They are sent as soon as there is a link.
    Instant busy_since;                      // When `calls` last stopped being empty, or the link opened.
    bool retired = false;                    // Takes no more calls, and closes after its last.
  };
  using Slot = std::list<Connection>::iterator;

  struct Backoff {
    Instant until;
    Duration length{};
    std::string cause;
  };

  Slot dial(const Registration& to);
  void on_dialled(Slot connection, net::DialResult result);
  void on_frame(Slot connection, std::string_view bytes);
  void close(Slot connection, const std::string& cause);
  void finish(std::function<void(CallOutcome)> done, CallOutcome outcome);
  void tick();
  void follow_registry();

  Scheduler& loop_;
  net::Dialer& dialer_;
  const GroupView& group_view_;
  const std::string group_;
  const Duration timeout_;
  std::list<Connection> connections_;
  std::map<std::pair<MemberId, Address>, Backoff> backoffs_;
  std::vector<Registration> registry_;
  std::uint64_t last_id_ = 0;
  Handle timer_;
  Lifetime lifetime_;
};

}  // namespace baton::admin
