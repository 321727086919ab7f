#include "broker/queues/queues.h"

#include <tuple>
#include <utility>

#include "broker/queues/address.h"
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

AddressKind Queues::kind_of(const std::string& address, AddressKind asked) const {
  return parts_->catalog.kind_of(split_name(address).address, asked);
}

AddressKind Queues::open_address(const std::string& address, AddressKind kind) {
  const auto destination = parts_->catalog.resolve(address, kind);
  return destination.queue != nullptr && destination.queue->definition().kind == QueueKind::kQueue
             ? AddressKind::kQueue
             : AddressKind::kTopic;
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

void Queues::commit(Transaction& transaction, Task committed) {
  parts_->router.publish_all(transaction.messages, transaction.sender);
  transaction.messages.clear();
  for (const auto& [receipt, outcome] : std::exchange(transaction.settlements, {})) settle(receipt, outcome);
  parts_->context.batcher.when_confirmed(std::move(committed));
  parts_->context.batcher.split_if_large();
}

std::uint64_t Queues::room(const std::string& address, AddressKind kind, std::uint64_t message_size) {
  return parts_->router.room(address, kind, message_size);
}

bool Queues::congested() const { return parts_->context.batcher.congested(); }

void Queues::when_room(Task task) {
  (congested() ? parts_->context.progress_waiters : parts_->context.room_waiters).add(std::move(task));
}

Queue& Queues::Parts::subscription_for(const ConsumeRequest& request) {
  const NamedSubscription wanted = request.subscription.value_or(NamedSubscription{Uuid::random().text()});
  check_plain_name(wanted.name);
  Queue* old = catalog.find(wanted.name);
  if (old != nullptr) {
    const Definition& stored = old->definition();
    if (stored.kind != QueueKind::kSubscription)
      throw Refused(Refused::Why::kConflict, "'{}' is a queue, so no subscription can have that name",
                    wanted.name);
    const bool same = request.address.empty() ||
                      (stored.address == request.address && stored.selector == request.selector &&
                       stored.ignored_sender == request.ignored_sender && stored.temporary != wanted.durable);
    const bool shareable = same && stored.shared && (wanted.shared || request.address.empty());
    if (old->dispatcher().consumer_count() > 0 && !shareable)
      throw Refused(Refused::Why::kConflict, "the subscription '{}' is in use{}", wanted.name,
                    same ? "" : " with another topic or selector");
    if (same) {
      if (Definition shared = stored; wanted.shared && !std::exchange(shared.shared, true))
        old->redefine(std::move(shared));
      return *old;
    }
  } else if (request.address.empty()) {
    throw Refused(Refused::Why::kNotFound, "there is no subscription '{}'", wanted.name);
  }

  check_name(request.address);
  if (request.subscription) catalog.check_not_reserved(wanted.name);
  std::ignore = context.filter_for(request.selector);
  if (!is_pattern(request.address)) catalog.resolve(request.address, AddressKind::kTopic);
  old != nullptr ? void(catalog.remove(*old)) : catalog.check_room();
  return catalog.create({.kind = QueueKind::kSubscription,
                         .name = wanted.name,
                         .address = request.address,
                         .selector = request.selector,
                         .ignored_sender = request.ignored_sender,
                         .temporary = !wanted.durable,
                         .shared = wanted.shared});
}

std::unique_ptr<Feed> Queues::consume(const ConsumeRequest& request, Consumer& consumer) {
  Catalog& catalog = parts_->catalog;
  ReaderOptions options{.client = request.client, .selector = request.selector};
  const bool qualified = !split_name(request.address).queue.empty();
  Queue* queue = nullptr;
  if (request.address.empty() ||
      (!qualified && catalog.kind_of(request.address, request.kind) == AddressKind::kTopic)) {
    queue = &parts_->subscription_for(request);
  } else {
    options.filter = parts_->context.filter_for(request.selector);
    options.browse = request.browse;
    queue = catalog.find(request.address);
    if (queue == nullptr || queue->definition().address != request.address)
      queue = catalog.resolve(request.address, request.kind).queue;
  }
  if (queue->definition().kind == QueueKind::kSubscription && queue->definition().temporary) {
    options.on_detached = [&catalog, queue] {
      if (queue->dispatcher().consumer_count() == 0) catalog.remove(*queue);
    };
  }
  return queue->dispatcher().attach(consumer, std::move(options));
}

void Queues::settle(Receipt receipt, Outcome outcome) {
  Queue* queue = parts_->catalog.find(receipt.queue_id);
  if (queue != nullptr && !queue->definition().deleted)
    queue->settle({receipt.lane, receipt.sequence}, outcome);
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
  const std::string name = std::string(kTemporaryPrefix) + Uuid::random().text();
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
  backlog->redefine(std::move(definition));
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
                           const std::function<void(Message, const Refused&)>& on_refused, Task accepted) {
  for (Message& message : messages) {
    try {
      parts_->catalog.check_same_kind(message.address, message.kind);
      parts_->router.publish(message, {});
    } catch (const Refused& refused) {
      on_refused(std::move(message), refused);
    }
  }
  parts_->context.batcher.when_confirmed(std::move(accepted));
  write(changes, nullptr);
}

}  // namespace baton::queues
