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

#include "broker/message/address.h"
#include "broker/queues/bindings.h"
#include "broker/queues/queue.h"

namespace baton::queues {

QueueStatus topic_status(const Definition& topic);

// Owns the queues and topics, and finds them by name, ID or address. A queue and a topic may have the same
// name.
class Catalog {
 public:
  template <typename Value>
  using ByName = std::map<std::string, Value, std::less<>>;

  // `on_auto_delete` is called when a queue gets that policy.
  Catalog(Context& context, Sweeps& sweeps, DeadLetters& dead_letters, Task on_auto_delete)
      : context_(context),
        sweeps_(sweeps),
        dead_letters_(dead_letters),
        on_auto_delete_(std::move(on_auto_delete)),
        charge_(context.definitions_quota) {}

  [[nodiscard]] Queue* find(std::uint64_t id) const;
  [[nodiscard]] Queue* find(std::string_view name) const;
  [[nodiscard]] Queue* find(const QualifiedName& name) const;
  // Takes a plain name or "address::queue".
  [[nodiscard]] Queue* find_any(std::string_view name) const;
  [[nodiscard]] Queue* find_backlog(std::string_view name) const;
  [[nodiscard]] const Definition* find_topic(std::string_view name) const;
  [[nodiscard]] const ByName<Queue*>& queues() const { return by_name_; }
  [[nodiscard]] const ByName<Definition>& topics() const { return topics_; }

  Bindings& bindings() { return bindings_; }

  // Throws Refused at the limit on queues, or on their memory.
  void check_room() const;
  // Throws Refused if dead or expired messages go to that name, since a client that took it could read them.
  void check_not_reserved(std::string_view address, std::string_view name) const;
  // These give the definition its ID.
  Queue& create(Definition definition);
  void create_topic(Definition definition, bool within_limits = true);
  // These take one that the journal already has.
  Queue& add(Definition definition, const Tally& tally);
  void add_topic(Definition definition);

  // Keeps its name, address and kind.
  void redefine(Queue& queue, Definition definition);
  // Gives it what the patterns now say.
  void refresh_policy(Queue& queue);
  // An operator has taken charge of a topic that a client made, or the reverse.
  void set_auto_created(const std::string& topic, bool auto_created);

  // Returns how many messages went with it.
  std::uint64_t remove(Queue& queue);
  // With its subscriptions. If there are many, some of them and the topic go in later turns of the loop.
  void remove_topic(const std::string& name, std::function<void(std::uint64_t messages)> done = nullptr,
                    std::uint64_t messages = 0);
  // Removes the messages and rows of a queue that is marked as deleted.
  void finish_removal(Queue& queue);

 private:
  void bind(Queue& queue);
  void unbind(Queue& queue);
  void erase(Queue& queue);
  [[nodiscard]] bool has_queues(std::string_view address) const {
    return !bindings_.on(address).queues.empty();
  }
  // `change` is 1 or -1.
  void count(const Queue& queue, int change);
  void count_memory(const Definition& definition, int change);

  Context& context_;
  Sweeps& sweeps_;
  DeadLetters& dead_letters_;
  Task on_auto_delete_;
  MemoryQuota::Charge charge_;
  std::unordered_map<std::uint64_t, std::unique_ptr<Queue>> by_id_;
  ByName<Queue*> by_name_;
  ByName<Queue*> backlogs_;
  ByName<Definition> topics_;
  Bindings bindings_;
  ByName<int> reserved_;  // How many policies name each dead-letter and expiry queue, also as "topic::name".
};

}  // namespace baton::queues
