#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/pattern_index.h"
#include "broker/queues/stored.h"
#include "config/broker_settings.h"

namespace baton::queues {

// The policies by pattern, and the rule by which a queue gets each field: from itself, else from the most
// specific pattern that sets it, else from the settings.
class Policies {
 public:
  using ByPattern = std::map<std::string, PolicyChange, std::less<>>;

  explicit Policies(const config::QueueSettings& settings);

  [[nodiscard]] const ByPattern& all() const { return all_; }
  void set(const std::string& pattern, const PolicyChange& policy);
  void erase(const std::string& pattern);

  [[nodiscard]] config::QueuePolicy for_address(std::string_view address) const;
  // With the names of its own dead-letter and expiry queues filled in.
  [[nodiscard]] config::QueuePolicy for_queue(const Definition& queue) const;
  // For each field's name: "queue", "settings" or "pattern PATTERN".
  [[nodiscard]] std::map<std::string, std::string> sources(const Definition& queue) const;
  // Whether its name is one to which the broker moves messages.
  [[nodiscard]] bool takes_dead_letters(const Definition& queue) const;
  // Whether any address may have auto_delete.
  [[nodiscard]] bool deletes_any() const { return defaults_.auto_delete || deleting_ > 0; }

 private:
  // The least specific first.
  [[nodiscard]] std::vector<const ByPattern::value_type*> matching(std::string_view address) const;

  config::QueuePolicy defaults_;
  ByPattern all_;
  PatternIndex<const ByPattern::value_type*> index_;
  std::size_t deleting_ = 0;
};

// Throws Refused if one queue, or a pattern, cannot have this policy in a journal of that level.
void check_policy(const PolicyChange& policy, bool for_pattern, FeatureLevel level);

}  // namespace baton::queues
