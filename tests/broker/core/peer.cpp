#include "tests/broker/core/peer.h"

#include <algorithm>
#include <utility>

#include "broker/message/payload.h"

namespace baton::test {

CoreRig::CoreRig(config::BrokerSettings broker_settings, FeatureLevel level)
    : QueueRig(std::move(broker_settings), compile_selector, false, level) {
  create("q");
  serve();
}

void CoreRig::serve() {
  clients.emplace(loop, queues(), settings.limits);
  server.emplace(*clients, access, host_on(loop, settings.core),
                 core::Topology("node", core::Connector{"a", {"host-a", 1}}, false, loop.wall_time()));
}

void CoreRig::take_over() {
  server.value().quiesce();
  queues().quiesce();
  server.reset();
  clients.reset();
  restart();
  serve();
}

CorePeer::CorePeer(CoreRig& rig, const std::optional<SessionKind>& kind, std::string name)
    : CoreClient(rig.loop, rig.server.value(), std::move(name)), rig_(rig) {
  if (!kind) return;
  create_session(*kind);
  expect(Packet::kSessionCreated);
  write(Packet::kStart);
}

CoreFrame CorePeer::take(const std::function<bool(Packet)>& wanted) {
  const auto find = [&] { return std::ranges::find_if(frames(), wanted, &CoreFrame::type); };
  rig_.wait_for([&] { return std::ranges::any_of(frames(), wanted, &CoreFrame::type); });
  const auto found = find();
  CoreFrame frame = std::move(*found);
  frames().erase(found);
  return frame;
}

CoreFrame CorePeer::expect(Packet type) {
  return take([type](Packet each) { return each == type; });
}

CoreFrame CorePeer::reply() {
  return take([](Packet type) {
    return type == Packet::kOk || type == Packet::kException || type == Packet::kXaResult ||
           type == Packet::kQueueInfo || type == Packet::kSessionCreated;
  });
}

std::size_t CorePeer::count(Packet type) {
  rig_.run_until_idle();
  return std::ranges::count(frames(), type, &CoreFrame::type);
}

std::string CorePeer::closing_cause() {
  rig_.wait_for([this] { return pipe->closed; });
  return expect(Packet::kException).cause();
}

int CorePeer::call_send(const CoreMessage& message) {
  send(message);
  return reply().code();
}

int CorePeer::call_xa(Packet type, const std::string& global_id, bool flag) {
  xa(type, global_id, flag);
  return expect(Packet::kXaResult).code();
}

void CorePeer::consume(const std::string& queue, std::int64_t id) {
  create_consumer(id, queue);
  expect(Packet::kQueueInfo);
  give_credit(id, -1);
}

std::vector<CoreDelivery> CorePeer::available(std::int64_t id) {
  force_delivery(id);
  std::vector<CoreDelivery> all;
  do all.push_back(CoreDelivery::of(expect(Packet::kDeliver)));
  while (all.back().count > 0);
  all.pop_back();
  return all;
}

Texts CorePeer::available_texts(std::int64_t id) {
  Texts texts;
  for (const CoreDelivery& each : available(id))
    texts.push_back(each.message.body + (each.count > 1 ? "#" + std::to_string(each.count) : ""));
  return texts;
}

}  // namespace baton::test
