#include "broker/queues/queues.h"

#include <utility>

#include "broker/message/address.h"
#include "broker/queues/parts.h"

// The facade's calls for clients and gateways.
namespace baton::queues {
namespace {

void add_all(Changes& to, const Changes& changes) {
  changes.for_each([&to](const Change& change) { to.add(change); });
}

}  // namespace

Queues::Queues(Scheduler& loop, Store& store, config::BrokerSettings settings, SelectorCompiler compile,
               Task loaded, std::function<void(const std::string& cause)> failed)
    : parts_(std::make_unique<Parts>(loop, store, std::move(settings), std::move(compile))) {
  parts_->context.forward = [this](const std::string& name, Message message) {
    Queue* queue = parts_->catalog.find(name);
    if (queue == nullptr) queue = &parts_->catalog.create({.name = name, .address = name, .shared = true});
    parts_->router.put({queue}, std::move(message));
  };
  parts_->context.loader.scan_state(
      state_key(StateRow::kHeader), state_key(StateRow::kDuplicateId),
      [this, loaded = std::move(loaded), failed = std::move(failed)](const std::vector<Row>& rows) {
        try {
          parts_->catalog.restore(rows);
        } catch (const Error& error) {
          return failed(error.what());
        }
        loaded();
      });
}

Queues::~Queues() = default;

void Queues::quiesce() { parts_->context.batcher.close(); }

MemoryBudget& Queues::memory() { return parts_->context.memory; }

AddressKind Queues::kind_of(const std::string& address, AddressKind asked) const {
  return parts_->catalog.kind_of(split_name(address).address, asked);
}

AddressKind Queues::open_address(const std::string& address, AddressKind kind) {
  parts_->catalog.check_not_deleted(address);
  return parts_->router.open(address, kind);
}

bool Queues::prepare(const Message& message, Task then) {
  return message.duplicate_id.empty() ||
         parts_->context.duplicates.prepare(split_name(message.address).address, std::move(then));
}

void Queues::publish(Message message, const std::string& sender, Task accepted) {
  parts_->router.publish(message, sender);
  parts_->context.batcher.when_confirmed(std::move(accepted));
  parts_->context.batcher.split_if_large();
}

std::uint64_t Queues::room(const std::string& address, AddressKind kind, std::uint64_t message_size) {
  return parts_->router.room(address, kind, message_size);
}

std::uint64_t Queues::disk_credit(std::uint64_t producer, const std::string& address, AddressKind kind,
                                  std::uint64_t message_size) {
  return parts_->router.disk_credit(producer, address, kind, message_size);
}

bool Queues::disk_takes(const std::vector<Message>& messages, std::uint64_t parked_bytes) {
  return parts_->router.disk_takes(messages, parked_bytes);
}

bool Queues::congested() const { return parts_->context.batcher.congested(); }

void Queues::when_room(Task task) {
  (congested() ? parts_->context.progress_waiters : parts_->context.room_waiters).add(std::move(task));
}

void Queues::settle(Receipt receipt, Outcome outcome) {
  Queue* queue = parts_->catalog.find(receipt.queue_id);
  if (queue != nullptr && !queue->definition().deleted)
    queue->settle({receipt.lane, receipt.sequence}, outcome);
}

void Queues::settle_lost(const std::vector<Receipt>& receipts, bool blame_first) {
  Queue* queue = receipts.empty() ? nullptr : parts_->catalog.find(receipts.front().queue_id);
  if (queue != nullptr && !queue->definition().deleted) queue->settle_lost(receipts, blame_first);
}

void Queues::unsubscribe(const std::string& name) {
  Queue* queue = parts_->catalog.find(name);
  if (queue == nullptr || queue->definition().kind != QueueKind::kSubscription) return;
  if (queue->dispatcher().consumer_count() > 0)
    throw Refused(Refused::Why::kConflict, "the subscription '{}' still has consumers", name);
  parts_->catalog.remove(*queue);
}

Queues::Temporary Queues::create_temporary(AddressKind kind) {
  Catalog& catalog = parts_->catalog;
  const std::string name = catalog.temporary_name();
  Definition definition{.name = name, .address = name, .temporary = true};
  catalog.check_room();
  kind == AddressKind::kTopic ? catalog.create_topic(std::move(definition))
                              : void(catalog.create(std::move(definition)));
  const auto remove = [&catalog, name](void* /*nothing*/) {
    if (Queue* queue = catalog.find(name)) catalog.remove(*queue);
    if (catalog.find_topic(name) != nullptr) catalog.remove_topic(name);
  };
  return {name, Handle(&catalog, remove)};
}

void Queues::when_committed(Task task) { parts_->context.batcher.when_committed(std::move(task)); }

void Queues::when_confirmed(Task task) { parts_->context.batcher.when_confirmed(std::move(task)); }

void Queues::set_backlog(const std::string& name, const BacklogOptions& options) {
  check_name(name);
  Queue* backlog = parts_->catalog.find_backlog(name);
  if (backlog == nullptr) backlog = &parts_->catalog.create({.kind = QueueKind::kBacklog, .name = name});
  Definition definition = backlog->definition();
  definition.patterns = options.addresses;
  definition.policy = {.max_messages = 0, .max_bytes = options.max_bytes, .time_to_live = 0ms};
  parts_->catalog.redefine(*backlog, std::move(definition));
}

void Queues::remove_backlog(const std::string& name) {
  if (Queue* backlog = parts_->catalog.find_backlog(name)) parts_->catalog.remove(*backlog);
}

void Queues::filter_backlog(const std::string& name, Filter filter) {
  if (Queue* backlog = parts_->catalog.find_backlog(name)) backlog->filter() = std::move(filter);
}

std::unique_ptr<Feed> Queues::consume_backlog(const std::string& name, Consumer& consumer) {
  Queue* backlog = parts_->catalog.find_backlog(name);
  if (backlog == nullptr) throw Refused(Refused::Why::kNotFound, "there is no backlog '{}'", name);
  return backlog->dispatcher().attach(consumer, {});
}

std::optional<QueueStatus> Queues::find_backlog(const std::string& name) const {
  const Queue* backlog = parts_->catalog.find_backlog(name);
  return backlog == nullptr ? std::nullopt : std::optional(backlog->status());
}

std::uint64_t Queues::next_backlog_sequence(const std::string& name) const {
  const Queue::Lanes& lanes = parts_->catalog.find_backlog(name)->lanes();
  return lanes.empty() ? 1 : lanes.begin()->second.next_sequence();
}

bool Queues::queues_full(const std::string& address, AddressKind kind) {
  return parts_->router.queues_full(address, kind);
}

void Queues::write(const Changes& changes, Task committed) {
  Batcher& batcher = parts_->context.batcher;
  add_all(batcher.changes(), changes);
  if (committed) {
    if (changes.empty()) batcher.write_header();
    batcher.when_committed(std::move(committed));
  }
  batcher.split_if_large();
}

void Queues::park(const std::string& name, Message message) {
  if (!message.address.empty()) message.origin = {message.address, DeadCause::kParked};
  message.expires_at.reset();
  parts_->context.forward(name, std::move(message));
}

void Queues::publish_batch(std::vector<Message> messages, const Changes& changes,
                           std::function<void(Message, const Refused&)> on_refused, Task accepted) {
  Batcher& batcher = parts_->context.batcher;
  add_all(batcher.changes(), changes);
  batcher.do_in_steps([this, messages = std::move(messages), next = std::size_t{0},
                       on_refused = std::move(on_refused), accepted = std::move(accepted)]() mutable {
    for (std::uint64_t work = 0; next < messages.size(); ++work) {
      if (work >= Batcher::kWorkPerStep) return true;
      Message& message = messages[next++];
      try {
        parts_->catalog.check_same_kind(message.address, message.kind);
        work += parts_->router.publish(message, {});
      } catch (const Refused& refused) {
        on_refused(std::move(message), refused);
      }
    }
    when_confirmed(std::move(accepted));
    return false;
  });
}

}  // namespace baton::queues
