#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "broker/queues/divert.h"
#include "broker/queues/policies.h"
#include "config/accounts.h"
#include "replication/gateway/definition.h"

namespace baton::definitions {

inline constexpr std::size_t kMaxFileBytes = 4 * kMiB;

// All that operators define in the journal.
struct Definitions {
  // A queue is "address::name" unless the two are the same, and a subscription always.
  using Queues = std::map<std::string, queues::QueueOptions, std::less<>>;

  queues::Policies::ByPattern policies;
  Queues queues;
  Queues topics;
  Queues subscriptions;
  queues::DivertsByName diverts;
  config::Accounts accounts;
  std::map<std::string, gateway::SenderSettings, std::less<>> gateways;
};

// In the order in which they are applied.
enum class Section : std::uint8_t {
  kPolicies,
  kQueues,
  kTopics,
  kSubscriptions,
  kDiverts,
  kUsers,
  kRights,
  kGateways
};
// As a file has it: "policies".
std::string_view name_of(Section section);

// The keys of one table in a file, with their values as TOML.
using Fields = std::vector<std::pair<std::string_view, std::string>>;
using Entries = std::map<std::pair<Section, std::string>, Fields>;
Entries entries_of(const Definitions& definitions);

std::string text_of(const Definitions& definitions);
// Throws a UsageError that names `file`, the line and the key.
Definitions read_definitions(std::string_view text, const std::string& file);

}  // namespace baton::definitions
