#include "broker/amqp/link.h"

#include <proton/link.h>

#include <algorithm>

#include "base/log.h"
#include "broker/amqp/terminus.h"
#include "broker/message/address.h"

namespace baton::amqp {

bool Client::has_right(config::Right right, std::string_view address) const {
  const std::string_view plain = split_name(address).address;
  // Knowing a temporary address is the right to reply to it.
  const bool temporary =
      right == config::Right::kSend ? plain.starts_with(kTemporaryPrefix) : temporaries.contains(plain);
  return temporary || access.allows(user, right, plain);
}

void Client::check_right(config::Right right, std::string_view address) const {
  if (!has_right(right, address))
    throw Refused(Refused::Why::kForbidden, "user '{}' may not {} '{}'", user,
                  right == config::Right::kSend ? "send to" : "receive from", split_name(address).address);
}

std::string Client::description() const {
  std::string text = wire.remote();
  if (!user.empty()) text += fmt::format(" (user {:.100})", user);
  if (!container_id.empty()) text += fmt::format(" (container {:.100})", container_id);
  return text;
}

std::string Client::lasting_description() const {
  return user.empty() ? source : fmt::format("{} (user {:.100})", source, user);
}

Link::Link(Client& client, pn_link_t* link, const Frame& frame)
    : client_(client),
      link_(link),
      session_(client.wire.engine().flow_control().session(frame.channel)),
      handle_(frame.number(attach::kHandle)) {}

void Link::stop(Ending ending) {
  if (std::exchange(stopped_, true)) return;
  on_stop(ending);
  client_.temporaries.erase(temporary_.address);
  temporary_ = {};
}

void Link::fail(const Condition& error) {
  if (stopped_) return;
  log::debug("Detaching a link of AMQP client {}: {}", client_.description(), error.what());
  stop(Ending::kDetached);
  assign(pn_link_condition(link_), error);
  pn_link_close(link_);
  client_.wire.flush_soon();
}

void Link::require_right(config::Right right, std::string_view address) {
  client_.check_right(right, address);
  right_.emplace(right, address);
}

void Link::review_right() {
  try {
    if (right_) client_.check_right(right_->first, right_->second);
  } catch (const Refused& refused) {
    fail(Condition(refused));
  }
}

void Link::send_flow(std::uint32_t delivery_count, int credit, bool drain) {
  client_.wire.send_flow(session_,
                         FlowControl::LinkState{handle_, delivery_count,
                                                static_cast<std::uint32_t>(std::max(credit, 0)), drain});
}

const std::string& Link::create_temporary(const Terminus& asked, pn_terminus_t* answer) {
  asked.check_lifetime_policy();
  temporary_ = client_.queues.consuming().create_temporary(asked.kind());
  client_.temporaries.insert(temporary_.address);
  pn_terminus_set_address(answer, temporary_.address.c_str());
  return temporary_.address;
}

}  // namespace baton::amqp
