#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "broker/queues/address.h"
#include "broker/queues/queue.h"

namespace baton::queues {

// Which queues and topics exist, and what an address stands for. Queues and topics have separate names.
class Catalog {
 public:
  template <typename Value>
  using ByName = std::map<std::string, Value, std::less<>>;

  // One queue, or else a topic.
  struct Destination {
    Queue* queue = nullptr;
    std::string_view topic;
  };

  Catalog(Context& context, Sweeps& sweeps) : context_(context), sweeps_(sweeps) {}

  // Takes the rows that are read at the start. Throws an Error if they are damaged or of a newer format.
  void restore(const std::vector<Row>& rows);

  [[nodiscard]] Queue* find(std::uint64_t id) const;
  [[nodiscard]] Queue* find(std::string_view name) const;
  [[nodiscard]] Queue* find(const QualifiedName& name) const;
  [[nodiscard]] Queue* find_backlog(std::string_view name) const;
  [[nodiscard]] const Definition* find_topic(std::string_view name) const;
  [[nodiscard]] const ByName<Queue*>& queues() const { return by_name_; }
  [[nodiscard]] const ByName<Queue*>& backlogs() const { return backlogs_; }
  [[nodiscard]] const ByName<Definition>& topics() const { return topics_; }

  // What the address is, or would be created as.
  [[nodiscard]] AddressKind kind_of(std::string_view address, AddressKind asked) const;
  // Creates it if need be and if that is allowed, or throws Refused. Queues that share an address take turns.
  Destination resolve(std::string_view address, AddressKind asked);
  // Adds the subscriptions that get a topic's messages.
  void subscriptions_to(std::string_view topic, std::vector<Queue*>& out) const;
  // Adds the existing queues that a message to the address may go to.
  void queues_behind(std::string_view address, AddressKind asked, std::vector<Queue*>& out) const;

  // Throws Refused if the address exists only as the other kind.
  void check_same_kind(std::string_view address, AddressKind kind) const;
  // Throws Refused at the limit on queues.
  void check_room() const;
  // Throws Refused if dead or expired messages go to that name: whoever took it would get to read them.
  void check_not_reserved(std::string_view name) const;
  // These give the definition its ID.
  Queue& create(Definition definition);
  void create_topic(Definition definition);
  // "address::queue" or a plain name, which must not exist yet.
  Queue& create_named(std::string_view name, AddressKind asked, const PolicyChange& policy);
  // These return how many messages went with it.
  std::uint64_t remove(Queue& queue);
  std::uint64_t remove_topic(const std::string& name);

 private:
  struct Binding {
    std::vector<Queue*> queues;
    std::size_t turn = 0;
  };

  Queue& add(Definition definition, const Tally& tally);
  void bind(Queue& queue);
  void unbind(Queue& queue);
  void dismantle(Queue& queue);
  void bury(Queue& queue);
  void check_auto_create(std::string_view address) const;
  ByName<Binding>& bindings_for(const Definition& definition);

  Context& context_;
  Sweeps& sweeps_;
  std::unordered_map<std::uint64_t, std::unique_ptr<Queue>> by_id_;
  ByName<Queue*> by_name_;
  ByName<Queue*> backlogs_;
  ByName<Definition> topics_;
  // By address: its queues, the subscriptions to a topic, and those to a pattern.
  ByName<Binding> anycast_;
  ByName<Binding> multicast_;
  ByName<Binding> wildcards_;
};

}  // namespace baton::queues
