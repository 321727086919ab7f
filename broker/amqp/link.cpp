#include "broker/amqp/link.h"

#include <proton/link.h>

#include "base/log.h"
#include "broker/amqp/terminus.h"
#include "broker/queues/address.h"

namespace baton::amqp {

void Client::check_right(config::Right right, std::string_view address) const {
  const std::string_view plain = queues::split_name(address).address;
  const bool sends = right == config::Right::kSend;
  // Knowing a temporary address is the right to reply to it.
  if (sends ? plain.starts_with(queues::kTemporaryPrefix) : temporaries.contains(plain)) return;
  if (!access.allows(user, right, plain))
    throw queues::Refused(queues::Refused::Why::kForbidden, "user '{}' may not {} '{}'", user,
                          sends ? "send to" : "receive from", plain);
}

std::string Client::description() const {
  std::string text = wire.remote();
  if (!user.empty()) text += fmt::format(" (user {:.100})", user);
  if (!container_id.empty()) text += fmt::format(" (container {:.100})", container_id);
  return text;
}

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

const std::string& Link::create_temporary(const Terminus& asked, pn_terminus_t* answer) {
  asked.check_lifetime_policy();
  temporary_ = client_.queues.create_temporary(asked.kind());
  client_.temporaries.insert(temporary_.address);
  pn_terminus_set_address(answer, temporary_.address.c_str());
  return temporary_.address;
}

}  // namespace baton::amqp
