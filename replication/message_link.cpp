#include "replication/message_link.h"

#include <utility>

#include "replication/compression.h"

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
  constexpr std::size_t kSmallestWorthCompressing = 512;
  std::string frame;
  if (const auto* append = std::get_if<message::Append>(&message)) {
    std::vector<Buffer> pieces = message::encode_append(*append);
    std::size_t size = 0;
    for (const Buffer& piece : pieces) size += piece.size();
    if (!compresses_ || size > message::kMaxCompressedFrameBytes) {
      traffic_.replication_bytes_sent += size;
      return link_->send_shared(std::move(pieces));
    }
    for (const Buffer& piece : pieces) frame.append(piece.view());
  } else {
    frame = message::encode(message);
  }
  if (compresses_ && frame.size() >= kSmallestWorthCompressing) frame = message::compressed(std::move(frame));
  traffic_.replication_bytes_sent += frame.size();
  link_->send(std::move(frame));
}

}  // namespace baton
