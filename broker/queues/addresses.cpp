#include "broker/queues/addresses.h"

#include <fmt/format.h>

#include <tuple>

#include "broker/message/refused.h"
#include "broker/queues/format_check.h"

namespace baton::queues {

Address Addresses::look_up(std::string_view text) const {
  const QualifiedName name = split_name(text);
  return {.text = text,
          .name = name,
          .binding = &catalog_.bindings().on(name.address),
          .topic = catalog_.find_topic(name.address),
          .named = name.queue.empty() ? nullptr : catalog_.find(name)};
}

AddressKind Addresses::kind_of(const Address& address, AddressKind asked) const {
  if (asked != AddressKind::kAny) return asked;
  // One consumer's queue on a pattern must not change what the pattern's subscribers get.
  if (is_pattern(address.name.address)) return AddressKind::kTopic;
  if (address.has_queues()) return AddressKind::kQueue;
  const bool topic =
      address.has_topic() || context_.policies.for_address(address.name.address).default_kind == "topic";
  return topic ? AddressKind::kTopic : AddressKind::kQueue;
}

// A send that asks for a topic reaches the queue of that name if there is no such topic, since a new topic
// would drop the message.
AddressKind Addresses::kind_for_send(const Address& address, AddressKind asked) const {
  const AddressKind kind = kind_of(address, asked);
  if (kind == AddressKind::kTopic)
    return !address.has_topic() && address.has_queues() ? AddressKind::kQueue : kind;
  const bool follows = context_.settings.queues.queue_sends_reach_topics || is_temporary(address.text);
  return follows && address.has_topic() && !address.has_queues() ? AddressKind::kTopic : kind;
}

// A queue on an address that is only a topic would take the messages away from the topic's subscribers.
bool Addresses::names_subscription(const Address& address, AddressKind asked) const {
  return address.qualified() &&
         (kind_of(address, asked) == AddressKind::kTopic || (address.has_topic() && !address.has_queues()));
}

void Addresses::check_auto_create(std::string_view address) const {
  if (is_temporary(address))
    throw Refused(Refused::Why::kNotFound, "the temporary address '{}' does not exist any more", address);
  if (!context_.policies.for_address(split_name(address).address).auto_create)
    throw Refused(Refused::Why::kNotFound,
                  "'{}' does not exist, and auto_create is off for it: make it with `baton queue create`",
                  address);
}

void Addresses::ensure_exists(Address& address, AddressKind asked, const QueueOptions* options) {
  const bool plain = !address.qualified();
  if (plain && address.name.address.size() != address.text.size()) split_whole_name(address.text);  // Throws.
  const bool topic = plain && kind_of(address, asked) == AddressKind::kTopic;
  if (topic ? address.has_topic() : plain ? address.has_queues() : address.named != nullptr) return;
  check_auto_create(address.text);
  if (topic) {
    catalog_.create_topic({.name = std::string(address.text), .auto_created = true});
  } else {
    QueueOptions made = options == nullptr ? QueueOptions{} : *options;
    made.auto_created = true;
    create_queue(address, names_subscription(address, asked), made);
  }
  if (plain && !topic && address.has_topic()) {
    context_.warnings.warn(
        context_.loop.now(),
        fmt::format("A client has created a queue '{}' beside the topic of that name. Sends that "
                    "do not ask for the topic now go to the queue; see "
                    "queues.queue_sends_reach_topics",
                    address.text));
  }
  address = look_up(address.text);
}

AddressKind Addresses::open_for_send(Address& address, AddressKind asked, const QueueOptions* options) {
  if (address.gone()) return asked;
  if (!address.qualified()) {
    refuse_pattern(address.text);
    ensure_exists(address, kind_for_send(address, asked), options);
    return kind_of(address, asked);
  }
  if (address.named == nullptr && !names_subscription(address, asked)) refuse_pattern(address.name.address);
  ensure_exists(address, asked, options);
  return address.named->definition().kind == QueueKind::kQueue ? AddressKind::kQueue : AddressKind::kTopic;
}

void Addresses::create_queue(const Address& address, bool subscription, const QueueOptions& options) {
  const std::string_view plain = address.name.address;
  const std::string_view queue = address.qualified() ? address.name.queue : plain;
  check_name(plain);
  check_plain_name(queue);
  if (const Queue* other = catalog_.find(queue))
    throw Refused(Refused::Why::kConflict, "the queue '{}' already exists, as '{}::{}'", queue,
                  other->definition().address, queue);
  check_options(options, subscription);
  // The first release would load such a queue, and then route nothing to it.
  if (!subscription && is_pattern(plain))
    require_feature_level(context_.batcher.feature_level(), FeatureLevel::k2, "a queue on a pattern");
  if (subscription || queue != plain) catalog_.check_not_reserved(plain, queue);
  check_harms_no_other(address, subscription, options);
  catalog_.check_room();
  if (subscription && !is_pattern(plain) && !address.has_topic())
    catalog_.create_topic({.name = std::string(plain), .auto_created = options.auto_created});
  catalog_.create({.kind = subscription ? QueueKind::kSubscription : QueueKind::kQueue,
                   .name = std::string(queue),
                   .address = std::string(plain),
                   .selector = options.selector,
                   .ignored_sender = options.ignored_sender,
                   .shared = options.shared,
                   .auto_created = options.auto_created,
                   .policy = options.policy});
}

// With options in a name, a client could make the broker drop what other clients send.
void Addresses::check_harms_no_other(const Address& address, bool subscription,
                                     const QueueOptions& options) const {
  const PolicyChange& policy = options.policy;
  if (!options.auto_created || !(policy.ring_size || policy.last_value_key || policy.non_destructive)) return;
  const Definition queue{.name = std::string(queue_in(address.text)),
                         .address = std::string(address.name.address)};
  catalog_.check_not_reserved("", queue.name);
  if (context_.policies.takes_dead_letters(queue) || (!subscription && address.has_queues()))
    throw Refused(
        Refused::Why::kForbidden,
        "'{}' takes messages that are meant for other queues, so only an operator can give it such options",
        address.text);
}

bool Addresses::exists(const Address& address, AddressKind asked, bool sending) const {
  if (address.qualified()) return address.named != nullptr;
  const AddressKind kind = sending ? kind_for_send(address, asked) : kind_of(address, asked);
  return kind == AddressKind::kTopic ? address.has_topic() || is_pattern(address.text) : address.has_queues();
}

void Addresses::check_options(const QueueOptions& options, bool subscription) {
  const FeatureLevel level = context_.batcher.feature_level();
  check_policy(options.policy, false, level);
  std::ignore = context_.filter_within_quota(options.selector);
  if (subscription) return;
  if (!options.selector.empty()) require_feature_level(level, FeatureLevel::k2, "a selector on a queue");
  if (!options.ignored_sender.empty() || !options.shared)
    throw Refused(Refused::Why::kInvalid, "no_local and shared are only for a subscription");
}

void Addresses::queues_behind(const Address& address, AddressKind asked, Bindings::Pick pick,
                              std::vector<Queue*>& out, const Message* message) {
  if (address.qualified()) {
    if (address.named != nullptr) out.push_back(address.named);
    return;
  }
  const bool topic = kind_for_send(address, asked) == AddressKind::kTopic;
  if (topic) {
    out.insert(out.end(), address.binding->subscriptions.begin(), address.binding->subscriptions.end());
  } else {
    address.binding->add_queues(pick, out, message);
    catalog_.bindings().add_wildcard_queues(address.text, pick, out, message);
  }
  if (topic || asked == AddressKind::kTopic || context_.settings.queues.wildcards_match_queues)
    catalog_.bindings().add_wildcard_subscriptions(address.text, out);
}

void Addresses::check_same_kind(const Address& address, AddressKind kind) {
  const bool queue = address.has_queues();
  if (kind == AddressKind::kAny || address.qualified() || queue == address.has_topic() ||
      queue == (kind == AddressKind::kQueue))
    return;
  std::vector<Queue*> by_wildcard;
  if (queue) catalog_.bindings().add_wildcard_subscriptions(address.text, by_wildcard);
  if (by_wildcard.empty())
    throw Refused(Refused::Why::kConflict, "'{}' is a {} here, and the message is for a {}", address.text,
                  queue ? "queue" : "topic", queue ? "topic" : "queue");
}

std::string Addresses::temporary_name() const {
  return temporary_prefix_ + Uuid::random().text().substr(temporary_prefix_.size() - kTemporaryPrefix.size());
}

void Addresses::check_not_deleted(const Address& address) const {
  if (address.gone() && address.text.starts_with(temporary_prefix_)) check_auto_create(address.text);
}

}  // namespace baton::queues
