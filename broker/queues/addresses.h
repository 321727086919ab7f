#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "broker/queues/catalog.h"

namespace baton::queues {

// An address that a client named, and what the catalog has under it. Creating or removing a queue or topic
// makes it stale.
struct Address {
  std::string_view text;
  QualifiedName name;
  const Bindings::Binding* binding = nullptr;  // Of name.address. Never null.
  const Definition* topic = nullptr;
  Queue* named = nullptr;  // The queue that "address::queue" names, if it exists.

  [[nodiscard]] bool qualified() const { return !name.queue.empty(); }
  [[nodiscard]] bool has_topic() const { return topic != nullptr; }
  [[nodiscard]] bool has_queues() const { return !binding->queues.empty(); }
  // It is a temporary address that does not exist any more.
  [[nodiscard]] bool gone() const { return !has_queues() && !has_topic() && is_temporary(name.address); }
};

// The rules for what an address means: whether it is a queue or a topic, which queues get its messages, and
// what is created when a client first names it.
class Addresses {
 public:
  Addresses(Context& context, Catalog& catalog) : context_(context), catalog_(catalog) {}

  // The result points into `text`.
  [[nodiscard]] Address look_up(std::string_view text) const;

  // What the address is, or would be created as.
  [[nodiscard]] AddressKind kind_of(const Address& address, AddressKind asked) const;
  // Whether a queue that is made under that name is to be a subscription.
  [[nodiscard]] bool names_subscription(const Address& address, AddressKind asked) const;

  // Whether a producer, or a consumer, can use it without anything being created.
  [[nodiscard]] bool exists(const Address& address, AddressKind asked, bool sending) const;

  // Creates the address if need be and brings `address` up to date, or throws Refused. `options` are for a
  // queue or subscription that it creates.
  void ensure_exists(Address& address, AddressKind asked, const QueueOptions* options = nullptr);
  // The same for a producer, which may name a temporary address that is gone. Returns its messages' kind.
  AddressKind open_for_send(Address& address, AddressKind asked, const QueueOptions* options = nullptr);
  // Creates a queue or subscription, or throws Refused.
  void create_queue(const Address& address, bool subscription, const QueueOptions& options);

  // Throws Refused unless a queue, or a subscription, can have them.
  void check_options(const QueueOptions& options, bool subscription);

  // Adds the existing queues that get a message to the address. The caller must still ask their
  // selectors.
  void queues_behind(const Address& address, AddressKind asked, Bindings::Pick pick, std::vector<Queue*>& out,
                     const Message* message = nullptr);
  // Throws Refused if the address exists only as the other kind.
  void check_same_kind(const Address& address, AddressKind kind);

  // A new name for a temporary address.
  [[nodiscard]] std::string temporary_name() const;
  // Throws Refused for a temporary address that its owner has deleted. One that a failover took away passes.
  void check_not_deleted(const Address& address) const;
  // The temporary queues that the last live member left behind, of which there are at most max_queues.
  void note_taken_away(const std::string& temporary) { taken_away_.insert(temporary); }
  [[nodiscard]] bool was_taken_away(std::string_view temporary) const {
    return taken_away_.contains(temporary);
  }

 private:
  [[nodiscard]] AddressKind kind_for_send(const Address& address, AddressKind asked) const;
  void check_harms_no_other(const Address& address, bool subscription, const QueueOptions& options) const;
  void check_auto_create(std::string_view address) const;

  Context& context_;
  Catalog& catalog_;
  std::set<std::string, std::less<>> taken_away_;
  // Temporary names are UUIDs, and those made since this member went live share their first digits.
  std::string temporary_prefix_ = std::string(kTemporaryPrefix) + Uuid::random().text().substr(0, 8);
};

}  // namespace baton::queues
