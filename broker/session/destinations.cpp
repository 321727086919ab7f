#include "broker/session/destinations.h"

#include <algorithm>

#include "broker/message/address.h"
#include "broker/session/client.h"

namespace baton::session {

using config::Right;

bool Destinations::exists(std::string_view address) const { return client_.queues().has_address(address); }

bool Destinations::was_taken_away(std::string_view address) const {
  return client_.queues().was_taken_away(address);
}

std::optional<queues::QueueStatus> Destinations::find_queue(const std::string& name) const {
  auto found = client_.queues().find(name);
  return found && found->kind != queues::QueueKind::kTopic ? found : std::nullopt;
}

bool Destinations::may_see(std::string_view address) const {
  return std::ranges::any_of(
      std::array{Right::kSend, Right::kReceive, Right::kBrowse, Right::kCreate, Right::kAdminister},
      [&](Right right) { return client_.has_right(right, address); });
}

bool Destinations::has_topic(std::string_view name) const { return client_.queues().has_topic(name); }

std::vector<std::string> Destinations::names_on(std::string_view address, std::size_t most) const {
  return client_.queues().names_on(address, most);
}

std::vector<queues::QueueStatus> Destinations::list() const {
  std::vector<queues::QueueStatus> all = client_.queues().administration().list();
  std::erase_if(all, [this](const queues::QueueStatus& queue) {
    // Whoever knows the name of a temporary address may send to it.
    return queue.kind == queues::QueueKind::kTopic ||
           !(is_temporary(queue.address) ? client_.has_right(Right::kAdminister, queue.address)
                                         : may_see(queue.address));
  });
  return all;
}

bool Destinations::auto_create(std::string_view address) const {
  return client_.queues().rules().policies().for_address(address).auto_create;
}

void Destinations::check_may_create(std::string_view address) const {
  if (!may_see(address))
    throw Refused(Refused::Why::kForbidden, "user '{}' may neither send to '{}' nor receive from it",
                  client_.user(), address);
  if (auto_create(address)) return client_.check_right(Right::kCreateByUse, address);
  if (!client_.has_right(Right::kCreate, address))
    throw Refused(
        Refused::Why::kForbidden,
        "auto_create is off for '{}', and user '{}' may not create it: make it with `baton queue create`",
        address, client_.user());
}

void Destinations::create_queue(const std::string& address, const std::string& name,
                                queues::QueueOptions options) {
  check_may_create(address);
  options.auto_created = auto_create(address);
  client_.queues().administration().create(name == address ? name : address + "::" + name,
                                           AddressKind::kQueue, options, [] {});
}

void Destinations::create_topic(const std::string& name) {
  if (is_pattern(name) && may_see(name)) return;
  if (has_topic(name) && may_see(name)) return;
  check_may_create(name);
  client_.queues().administration().create(name, AddressKind::kTopic, {.auto_created = auto_create(name)},
                                           [] {});
}

Handle Destinations::create_subscription(const NewSubscription& subscription) {
  client_.check_may_consume(subscription.topic);
  if (subscription.queue.durable) client_.check_right(Right::kCreateByUse, subscription.topic);
  if (!has_topic(subscription.topic) && !is_pattern(subscription.topic)) create_topic(subscription.topic);
  return client_.queues().consuming().subscribe({.address = subscription.topic,
                                                 .kind = AddressKind::kTopic,
                                                 .selector = subscription.selector,
                                                 .client = client_.description(),
                                                 .subscription = subscription.queue,
                                                 .ignored_sender = subscription.ignored_sender,
                                                 .options = {subscription.policy}});
}

void Destinations::remove(const queues::QueueStatus& queue) {
  const bool subscription = queue.kind == queues::QueueKind::kSubscription;
  client_.check_right(subscription ? Right::kUnsubscribe : Right::kDelete, queue.address);
  if (queue.consumers > 0) throw Refused(Refused::Why::kConflict, "'{}' still has consumers", queue.name);
  client_.queues().administration().remove(queue.name, [](std::uint64_t /*messages*/) {});
}

}  // namespace baton::session
