#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/scheduler.h"
#include "broker/queues/divert.h"
#include "broker/queues/policies.h"

namespace baton::queues {

struct Components;

// What operators define beside queues: policies by pattern, and diverts. Call when_in_force() after a change.
class Rules {
 public:
  static constexpr std::size_t kMaxPolicies = 100'000;
  static constexpr std::size_t kMaxDiverts = 10'000;

  explicit Rules(Components& components) : components_(components) {}

  [[nodiscard]] const Policies& policies() const;
  // Replaces the pattern's whole policy.
  void set_policy(const std::string& pattern, const PolicyChange& policy);
  void remove_policy(const std::string& pattern);

  [[nodiscard]] DivertsByName diverts() const;
  // The caller has checked for a loop. One that exists for a moment does no harm.
  void set_divert(const std::string& name, const Divert& divert);
  void remove_divert(const std::string& name);

  // Calls `done` once every queue follows the policies, and all changes so far are committed.
  void when_in_force(const Task& done);
  // Repeats `step` until it returns false. All its changes go into one journal entry.
  void in_one_entry(std::function<bool()> step);

  // These take rows that the journal already has.
  void restore_policy(const std::string& pattern, const PolicyChange& policy);
  void restore_divert(const std::string& name, const Divert& divert);

 private:
  void refresh_from(const std::string& name, const Task& done);
  // `change` is 1 or -1.
  void count(const std::string& pattern, int change);
  void count(const Divert& divert, int change);

  Components& components_;
};

}  // namespace baton::queues
