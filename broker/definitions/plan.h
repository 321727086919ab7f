#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "broker/definitions/definitions.h"

namespace baton::definitions {

// The broker at one moment.
struct Snapshot {
  Definitions definitions;
  std::map<std::pair<Section, std::string>, std::uint64_t> depths;  // Of queues, subscriptions and gateways.
  config::QueueSettings settings;
};

struct Change {
  // kTrim changes nothing itself. It says that the other changes make a queue drop messages.
  enum class Action : std::uint8_t { kDelete, kCreate, kChange, kTrim };

  Action action;
  Section section;
  std::string name;
  std::string detail;
  std::uint64_t messages = 0;  // The most that it deletes.
};

// "delete", "create", "change", "trim"
std::string_view name_of(Change::Action action);

struct Plan {
  Definitions wanted;
  std::vector<Change> changes;  // In the order in which to make them.

  [[nodiscard]] std::uint64_t messages() const;
};

// With `prune`, it also deletes what `wanted` lacks, except what clients have made. Throws an Error if the
// result would not be valid.
Plan make_plan(const Snapshot& now, Definitions wanted, bool prune);

}  // namespace baton::definitions
