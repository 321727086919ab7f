#include "config/read_broker_settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "base/error.h"
#include "base/memory_budget.h"
#include "base/pattern.h"
#include "base/text.h"
#include "config/available_memory.h"

namespace baton::config {
namespace {

constexpr std::uint64_t kSmallestMaxMemory = 16 * kMiB;

template <typename Value>
void assign(Value& setting, std::optional<Value> written) {
  if (written) setting = std::move(*written);
}

std::optional<std::string> read_queue_name(Table& table, Table::Key key) {
  auto name = table.text_or_empty(key);
  if (name && (name->size() > kKiB || printable(*name) != *name || is_pattern(*name) ||
               name->find("::") != std::string::npos))
    table.refuse(key, "expected a queue's name: up to 1024 bytes of printable text, without wildcards or ::");
  return name;
}

QueueSettings read_queues(Table table) {
  QueueSettings queues;
  assign(queues.auto_create, table.boolean("auto_create"));
  assign(queues.topic_by_default, table.boolean("topic_by_default"));
  assign(queues.wildcards_match_queues, table.boolean("wildcards_match_queues"));
  assign(queues.queue_sends_reach_topics, table.boolean("queue_sends_reach_topics"));
  assign(queues.duplicate_window, table.number("duplicate_window", 1));
  assign(queues.cache_size, table.bytes("cache_size"));

  apply_change(queues.policy, read_policy(table, false));
  return queues;
}

Limits read_limits(Table table) {
  constexpr std::uint64_t kLargestStreamedMessage = 16 * kGiB;
  Limits limits;
  assign(limits.max_message_size, table.bytes("max_message_size", 1, kLargestStreamedMessage));
  assign(limits.max_frame_size, table.bytes("max_frame_size", Limits::kSmallestFrame, Limits::kLargestFrame));
  assign(limits.max_transaction_size, table.bytes("max_transaction_size", 1, Limits::kLargestTransaction));
  limits.max_memory = table.bytes("max_memory", kSmallestMaxMemory).value_or(default_max_memory());
  assign(limits.max_connections, table.number("max_connections", 1));
  assign(limits.max_sessions, table.number("max_sessions", 1, 32'767));
  assign(limits.max_links, table.number("max_links", 1));
  assign(limits.max_unsettled, table.number("max_unsettled", 1));
  assign(limits.max_queues, table.number("max_queues", 1));
  assign(limits.max_unread_output, table.bytes("max_unread_output", kMiB));
  assign(limits.min_free_disk, table.bytes("min_free_disk"));
  assign(limits.handshake_timeout, table.duration("handshake_timeout", 1ms, 1h));
  assign(limits.idle_timeout, table.duration("idle_timeout", 0s, 24h));
  return limits;
}

CoreSettings read_core(Table table) {
  CoreSettings core{read_queue_name(table, "queue_prefix").value_or(""),
                    read_queue_name(table, "topic_prefix").value_or("")};
  const auto& [queues, topics] = core;
  if (!queues.empty() && !topics.empty() && (queues.starts_with(topics) || topics.starts_with(queues)))
    table.refuse("topic_prefix",
                 R"(a name must not have both prefixes: use "jms.queue." and "jms.topic.", for example)");
  return core;
}

}  // namespace

PolicyChange read_policy(Table& table, bool for_addresses) {
  PolicyChange policy;
  for (const PolicyField& field : policy_fields()) {
    if (field.is_for_addresses() && !for_addresses) continue;
    try {
      if (const auto text = table.scalar(field.name)) field.set(policy, *text);
    } catch (const UsageError& error) {
      table.refuse(field.name, error.what());
    }
  }
  return policy;
}

std::uint64_t default_max_memory() { return std::max(available_memory() / 2, kSmallestMaxMemory); }

BrokerSettings read_broker_settings(Table& top, std::vector<std::string>& warnings) {
  BrokerSettings settings{read_queues(top.table("queues")), read_limits(top.table("limits")),
                          read_core(top.table("core"))};
  const MemoryBudget budget(settings.limits.max_memory);
  // Not an error: the default budget depends on the machine, and a file must stay valid on a smaller one.
  const auto warn_if_over = [&](Table::Key table, Table::Key key, std::uint64_t bytes, std::uint64_t most) {
    if (bytes <= most || !top.table(table).has(key)) return;
    warnings.push_back(fmt::format("{}.{} is {}, but a limits.max_memory of {} allows only {}", table, key,
                                   format_bytes(bytes), format_bytes(budget.limit()), format_bytes(most)));
  };
  if (settings.limits.max_message_size <= Limits::kLargestMessage)
    warn_if_over("limits", "max_message_size", settings.limits.max_message_size, budget.largest_item());
  warn_if_over("limits", "max_transaction_size", settings.limits.max_transaction_size, budget.largest_item());
  warn_if_over("queues", "cache_size", settings.queues.cache_size, budget.largest_cache());
  return settings;
}

}  // namespace baton::config
