#include "broker/admin/event_streams.h"

#include <utility>

namespace baton::admin {

void EventStreams::add(std::shared_ptr<net::HttpExchange> exchange, net::HttpHeaders headers,
                       std::function<bool()> still_allowed) {
  publish();
  if (streams_.empty()) {
    last_event_ = current_event();
    timer_ = loop_.after(kPoll, [this] { poll(); });
  }
  const auto stream = streams_.emplace(streams_.end());
  stream->exchange = std::move(exchange);
  stream->still_allowed = std::move(still_allowed);
  stream->exchange->start_stream({200, std::move(headers), last_event_},
                                 stream->lifetime.guard([this, stream] { streams_.erase(stream); }));
}

std::string EventStreams::current_event() const { return "event: status\ndata: " + status_event_() + "\n\n"; }

void EventStreams::publish() {
  streams_.remove_if([](const Listener& stream) { return !stream.still_allowed(); });
  if (streams_.empty()) return;
  std::string event = current_event();
  if (event == last_event_) return;
  last_event_ = std::move(event);
  send(last_event_);
}

void EventStreams::send(const std::string& bytes) {
  last_sent_ = loop_.now();
  for (const Listener& stream : streams_) stream.exchange->write(bytes);
}

void EventStreams::poll() {
  publish();
  if (elapsed(last_sent_, loop_.now()) >= kKeepAlive) send(":\n\n");
  if (!streams_.empty()) timer_ = loop_.after(kPoll, [this] { poll(); });
}

}  // namespace baton::admin
