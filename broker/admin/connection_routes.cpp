#include "broker/admin/connection_routes.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "base/parse.h"
#include "broker/admin/listing.h"
#include "broker/admin/queue_json.h"
#include "broker/session/client.h"

namespace baton::admin {
namespace {

using session::ConnectionStatus;

Json connection_json(const ConnectionStatus& connection, WallTime now) {
  Json json{{"id", connection.id},
            {"protocol", lower_case(connection.protocol)},
            {"remote", connection.remote},
            {"user", text_or_null(connection.user)},
            {"client_id", text_or_null(connection.client_id)},
            {"encrypted", connection.encrypted},
            {"connected_at", format_time(connection.connected_at)},
            {"age_seconds", in_seconds(std::max(now - connection.connected_at, Duration{}))},
            {"links", connection.producers + connection.consumers},
            {"producers", connection.producers},
            {"consumers", connection.consumers},
            {"unsettled", connection.unsettled.messages}};
  add_prefetch(json, connection.prefetch, connection.unsettled);
  return json;
}

template <std::string ConnectionStatus::* kField>
std::string_view text_of(const ConnectionStatus& connection) {
  return connection.*kField;
}

std::vector<SortKey<ConnectionStatus>> connection_sort_keys() {
  return {
      {"stuck", [](const ConnectionStatus& each) { return in_seconds(each.unsettled.stuck.value_or(-1s)); }},
      {"oldest_unsettled",
       [](const ConnectionStatus& each) { return in_seconds(each.unsettled.oldest.value_or(-1s)); }},
      {"unsettled",
       [](const ConnectionStatus& each) { return static_cast<double>(each.unsettled.messages); }},
      {"links",
       [](const ConnectionStatus& each) { return static_cast<double>(each.producers + each.consumers); }},
      {"age", [](const ConnectionStatus& each) { return -in_seconds(each.connected_at.time_since_epoch()); }},
      {.name = "remote", .text = text_of<&ConnectionStatus::remote>},
      {.name = "user", .text = text_of<&ConnectionStatus::user>},
      {.name = "client_id", .text = text_of<&ConnectionStatus::client_id>}};
}

void list_connections(session::Clients& clients, const Request& request, const Reply& reply) {
  Listing listing(request);
  const std::string protocol = lower_case(request.text("protocol").value_or(""));
  if (!protocol.empty() && protocol != "amqp" && protocol != "core")
    throw UsageError("protocol is amqp or core, not \"{:.100}\"", protocol);
  const auto user = request.filled_text("user");
  const auto queue = request.filled_text("queue");
  std::vector<ConnectionStatus> all;
  for (const session::Client* client : clients.open()) {
    if ((!protocol.empty() && protocol != lower_case(client->protocol())) ||
        (user && user != client->user()) || (queue && !client->has_link_to(*queue)))
      continue;
    ConnectionStatus status = client->status();
    if (listing.passes(status.id) || listing.passes(status.remote) || listing.passes(status.user) ||
        listing.passes(status.client_id))
      all.push_back(std::move(status));
  }
  std::vector<ConnectionStatus> shown;
  for (const ConnectionStatus* connection : listing.choose(all, connection_sort_keys()))
    shown.push_back(*connection);
  const std::size_t size = shown.size();
  listing.answer(reply, size,
                 [listed = std::move(shown), now = clients.loop().wall_time()](std::size_t index) {
                   return connection_json(listed[index], now);
                 });
}

session::Client& named_client(const session::Clients& clients, const Request& request) {
  const std::string id = request.required("id");
  for (session::Client* client : clients.open())
    if (client->connection_id() == id) return *client;
  throw Refused(Refused::Why::kNotFound,
                "there is no connection \"{:.100}\"; a client that connects again gets a new ID", id);
}

void show_connection(session::Clients& clients, const Request& request, const Reply& reply) {
  const session::Client& client = named_client(clients, request);
  const session::ConnectionLinks links = client.links();
  Json producers = Json::array();
  for (const std::string& address : links.producers)
    producers.push_back({{"address", text_or_null(address)}});
  Json consumers = Json::array();
  for (const session::ConsumerLinkStatus& each : links.consumers) {
    consumers.push_back({{"consumer", each.id},
                         {"queue", each.queue},
                         {"address", each.address},
                         {"selector", text_or_null(each.selector)},
                         {"browsing", each.browsing},
                         {"unsettled", each.unsettled.messages}});
    add_prefetch(consumers.back(), each.prefetch, each.unsettled);
  }
  Json json = connection_json(client.status(), clients.loop().wall_time());
  json["producer_links"] = std::move(producers);
  json["consumer_links"] = std::move(consumers);
  reply.ok(json);
}

void close_connection(session::Clients& clients, const Request& request, const Reply& reply) {
  session::Client& client = named_client(clients, request);
  const ConnectionStatus status = client.status();
  client.close_for_operator();
  reply.ok({{"id", status.id}, {"closed", true}, {"unsettled", status.unsettled.messages}});
}

}  // namespace

void add_connection_routes(RouteTable& routes, const std::function<session::Clients&()>& live_clients) {
  const auto add = [&](const char* method, const std::string& path, std::vector<std::string> fields,
                       void (*handle)(session::Clients&, const Request&, const Reply&)) {
    routes.add_refusing({method, "/api/connections" + path, Scope::kGroup, Need::kAdministerAll,
                         std::move(fields),
                         [live_clients, handle](const Request& request, const Reply& reply) {
                           handle(live_clients(), request, reply);
                         }});
  };
  add("GET", "", Listing::fields_with({"protocol", "user", "queue"}), list_connections);
  add("GET", "/{id}", {}, show_connection);
  add("DELETE", "/{id}", {}, close_connection);
}

}  // namespace baton::admin
