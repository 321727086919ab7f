#include "broker/queues/publishing.h"

#include <memory>
#include <utility>

#include "broker/message/address.h"
#include "broker/queues/commit.h"
#include "broker/queues/consuming.h"

namespace baton::queues {

AddressKind Publishing::open_address(const std::string& address, AddressKind kind,
                                     const QueueOptions* options) {
  Address found = components_.addresses.look_up(address);
  components_.addresses.check_not_deleted(found);
  return components_.addresses.open_for_send(found, kind, options);
}

bool Publishing::prepare(const Message& message, Task then) {
  return message.duplicate_id.empty() ||
         components_.context.duplicates.prepare(split_name(message.address).address, std::move(then));
}

void Publishing::publish(Message message, const std::string& sender, Task accepted) {
  components_.router.publish(message, sender);
  components_.context.batcher.when_confirmed(std::move(accepted));
  components_.context.batcher.split_if_large();
}

Parts Publishing::begin_parts(const std::string& address) {
  components_.router.check_streaming(address);
  const std::uint64_t id = components_.context.batcher.new_id();
  return {.id = id, .hold = components_.context.parts.hold(id)};
}

void Publishing::add_part(Parts& parts, const Buffer& bytes) {
  components_.context.disk.check_part(bytes.size());
  components_.context.parts.add(parts, bytes);
}

bool Publishing::parts_congested() const { return components_.context.parts.busy(); }

void Publishing::when_part_committed(Task task) { components_.context.progress_waiters.add(std::move(task)); }

std::uint64_t Publishing::room(const std::string& address, AddressKind kind, std::uint64_t message_size) {
  return components_.router.room(address, kind, message_size);
}

bool Publishing::holds_back(const std::string& address, AddressKind kind) {
  return components_.router.holds_back(address, kind);
}

std::uint64_t Publishing::disk_credit(std::uint64_t producer, const std::string& address, AddressKind kind,
                                      std::uint64_t message_size) {
  return components_.router.disk_credit(producer, address, kind, message_size);
}

bool Publishing::congested() const { return components_.context.congested(); }

void Publishing::when_room(Task task) {
  (congested() ? components_.context.progress_waiters : components_.context.room_waiters)
      .add(std::move(task));
}

void Publishing::commit(Transaction transaction, std::function<void(const Refused* refused)> done) {
  std::make_shared<Commit>(components_, std::move(transaction), std::move(done))->start();
}

// All in one turn: the consumer may leave next, and its groups must not go to another before these are back.
void Publishing::roll_back(Transaction transaction) {
  for (const auto& [receipt, outcome] : std::exchange(transaction.settlements, {}))
    Consuming(components_).settle(receipt, Outcome::kFailed);
}

}  // namespace baton::queues
