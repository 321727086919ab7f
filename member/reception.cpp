#include "member/reception.h"

#include <utility>

namespace baton {

Reception::Reception(Scheduler& loop, Duration patience, Events events)
    : loop_(loop), patience_(patience), events_(std::move(events)) {}

void Reception::accept(std::unique_ptr<net::Link> link) {
  if (visitors_.size() >= kMaxVisitors) visitors_.erase(visitors_.begin());
  const std::uint64_t id = next_id_++;
  Visitor& visitor = visitors_[id];
  visitor.link = std::move(link);
  visitor.deadline = loop_.after(patience_, [this, id] { visitors_.erase(std::uint64_t{id}); });
  visitor.link->receive({[this, id](std::string_view frame) { on_frame(id, frame); },
                         [this, id](const std::string&) { visitors_.erase(std::uint64_t{id}); }});
}

void Reception::on_frame(std::uint64_t id, std::string_view frame) {
  Visitor& visitor = visitors_.at(id);
  const auto decoded = message::decode(frame);
  if (decoded && std::holds_alternative<message::Ask>(*decoded) && !std::exchange(visitor.answered, true)) {
    return visitor.link->send(message::encode(events_.standing(visitor.link->peer().member_id)));
  }
  auto link = std::move(visitor.link);
  visitors_.erase(id);
  if (decoded && std::holds_alternative<message::Follow>(*decoded)) {
    events_.on_follow(std::move(link), std::get<message::Follow>(*decoded));
  }
}

}  // namespace baton
