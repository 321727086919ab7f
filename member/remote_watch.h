#pragma once

#include <functional>
#include <map>
#include <string>

#include "member/member_context.h"
#include "replication/probe.h"

namespace baton {

// While this member is live, it keeps asking the other site's members whether that site has been promoted.
class RemoteWatch {
 public:
  struct Events {
    Task on_change;                                     // warning() has changed.
    std::function<void(const Epoch&)> on_higher_epoch;  // Of this journal. May come more than once.
  };

  RemoteWatch(const MemberContext& context, Events events);

  // About a remote member that is set up wrongly, or empty.
  [[nodiscard]] std::string warning() const { return warnings_.empty() ? "" : warnings_.begin()->second; }

 private:
  static constexpr Duration kInterval = 1s;

  void ask_all();
  void on_answer(const Address& address, const ProbeAnswer& answer);

  const MemberContext& context_;
  Events events_;
  std::map<Address, Handle> probes_;
  std::map<Address, std::string> warnings_;
  Handle timer_;
};

}  // namespace baton
