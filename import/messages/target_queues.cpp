#include "import/messages/target_queues.h"

#include <nlohmann/json.hpp>

#include "base/parse.h"
#include "broker/core/names.h"
#include "broker/selector/core_spelling.h"
#include "net/http.h"

namespace baton::message_import {
namespace {

// The names that Baton may have for a multicast queue. A missing one is created under the first.
std::vector<std::string> subscription_names(const std::string& name) {
  // Artemis's name for an AMQP client's shared subscription without a client ID.
  constexpr std::string_view kGlobal = ":global";
  if (name.ends_with(kGlobal))
    return {session::queue_name_of(
        {.name = name.substr(0, name.size() - kGlobal.size()), .global = true, .durable = true}, "")};
  const auto named = core::NamedSubscription::parse(name, /*durable=*/true);
  if (!named) return {name};
  // A name without a client ID is a Core client's shared subscription, or a queue that consumers name as
  // ADDRESS::QUEUE. Both find it under its plain name.
  if (named->subscription.global) return {name, named->queue()};
  return {named->queue(), name};
}

std::string description(const TargetQueue& queue) {
  return fmt::format(
      "a {} on \"{}\" with {}", queue.subscription ? "subscription" : "queue", queue.address,
      queue.selector.empty() ? "no selector" : fmt::format("the selector \"{}\"", queue.selector));
}

}  // namespace

void TargetQueues::refresh() {
  queues_.clear();
  for (const auto& queue : options_.admin("GET", "/api/queues", nullptr)) {
    if (queue.at("kind") == "topic") continue;
    const auto count = [&](const char* field) { return queue.at(field).get<std::uint64_t>(); };
    const std::string name = queue.at("name");
    queues_[name] = {
        .name = name,
        .address = queue.at("address"),
        .subscription = queue.at("kind") == "subscription",
        .selector = queue.at("selector").is_null() ? "" : queue.at("selector").get<std::string>(),
        .consumers = count("consumers"),
        .tally = {count("depth"), count("acknowledged") + count("expired") + count("dead_lettered") +
                                      queue.value("dropped", std::uint64_t{0})}};
  }
}

const TargetQueue& TargetQueues::at(const std::string& name) const {
  const auto found = queues_.find(name);
  if (found == queues_.end()) throw Error("the queue \"{}\" has been deleted in Baton", name);
  return found->second;
}

void TargetQueues::put(const std::string& name, const nlohmann::ordered_json& fields) const {
  options_.admin("PUT", "/api/queues/" + net::percent_encode(name), fields);
}

TargetQueue TargetQueues::counterpart_of(const SourceQueue& source) {
  const auto filter =
      source.multicast ? core::CoreFilter::parse(source.filter) : core::CoreFilter{source.filter};
  const auto names = source.multicast ? subscription_names(source.name) : std::vector{source.name};
  TargetQueue wanted{.name = names.front(),
                     .address = source.address,
                     .subscription = source.multicast,
                     .selector = trimmed(filter.selector).empty() ? "" : filter.selector};
  for (const std::string& name : names) {
    const auto found = queues_.find(name);
    if (found == queues_.end()) continue;
    const TargetQueue& existing = found->second;
    // An application that resumed a subscription with another selector would replace it, and lose its
    // messages.
    if (existing.address == wanted.address && existing.subscription == wanted.subscription &&
        (!wanted.subscription || same_selector(existing.selector, wanted.selector)))
      return existing;
    if (name == wanted.name)
      throw Error("in Baton it is {}, and in Artemis {}", description(existing), description(wanted));
  }
  nlohmann::ordered_json fields{{source.multicast ? "topic" : "queue", true}};
  if (!wanted.selector.empty()) fields["selector"] = wanted.selector;
  if (!filter.ignored_sender.empty()) fields["no_local"] = filter.ignored_sender;
  put(!source.multicast && wanted.name == wanted.address ? wanted.name : wanted.qualified(), fields);
  return queues_[wanted.name] = wanted;
}

void TargetQueues::check_keeps(const TargetQueue& queue, std::uint64_t coming) const {
  const auto policy =
      options_.admin("GET", "/api/queues/" + net::percent_encode(queue.name), nullptr).at("policy");
  const auto limit = [&](const char* field) { return policy.value(field, std::uint64_t{0}); };
  const auto overflows = [&](const char* field) {
    return limit(field) > 0 && queue.tally.depth + coming > limit(field);
  };
  if (overflows("ring_size"))
    throw Error("its ring_size of {} would drop messages. Raise that for the import", limit("ring_size"));
  if (policy.value("when_full", "") == "drop" && (limit("max_bytes") > 0 || overflows("max_messages")))
    throw Error(
        "it drops messages when it is full. Give it `baton queue update --when-full hold` for the import");
}

TargetQueue TargetQueues::own_queue(const std::string& name) {
  put(name, {{"queue", true},
             {"max_messages", 0},
             {"max_bytes", 0},
             {"max_deliveries", 0},
             {"redelivery_delay", "0"},
             {"time_to_live", "0"}});
  return queues_.try_emplace(name, TargetQueue{.name = name, .address = name}).first->second;
}

}  // namespace baton::message_import
