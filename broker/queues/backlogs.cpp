#include "broker/queues/backlogs.h"

#include <utility>

#include "broker/message/address.h"
#include "broker/queues/components.h"

namespace baton::queues {
namespace {

void add_all(Changes& to, const Changes& changes) {
  changes.for_each([&to](const Change& change) { to.add(change); });
}

}  // namespace

void Backlogs::set_backlog(const std::string& name, const BacklogOptions& options) {
  check_name(name);
  Queue* backlog = components_.catalog.find_backlog(name);
  if (backlog == nullptr) backlog = &components_.catalog.create({.kind = QueueKind::kBacklog, .name = name});
  Definition definition = backlog->definition();
  definition.patterns = options.addresses;
  definition.policy = {.max_messages = 0, .max_bytes = options.max_bytes, .time_to_live = 0ms};
  components_.catalog.redefine(*backlog, std::move(definition));
}

void Backlogs::remove_backlog(const std::string& name) {
  if (Queue* backlog = components_.catalog.find_backlog(name)) components_.catalog.remove(*backlog);
}

void Backlogs::filter_backlog(const std::string& name, Filter filter) {
  if (Queue* backlog = components_.catalog.find_backlog(name)) backlog->filter() = std::move(filter);
}

std::unique_ptr<Feed> Backlogs::consume_backlog(const std::string& name, Consumer& consumer) {
  Queue* backlog = components_.catalog.find_backlog(name);
  if (backlog == nullptr) throw Refused(Refused::Why::kNotFound, "there is no backlog '{}'", name);
  return backlog->distributor().attach(consumer, {});
}

std::optional<QueueStatus> Backlogs::find_backlog(const std::string& name) const {
  const Queue* backlog = components_.catalog.find_backlog(name);
  return backlog == nullptr ? std::nullopt : std::optional(backlog->status());
}

std::uint64_t Backlogs::next_backlog_sequence(const std::string& name) const {
  const Queue::Subqueues& subqueues = components_.catalog.find_backlog(name)->subqueues();
  return subqueues.empty() ? 1 : subqueues.begin()->second.next_sequence();
}

bool Backlogs::queues_full(const std::string& address, AddressKind kind) {
  return components_.router.queues_full(address, kind);
}

bool Backlogs::disk_takes(const std::vector<Message>& messages, std::uint64_t parked_bytes) {
  return components_.router.disk_takes(messages, parked_bytes);
}

void Backlogs::write(const Changes& changes, Task committed) {
  Batcher& batcher = components_.context.batcher;
  add_all(batcher.changes(), changes);
  if (committed) {
    if (changes.empty()) batcher.write_header();
    batcher.when_committed(std::move(committed));
  }
  batcher.split_if_large();
}

void Backlogs::park(const std::string& name, Message message) {
  if (!message.address.empty()) message.origin = {message.address, DeadCause::kParked};
  message.expires_at.reset();
  components_.router.put(name, std::move(message), {});
}

void Backlogs::publish_batch(std::vector<Message> messages, const Changes& changes,
                             std::function<void(Message, const Refused&)> on_refused, Task accepted,
                             std::function<void(const std::string& topic)> on_unrouted) {
  Batcher& batcher = components_.context.batcher;
  add_all(batcher.changes(), changes);
  Duplicates::Pins pins;
  for (const Message& message : messages)
    if (!message.duplicate_id.empty())
      components_.context.duplicates.pin(split_name(message.address).address, pins);
  batcher.do_in_steps([this, pins = std::move(pins), messages = std::move(messages), next = std::size_t{0},
                       on_refused = std::move(on_refused), accepted = std::move(accepted),
                       on_unrouted = std::move(on_unrouted)]() mutable {
    const std::uint64_t& unrouted = components_.context.statistics.unrouted;
    std::string address;  // A copy, since publishing takes the message.
    for (std::uint64_t work = 0; next < messages.size(); ++work) {
      if (work >= Batcher::kWorkPerStep) return true;
      Message& message = messages[next++];
      try {
        components_.addresses.check_same_kind(components_.addresses.look_up(message.address), message.kind);
        const std::uint64_t unrouted_before = unrouted;
        address = message.address;
        work += components_.router.publish(message, {}, true);
        if (on_unrouted && unrouted != unrouted_before) on_unrouted(address);
      } catch (const Refused& refused) {
        on_refused(std::move(message), refused);
      }
    }
    components_.context.batcher.when_confirmed(std::move(accepted));
    return false;
  });
}

}  // namespace baton::queues
