#include "import/messages/management.h"

#include <nlohmann/json.hpp>

#include "base/parse.h"
#include "broker/core/names.h"
#include "client/message.h"

namespace baton::message_import {
namespace {

using nlohmann::json;

SourceQueue listed_queue(const json& row) {
  const auto text = [&](const char* field) {
    const json value = row.value(field, json(""));
    return value.is_string() ? value.get<std::string>() : value.dump();
  };
  const auto number = [&](const char* field) { return parse_number(text(field)).value_or(0); };
  const bool multicast = text("routingType") == "MULTICAST";
  return {.name = text("name"),
          .address = text("address"),
          .filter = text("filter"),
          .multicast = multicast,
          .transient = text("temporary") == "true" || (multicast && text("durable") == "false"),
          .messages = number("messageCount"),
          .scheduled = number("scheduledCount"),
          .delivering = number("deliveringCount"),
          .consumers = number("consumerCount"),
          .paused = text("paused") == "true"};
}

}  // namespace

Management::Management(net::EventLoop& loop, const client::ConnectionOptions& artemis, Duration patience)
    : artemis_(loop, artemis, "Artemis", patience) {
  replies_ = &artemis_.receive(
      {.dynamic = true, .on_message = [this](client::DeliveryId id, std::string_view encoded) {
         reply_ = encoded;
         replies_->settle(id, client::Disposition::kAccept);
       }});
}

json Management::call(const std::string& resource, const std::string& operation, const json& arguments) {
  const client::Message request{
      .body = arguments.dump(),
      .reply_to = replies_->address(),
      .properties = {{"_AMQ_ResourceName", resource}, {"_AMQ_OperationName", operation}}};
  reply_.reset();
  artemis_.send(std::string(core::kManagementAddress), request.encode());
  artemis_.require([this] { return reply_.has_value(); },
                   fmt::format("answer on {}: is it Artemis, and is that its management address?",
                               core::kManagementAddress));
  client::Message reply = client::Message::decode(*reply_).value_or(client::Message{});
  const json results = json::parse(reply.body, nullptr, /*allow_exceptions=*/false);
  if (reply.properties["_AMQ_OperationSucceeded"] != client::Value(true))
    throw Error("Artemis refused {} on {}: {:.500}", operation, resource, reply.body);
  return results.is_array() && !results.empty() ? results.front() : json();
}

std::string Management::node_id() { return call("broker", "getNodeID", json::array()); }

SourceQueues Management::list(const std::string& name) {
  constexpr std::size_t kPageSize = 200;
  const json filter{
      {"field", name.empty() ? "" : "name"}, {"operation", name.empty() ? "" : "EQUALS"}, {"value", name}};
  SourceQueues queues;
  for (int page = 1;; ++page) {
    const json rows =
        json::parse(call("broker", "listQueues", {filter.dump(), page, kPageSize}).get<std::string>())
            .at("data");
    for (const json& row : rows) queues[row.at("name")] = listed_queue(row);
    if (rows.size() < kPageSize) break;
  }
  queues.erase(replies_->address());
  return queues;
}

SourceQueues Management::queues() { return list(""); }

std::optional<SourceQueue> Management::queue(const std::string& name) {
  auto found = list(name).extract(name);
  return found.empty() ? std::nullopt : std::optional(found.mapped());
}

Redelivery Management::redelivery(const std::string& address) {
  constexpr std::int64_t kDefaultAttempts = 10;
  const json settings =
      json::parse(call("broker", "getAddressSettingsAsJSON", json::array({address})).get<std::string>());
  return {settings.value("maxDeliveryAttempts", kDefaultAttempts),
          Duration{settings.value("redeliveryDelay", std::int64_t{0})}};
}

std::uint64_t Management::count(const std::string& queue, const std::string& filter) {
  return call("queue." + queue, "countMessages", json::array({filter}));
}

void Management::release_scheduled(const std::string& queue) {
  call("queue." + queue, "deliverScheduledMessages", json::array({""}));
}

void Management::create_queue(const std::string& name) {
  const json queue{{"name", name},
                   {"address", name},
                   {"routing-type", "ANYCAST"},
                   {"durable", true},
                   {"auto-create-address", true},
                   {"auto-delete", false},
                   {"purge-on-no-consumers", false}};
  call("broker", "createQueue", {queue.dump(), /*ignore if it exists*/ true});
}

void Management::delete_queue(const std::string& name) {
  call("broker", "destroyQueue", {name, /*remove its consumers*/ true, /*and its address*/ true});
}

}  // namespace baton::message_import
