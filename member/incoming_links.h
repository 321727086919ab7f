#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>

#include "base/scheduler.h"
#include "net/link.h"
#include "replication/messages.h"

namespace baton {

// Holds the replication links that peers have dialled. It answers a link's Ask, and passes the link on when
// its Follow comes.
class IncomingLinks {
 public:
  struct Events {
    std::function<message::PeerStatus(const net::Identity& asker)> on_ask;
    std::function<void(std::unique_ptr<net::Link>, const message::Follow&)> on_follow;
  };

  IncomingLinks(Scheduler& loop, Duration timeout, Events events);

  void accept(std::unique_ptr<net::Link> link);

 private:
  // At this limit a new link closes the oldest.
  static constexpr std::size_t kMaxLinks = 128;

  struct Incoming {
    std::unique_ptr<net::Link> link;
    Handle deadline;
    bool answered = false;
  };

  void on_frame(std::uint64_t id, std::string_view frame);

  Scheduler& loop_;
  Duration timeout_;
  Events events_;
  std::map<std::uint64_t, Incoming> links_;
  std::uint64_t next_id_ = 0;
};

}  // namespace baton
