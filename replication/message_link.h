#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "net/link.h"
#include "replication/heartbeat.h"
#include "replication/link_options.h"
#include "replication/messages.h"

namespace baton {

// What both ends of a replication link have in common: encoding, decoding, counting bytes and heartbeats.
// Destroying it closes the link.
class MessageLink {
 public:
  // Each may destroy the MessageLink.
  struct Events {
    std::function<void(std::optional<message::Message>)> on_message;  // Empty for a malformed frame.
    std::function<void(const std::string& cause)> on_closed;
    Task on_beat;
  };

  MessageLink(Scheduler& loop, std::unique_ptr<net::Link> link, const LinkOptions& options, Events events);

  void send(const message::Message& message);
  // For a link to another site, where bandwidth costs more than processor time.
  void compress_from_now() { compresses_ = true; }
  // Lets what was sent leave, even if this is then destroyed.
  void finish() { link_->finish(); }

  [[nodiscard]] const net::Identity& peer() const { return link_->peer(); }
  [[nodiscard]] Heartbeat& heartbeat() { return heartbeat_; }

 private:
  std::unique_ptr<net::Link> link_;
  ReplicationTraffic& traffic_;
  Heartbeat heartbeat_;
  bool compresses_ = false;
};

}  // namespace baton
