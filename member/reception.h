#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>

#include "base/scheduler.h"
#include "net/link.h"
#include "replication/messages.h"

namespace baton {

// Looks after the replication links that peers have dialled, until they ask to follow or go away.
class Reception {
 public:
  struct Events {
    std::function<message::Standing(const MemberId& asker)> standing;
    std::function<void(std::unique_ptr<net::Link>, const message::Follow&)> on_follow;
  };

  Reception(Scheduler& loop, Duration patience, Events events);

  void accept(std::unique_ptr<net::Link> link);

 private:
  // The oldest visitor makes room for a new one.
  static constexpr std::size_t kMaxVisitors = 128;

  struct Visitor {
    std::unique_ptr<net::Link> link;
    Handle deadline;
    bool answered = false;
  };

  void on_frame(std::uint64_t id, std::string_view frame);

  Scheduler& loop_;
  Duration patience_;
  Events events_;
  std::map<std::uint64_t, Visitor> visitors_;
  std::uint64_t next_id_ = 0;
};

}  // namespace baton
