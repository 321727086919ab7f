#include "replication/message_link.h"

#include <utility>

namespace baton {

MessageLink::MessageLink(Scheduler& loop, std::unique_ptr<net::Link> link, const LinkOptions& options,
                         Events events)
    : link_(std::move(link)),
      traffic_(options.traffic),
      heartbeat_(loop, *link_, options.failure_timeout, std::move(events.on_beat)) {
  const auto on_frame = [this, on_message = std::move(events.on_message)](std::string_view frame) {
    traffic_.replication_bytes_received += frame.size();
    on_message(message::is_append(frame) ? message::decode_append(link_->keep(frame))
                                         : message::decode(frame));
  };
  link_->receive({on_frame, std::move(events.on_closed)});
}

void MessageLink::send(const message::Message& message) {
  if (const auto* append = std::get_if<message::Append>(&message)) {
    std::vector<Buffer> pieces = message::encode_append(*append);
    for (const Buffer& piece : pieces) traffic_.replication_bytes_sent += piece.size();
    return link_->send_shared(std::move(pieces));
  }
  std::string frame = message::encode(message);
  traffic_.replication_bytes_sent += frame.size();
  link_->send(std::move(frame));
}

}  // namespace baton
