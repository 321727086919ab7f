#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/feature_level.h"
#include "broker/queues/administration.h"
#include "broker/queues/backlogs.h"
#include "broker/queues/consuming.h"
#include "broker/queues/preparing.h"
#include "broker/queues/publishing.h"
#include "broker/queues/rules.h"
#include "config/broker_settings.h"
#include "journal/store.h"

namespace baton::queues {

// The live member's queues and topics. A member makes a new one each time it goes live, and uses it only on
// the event loop.
//
// A call to any of its interfaces either takes effect, or throws Refused and changes nothing. Its
// callback runs later, once the journal has committed the change, and never if this object is dropped first.
class Queues {
 public:
  // Becomes the store's observer. No other call may be made before `loaded`. Keys of Table::kState that
  // start with 'q' and all of Table::kMessages belong to the queues.
  Queues(Scheduler& loop, Store& store, config::BrokerSettings settings, SelectorCompiler compile,
         Task loaded, std::function<void(const std::string& cause)> failed);
  // Every Feed and Handle that it gave out must be gone first.
  ~Queues();

  [[nodiscard]] Publishing& publishing() { return publishing_; }
  [[nodiscard]] Consuming& consuming() { return consuming_; }
  [[nodiscard]] Preparing& preparing() { return preparing_; }
  [[nodiscard]] const Preparing& preparing() const { return preparing_; }
  [[nodiscard]] Administration& administration() { return administration_; }
  [[nodiscard]] const Administration& administration() const { return administration_; }
  [[nodiscard]] Rules& rules() { return rules_; }
  [[nodiscard]] Backlogs& backlogs() { return backlogs_; }
  [[nodiscard]] const Backlogs& backlogs() const { return backlogs_; }
  [[nodiscard]] MemoryBudget& memory();
  [[nodiscard]] const config::QueueSettings& settings() const;
  // Only those that config::reload() changes may differ. Queues take new defaults within a few turns of the
  // loop.
  void change_settings(const config::BrokerSettings& settings);

  // What the address is, or would be created as.
  [[nodiscard]] AddressKind kind_of(const std::string& address, AddressKind asked) const;
  // Whether it has a queue, or is a topic.
  [[nodiscard]] bool has_address(std::string_view address) const;
  // The same for an address, and for "address::queue" whether that queue exists.
  [[nodiscard]] bool has(std::string_view name) const;
  // Whether it is a temporary queue that ended with the last live member.
  [[nodiscard]] bool was_taken_away(std::string_view address) const;
  // As Addresses::exists().
  [[nodiscard]] bool exists(std::string_view name, AddressKind asked, bool sending) const;
  [[nodiscard]] bool has_topic(std::string_view name) const;
  // Some of the address's queues and subscriptions.
  [[nodiscard]] std::vector<std::string> names_on(std::string_view address, std::size_t most) const;
  // The queue or subscription of that name, else the topic.
  [[nodiscard]] std::optional<QueueStatus> find(const std::string& name) const;

  // These call `task` once all changes so far are committed, or may be confirmed to producers.
  void when_committed(Task task);
  void when_confirmed(Task task);

  [[nodiscard]] FeatureLevel feature_level() const;
  // Stores the journal's new level with the next entry. The caller has made sure that every member reads it.
  void raise_feature_level(FeatureLevel level);

  // Gives consumers nothing more, for good. All else goes on.
  void stop_deliveries();
  // Whether any consumer holds a message.
  [[nodiscard]] bool has_unsettled() const;
  // Appends the changes so far to the journal, and none afterwards. Later requests get no answer.
  void quiesce();

 private:
  std::unique_ptr<Components> components_;
  Publishing publishing_{*components_};
  Consuming consuming_{*components_};
  Preparing preparing_{*components_};
  Administration administration_{*components_};
  Rules rules_{*components_};
  Backlogs backlogs_{*components_};
};

}  // namespace baton::queues
