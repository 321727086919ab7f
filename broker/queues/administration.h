#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/scheduler.h"
#include "broker/message/refused.h"
#include "broker/queues/consumer.h"
#include "broker/queues/queue_status.h"
#include "broker/queues/selection.h"
#include "broker/queues/stored.h"

namespace baton::queues {

struct Components;

// What operators do with the queues. A name is that of a queue or subscription, else of a topic.
class Administration {
 public:
  using Count = std::function<void(std::uint64_t messages)>;

  static constexpr std::size_t kMaxBrowseBytes = 16 * kMiB;
  static constexpr std::size_t kMaxListedConsumers = 1000;

  explicit Administration(Components& components) : components_(components) {}

  // "topic::name" makes a subscription if `kind` is kTopic or the topic exists.
  void create(const std::string& name, AddressKind kind, const QueueOptions& options, Task done);
  // Creates exactly that kind, or replaces the options of one that exists. A topic has only `auto_created`.
  void define(const std::string& name, QueueKind kind, const QueueOptions& options);
  // Sets the fields of `policy`, and takes those of `unset` from the patterns again.
  void change_policy(const std::string& name, const PolicyChange& policy, Task done,
                     const std::vector<const config::PolicyField*>& unset = {});
  void set_paused(const std::string& name, bool paused, Task done);
  // Detaches its consumers. Removing a topic removes its subscriptions too.
  void remove(const std::string& name, Count done, AddressKind kind = AddressKind::kAny);
  void purge(const std::string& name, const Selection& selection, Count done);
  // If `to` is a subscription, messages that its selector does not pick stay where they are.
  void move(const std::string& name, const std::string& to, const Selection& selection, Count done);
  // Sends dead-lettered and expired messages back to the queues that they came from, if those exist.
  void retry(const std::string& name, const Selection& selection, Count done);
  // Stops early at kMaxBrowseBytes.
  void browse(const std::string& name, const Selection& selection,
              std::function<void(std::vector<Browsed>)> done, BrowseOptions options = {});

  // Sorted by name, without backlogs.
  [[nodiscard]] std::vector<QueueStatus> list() const;
  // Visits the queues and subscriptions whose names come after `after`, in order, until `visit` returns
  // false.
  void visit_queues(std::string_view after, const std::function<bool(const QueueFigures&)>& visit) const;
  void visit_topics(const std::function<void(const QueueFigures&)>& visit) const;
  // For what one of those has shown in this turn of the loop.
  [[nodiscard]] QueueStatus status_of(const QueueFigures& figures) const;
  // As list() without the temporary ones, as they were defined, and each with its depth.
  [[nodiscard]] std::vector<std::pair<Definition, std::uint64_t>> definitions() const;
  // Whether deleting the queue, or with `topic` the topic, would lose messages, also those of a prepared XA
  // transaction.
  [[nodiscard]] bool holds_messages(const std::string& name, bool topic) const;
  // As Policies::sources(). Empty for a topic.
  [[nodiscard]] std::map<std::string, std::string> policy_sources(const std::string& name) const;
  // A few hundred names, the nearest to this one in the alphabet, among which to look for a misspelling.
  [[nodiscard]] std::vector<std::string> names_around(const std::string& name) const;
  // Stops at kMaxListedConsumers.
  [[nodiscard]] std::vector<ConsumerStatus> consumers(const std::string& name) const;
  [[nodiscard]] Statistics statistics() const;

 private:
  Components& components_;
};

}  // namespace baton::queues
