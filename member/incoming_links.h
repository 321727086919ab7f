#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>

#include "base/scheduler.h"
#include "net/link.h"
#include "replication/messages.h"

namespace baton {

// Holds the replication links that peers have dialled. It answers a link's Ask or SiteRequest, and passes the
// link on when its Follow comes.
class IncomingLinks {
 public:
  struct Events {
    std::function<message::PeerStatus(const net::Identity& asker)> on_ask;
    std::function<void(std::unique_ptr<net::Link>, const message::Follow&)> on_follow;
    std::function<void(const message::SiteRequest&, std::function<void(message::SiteReply)> reply)>
        on_request;
  };

  IncomingLinks(Scheduler& loop, Duration timeout, Duration request_timeout, Events events);

  void accept(std::unique_ptr<net::Link> link);

 private:
  // At this limit a new link closes the oldest.
  static constexpr std::size_t kMaxLinks = 128;

  struct Incoming {
    std::unique_ptr<net::Link> link;
    Handle deadline;
    bool answered = false;
  };

  void close_after(std::uint64_t id, Duration timeout);
  void reply(std::uint64_t id, const message::SiteReply& reply);
  void on_frame(std::uint64_t id, std::string_view frame);

  Scheduler& loop_;
  Duration timeout_;
  Duration request_timeout_;
  Events events_;
  std::map<std::uint64_t, Incoming> links_;
  std::uint64_t next_id_ = 0;
  Lifetime lifetime_;
};

}  // namespace baton
