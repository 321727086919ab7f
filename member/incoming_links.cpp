#include "member/incoming_links.h"

#include <utility>

namespace baton {

IncomingLinks::IncomingLinks(Scheduler& loop, Duration timeout, Duration request_timeout, Events events)
    : loop_(loop), timeout_(timeout), request_timeout_(request_timeout), events_(std::move(events)) {}

void IncomingLinks::accept(std::unique_ptr<net::Link> link) {
  if (links_.size() >= kMaxLinks) links_.erase(links_.begin());
  const std::uint64_t id = next_id_++;
  Incoming& incoming = links_[id];
  incoming.link = std::move(link);
  close_after(id, timeout_);
  incoming.link->receive({[this, id](std::string_view frame) { on_frame(id, frame); },
                          [this, id](const std::string&) { links_.erase(std::uint64_t{id}); }});
}

void IncomingLinks::close_after(std::uint64_t id, Duration timeout) {
  links_.at(id).deadline = loop_.after(timeout, [this, id] { links_.erase(std::uint64_t{id}); });
}

void IncomingLinks::reply(std::uint64_t id, const message::SiteReply& reply) {
  const auto incoming = links_.extract(id);
  if (!incoming) return;
  incoming.mapped().link->send(message::encode(reply));
  incoming.mapped().link->finish();
}

void IncomingLinks::on_frame(std::uint64_t id, std::string_view frame) {
  Incoming& incoming = links_.at(id);
  const auto decoded = message::decode(frame);
  if (decoded && std::holds_alternative<message::Ask>(*decoded) && !std::exchange(incoming.answered, true)) {
    return incoming.link->send(message::encode(events_.on_ask(incoming.link->peer())));
  }
  if (decoded && std::holds_alternative<message::SiteRequest>(*decoded) &&
      !std::exchange(incoming.answered, true)) {
    close_after(id, request_timeout_);
    return events_.on_request(
        std::get<message::SiteRequest>(*decoded),
        lifetime_.guard([this, id](const message::SiteReply& given) { reply(id, given); }));
  }
  auto link = std::move(incoming.link);
  links_.erase(id);
  if (decoded && std::holds_alternative<message::Follow>(*decoded)) {
    events_.on_follow(std::move(link), std::get<message::Follow>(*decoded));
  }
}

}  // namespace baton
