#include "broker/admin/gateway_json.h"

#include <nlohmann/json.hpp>
#include <utility>

namespace baton::admin {
namespace {

Json identity_json(const net::Identity& identity) {
  return {{"name", identity.name},
          {"group", text_or_null(identity.group)},
          {"member_id", identity.member_id.text()},
          {"journal_id", identity.journal_id.text()}};
}

Json dispatcher_json(const gateway::DispatcherStatus& dispatcher) {
  const gateway::Pinning::DispatcherState& state = dispatcher.state;
  Json met = Json::array();
  for (const net::Identity& identity : state.met) met.push_back(identity_json(identity));
  return {{"state", name_of(state.phase)},
          {"receiver_member_id", state.receiver ? Json(state.receiver->member_id.text()) : Json()},
          {"receiver_name", state.receiver ? Json(state.receiver->name) : Json()},
          {"receiver_address", dispatcher.address ? Json(dispatcher.address->text()) : Json()},
          {"sent", dispatcher.sent},
          {"in_flight", dispatcher.in_flight},
          {"problem", text_or_null(state.problem)},
          {"met", std::move(met)}};
}

}  // namespace

Json gateway_json(const gateway::GatewayStatus& status) {
  const gateway::SenderSettings& settings = status.record.settings;
  const std::optional<gateway::Pin> pin = settings.pinning ? status.record.pins.front() : std::nullopt;
  const auto& [parked, unrouted] = status.sender.undelivered;
  Json receivers = Json::array();
  for (const Address& receiver : settings.receivers) receivers.push_back(receiver.text());
  Json dispatchers = Json::array();
  for (const gateway::DispatcherStatus& each : status.sender.dispatchers)
    dispatchers.push_back(dispatcher_json(each));
  return {
      {"name", settings.name},
      {"state", name_of(status.sender.state)},
      {"reason", status.sender.reason},
      {"receiver", gateway::receivers_text(settings.receivers)},
      {"receivers", std::move(receivers)},
      {"addresses", settings.addresses},
      {"backlog", status.backlog},
      {"backlog_bytes", status.backlog_bytes},
      {"full", status.full},
      {"oldest_age_seconds", in_seconds(status.oldest_age)},
      {"pinned_member_id", pin ? Json(pin->member_id.text()) : Json()},
      {"pinned_name", pin ? Json(pin->member_name) : Json()},
      {"pinned_journal_id", pin ? Json(pin->journal_id.text()) : Json()},
      {"sent", status.sender.sent},
      {"parked", parked.count},
      {"last_parked_cause", text_or_null(parked.last_cause)},
      {"unrouted", unrouted.count},
      {"last_unrouted_address", text_or_null(unrouted.last_address)},
      {"dispatcher_threads", settings.dispatcher_threads},
      {"order_by", name_of(settings.order_by)},
      {"receivers_sharing_ip_and_port", settings.pinning},
      {"batch_size", settings.batch_size},
      {"linger_seconds", in_seconds(settings.linger)},
      {"timeout_seconds", in_seconds(settings.timeout)},
      {"repin_after_seconds", settings.repin_after == 0s ? Json() : Json(in_seconds(settings.repin_after))},
      {"max_backlog_bytes", settings.max_backlog_bytes},
      {"relay", settings.relay},
      {"dispatchers", std::move(dispatchers)}};
}

Json receiver_json(const gateway::ReceiverStatus& status) {
  const auto& [parked, unrouted] = status.counters.undelivered;
  Json senders = Json::array();
  for (const gateway::IncomingStatus& each : status.senders) {
    senders.push_back({{"name", each.sender_name},
                       {"from", identity_json(each.from)},
                       {"branch", each.branch.text()},
                       {"links", each.links},
                       {"received", each.received}});
  }
  return {{"listening", status.listening},
          {"received", status.counters.received},
          {"repeats_dropped", status.counters.repeats},
          {"parked", parked.count},
          {"last_parked_cause", text_or_null(parked.last_cause)},
          {"unrouted", unrouted.count},
          {"last_unrouted_address", text_or_null(unrouted.last_address)},
          {"parking_queue", kParkingQueue},
          {"senders", std::move(senders)}};
}

}  // namespace baton::admin
