#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/ids.h"
#include "broker/message/address.h"
#include "broker/queues/bindings.h"
#include "broker/queues/queue.h"

namespace baton::queues {

QueueStatus topic_status(const Definition& topic);

// Which queues and topics exist, and what an address stands for. Queues and topics have separate names.
class Catalog {
 public:
  template <typename Value>
  using ByName = std::map<std::string, Value, std::less<>>;

  Catalog(Context& context, Sweeps& sweeps) : context_(context), sweeps_(sweeps) {}

  // Takes the rows that are read at the start. Throws an Error if they are damaged or of a newer format.
  void restore(const std::vector<Row>& rows);

  [[nodiscard]] Queue* find(std::uint64_t id) const;
  [[nodiscard]] Queue* find(std::string_view name) const;
  [[nodiscard]] Queue* find(const QualifiedName& name) const;
  // Takes a plain name or "address::queue".
  [[nodiscard]] Queue* find_any(std::string_view name) const;
  [[nodiscard]] Queue* find_backlog(std::string_view name) const;
  [[nodiscard]] const Definition* find_topic(std::string_view name) const;
  [[nodiscard]] const ByName<Queue*>& queues() const { return by_name_; }
  [[nodiscard]] const ByName<Definition>& topics() const { return topics_; }

  // What the address is, or would be created as.
  [[nodiscard]] AddressKind kind_of(std::string_view address, AddressKind asked) const;
  // What a send to the address reaches. That is the queue of that name if the sender asks for a topic and
  // there is none, since a new topic would drop the message.
  [[nodiscard]] AddressKind kind_for_send(std::string_view address, AddressKind asked) const;

  // Makes sure that a plain address or "address::queue" exists, or throws Refused. Returns the queue that the
  // second names, and null for the first. `selector` is for a subscription that it creates.
  Queue* resolve(std::string_view address, AddressKind asked, const std::string& selector = {});

  // Adds the existing queues that get a message to the address, their selectors apart.
  void queues_behind(std::string_view address, AddressKind asked, Bindings::Pick pick,
                     std::vector<Queue*>& out);

  Bindings& bindings() { return bindings_; }

  // Throws Refused if the address exists only as the other kind.
  void check_same_kind(std::string_view address, AddressKind kind);

  // A new name for a temporary address.
  [[nodiscard]] std::string temporary_name() const;
  // Whether it is a temporary address that does not exist.
  [[nodiscard]] bool is_gone(std::string_view address) const;
  // Throws Refused for a temporary address that its owner has deleted, unlike one that a failover took away.
  void check_not_deleted(std::string_view address) const;

  // Throws Refused at the limit on queues.
  void check_room() const;
  // Throws Refused if dead or expired messages go to that name: whoever took it would get to read them.
  void check_not_reserved(std::string_view name) const;
  // These give the definition its ID.
  Queue& create(Definition definition);
  void create_topic(Definition definition);
  // "address::queue" or a plain name, which must not exist yet.
  Queue& create_named(std::string_view name, AddressKind asked, const PolicyChange& policy,
                      const std::string& selector);
  // Whether create_named() would make a subscription.
  [[nodiscard]] bool names_subscription(std::string_view name, AddressKind asked) const;

  // Keeps its name, address and kind.
  void redefine(Queue& queue, Definition definition);
  // Returns how many messages went with it.
  std::uint64_t remove(Queue& queue);
  // With its subscriptions. If there are many, some of them and the topic go in later turns of the loop.
  void remove_topic(const std::string& name, std::function<void(std::uint64_t messages)> done = nullptr,
                    std::uint64_t messages = 0);

 private:
  Queue& add(Definition definition, const Tally& tally);
  void bind(Queue& queue);
  void unbind(Queue& queue);
  void dismantle(Queue& queue);
  void bury(Queue& queue);
  void check_auto_create(std::string_view address) const;
  [[nodiscard]] bool has_queues(std::string_view address) const {
    return !bindings_.queues_on(address).empty();
  }
  void count_reserved(const Queue& queue, int change);

  Context& context_;
  Sweeps& sweeps_;
  std::unordered_map<std::uint64_t, std::unique_ptr<Queue>> by_id_;
  ByName<Queue*> by_name_;
  ByName<Queue*> backlogs_;
  ByName<Definition> topics_;
  Bindings bindings_;
  ByName<int> reserved_;  // How many policies name each dead-letter and expiry queue.
  // Temporary names are UUIDs, and those made since this member went live share their first digits.
  std::string temporary_prefix_ = std::string(kTemporaryPrefix) + Uuid::random().text().substr(0, 8);
};

}  // namespace baton::queues
