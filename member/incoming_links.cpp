#include "member/incoming_links.h"

#include <utility>

namespace baton {

IncomingLinks::IncomingLinks(Scheduler& loop, Duration timeout, Events events)
    : loop_(loop), timeout_(timeout), events_(std::move(events)) {}

void IncomingLinks::accept(std::unique_ptr<net::Link> link) {
  if (links_.size() >= kMaxLinks) links_.erase(links_.begin());
  const std::uint64_t id = next_id_++;
  Incoming& incoming = links_[id];
  incoming.link = std::move(link);
  incoming.deadline = loop_.after(timeout_, [this, id] { links_.erase(std::uint64_t{id}); });
  incoming.link->receive({[this, id](std::string_view frame) { on_frame(id, frame); },
                          [this, id](const std::string&) { links_.erase(std::uint64_t{id}); }});
}

void IncomingLinks::on_frame(std::uint64_t id, std::string_view frame) {
  Incoming& incoming = links_.at(id);
  const auto decoded = message::decode(frame);
  if (decoded && std::holds_alternative<message::Ask>(*decoded) && !std::exchange(incoming.answered, true)) {
    return incoming.link->send(message::encode(events_.on_ask(incoming.link->peer())));
  }
  auto link = std::move(incoming.link);
  links_.erase(id);
  if (decoded && std::holds_alternative<message::Follow>(*decoded)) {
    events_.on_follow(std::move(link), std::get<message::Follow>(*decoded));
  }
}

}  // namespace baton
