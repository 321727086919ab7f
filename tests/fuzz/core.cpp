#include <array>
#include <map>
#include <random>
#include <set>
#include <utility>

#include "base/assert.h"
#include "broker/message/payload.h"
#include "tests/broker/core/client.h"
#include "tests/broker/session/test_access.h"
#include "tests/fuzz/dice.h"
#include "tests/fuzz/rig.h"
#include "tests/fuzz/targets.h"

// Two Core clients do what the input chooses, through lost connections, held commits and failovers. Every
// call must get its reply, and no message may be lost, repeated or made up.
namespace baton::fuzz {
namespace {

using core::Writer;
using test::CoreDelivery;
using test::CoreFrame;
using test::Packet;

struct Party {
  std::optional<test::CoreClient> client;
  test::SessionKind kind;
  std::vector<CoreDelivery> deliveries;
  std::map<std::int64_t, std::string> sending;  // By correlation: what counts as stored once it is answered.
  int calls = 0;                                // That have no reply yet.
  bool sane = true;                             // It has written only whole packets of the usual kinds.
};

class CoreConversation {
 public:
  explicit CoreConversation(std::string_view input) : dice_(input) {
    rig_.queues().publishing().open_address("q", AddressKind::kQueue);
    serve();
  }

  void run() {
    while (!dice_.used_up()) {
      Party& party = parties_.at(dice_.roll(parties_.size()));
      if (!party.client || party.client->pipe->closed) connect(party);
      act(party, *party.client);
      if (!dice_.one_in(4)) settle(0ms);
    }
    rig_.hold_commits(false);
    settle(1s);
    for (Party& party : parties_)
      BATON_ASSERT(!party.client || party.client->pipe->closed || !party.sane || party.calls == 0, "{}",
                   party.calls);
    fail_over();
    check_messages();
  }

 private:
  void serve() {
    clients_.emplace(rig_.loop(), rig_.queues(), rig_.limits());
    server_.emplace(*clients_, access_, test::host_on(rig_.loop()), core::Topology("node", {}, false, {}));
  }

  void fail_over() {
    rig_.hold_commits(false);
    settle(0ms);
    server_.reset();
    clients_.reset();
    rig_.restart();
    serve();
  }

  void connect(Party& party) {
    party.client.reset();
    party.deliveries.clear();
    party.sending.clear();
    party.sane = true;
    party.kind =
        dice_.pick<test::SessionKind>({{}, {.transacted = true}, {.xa = true}, {.confirmation_window = 100}});
    test::CoreClient& client =
        party.client.emplace(rig_.loop(), *server_, &party == parties_.data() ? "a" : "b");
    client.create_session(party.kind);
    client.write(Packet::kStart);
    client.create_consumer(0, "q");
    client.give_credit(0, dice_.pick({-1, 1, 1500}));
    party.calls = 2;
  }

  void settle(Duration duration) {
    rig_.run_for(duration);
    for (Party& party : parties_)
      if (party.client)
        for (const CoreFrame& frame : std::exchange(party.client->frames(), {})) hear(party, frame);
  }

  void hear(Party& party, const CoreFrame& frame) {
    if (frame.type == Packet::kDeliver || frame.type == Packet::kDeliverLarge) {
      CoreDelivery delivery = CoreDelivery::of(frame);
      if (delivery.count > 0) return party.deliveries.push_back(std::move(delivery));
    } else if (frame.type == Packet::kOk) {
      if (const auto sent = party.sending.extract(core::Reader(frame.fields).i64()))
        stored_.insert(sent.mapped());
    } else if (frame.type == Packet::kDeliverChunk || frame.type == Packet::kConfirmed ||
               frame.type == Packet::kProducerCredit || frame.type == Packet::kConsumerEnded) {
      return;
    }
    --party.calls;
  }

  void send(Party& party, test::CoreClient& client) {
    const std::string name = fmt::format("{:016}", ++sends_);
    test::CoreMessage message{dice_.pick({"q", "q", "t", "temp", "activemq.management"}),
                              std::string(dice_.pick({1, 1, 1500, 5000}), 'x')};
    message.user_id = name;
    message.with_text("name", name);
    if (dice_.one_in(8)) message.with_text("_AMQ_DUPL_ID", name);
    if (message.address == "q" && !party.kind.xa && !party.kind.transacted) party.sending[sends_] = name;
    ++party.calls;
    if (!dice_.one_in(3)) return client.send(message, true, sends_);
    client.send_large_head(message);
    client.send_chunk(message.body);
    if (dice_.one_in(4)) {
      --party.calls;
      return;
    }
    client.send_chunk("x", std::ssize(message.body) + 1, sends_);
  }

  void acknowledge(Party& party, test::CoreClient& client) {
    if (party.deliveries.empty()) return;
    const std::size_t place = dice_.roll(party.deliveries.size());
    const Packet type = dice_.pick({Packet::kAcknowledge, Packet::kAcknowledgeOne});
    for (std::size_t i = type == Packet::kAcknowledge ? 0 : place; i <= place; ++i)
      perhaps_consumed_.insert(party.deliveries[i].message.user_id);
    client.acknowledge(party.deliveries[place], false, type);
  }

  void call(Party& party, test::CoreClient& client) {
    const std::int64_t consumer = dice_.roll(2);
    const char* name = dice_.pick({"q", "t", "temp", "t::s", "nonDurable.s"});
    ++party.calls;
    switch (dice_.roll(8)) {
      case 0:
        return client.commit();
      case 1:
        return client.roll_back(dice_.one_in(2));
      case 2:
        return client.create_queue(dice_.pick({"t", "temp"}), name,
                                   dice_.pick({AddressKind::kTopic, AddressKind::kQueue}), dice_.one_in(2),
                                   dice_.pick({"", "a = 1", "(", "_AMQX=-1", "__AMQ_CID<>'me'"}));
      case 3:
        return client.create_consumer(1, name, "", dice_.one_in(2));
      case 4:
        return client.write(Packet::kCloseConsumer, [&](Writer& out) { out.i64(consumer); });
      case 5:
        return client.write(Packet::kDeleteQueue,
                            [&](Writer& out) { out.simple_string(dice_.pick({"t", "temp", "s"})); });
      case 6:
        return client.write(Packet::kQueryAddress, [&](Writer& out) { out.simple_string(name); });
      default:
        client.write(Packet::kStop);
        client.write(Packet::kStart);
    }
  }

  void act_in_xa(Party& party, test::CoreClient& client) {
    if (!party.kind.xa) return;
    const char* xid = dice_.pick({"x", "y"});
    const Packet type =
        dice_.pick({Packet::kXaStart, Packet::kXaEnd, Packet::kXaPrepare, Packet::kXaCommit,
                    Packet::kXaRollBack, Packet::kXaJoin, Packet::kXaSuspend, Packet::kXaResume,
                    Packet::kXaForget, Packet::kXaRecover, Packet::kXaLost});
    if (type == Packet::kXaPrepare && !dice_.one_in(4)) {
      client.xa(Packet::kXaEnd, xid);
      ++party.calls;
    }
    if (type != Packet::kXaLost) ++party.calls;
    client.xa(type, xid, dice_.one_in(4));
  }

  void misbehave(Party& party, test::CoreClient& client) {
    party.sane = false;
    const auto type = static_cast<Packet>(dice_.roll(256));
    std::string bytes(dice_.roll(40), '\0');
    for (char& byte : bytes) byte = static_cast<char>(dice_.roll(256));
    if (type != Packet::kDeleteQueue)
      client.write_on(dice_.pick({10, 10, 0, 1, 11}), type, [&](Writer& out) { out.raw(bytes); });
  }

  void disturb(Party& party, test::CoreClient& client) {
    switch (dice_.roll(7)) {
      case 0:
        return rig_.hold_commits(dice_.one_in(2));
      case 1:
        return party.client.reset();
      case 2:
        return fail_over();
      case 3:
        // Long enough for an XA transaction to time out.
        client.write(Packet::kXaSetTimeout, [](Writer& out) { out.i32(1); });
        ++party.calls;
        return settle(1100ms);
      case 4:
        party.sane = false;
        return client.write(Packet::kClose);
      case 5:
        ++party.calls;
        return client.reattach(dice_.pick({"a", "b"}));
      default:
        misbehave(party, client);
    }
  }

  void act(Party& party, test::CoreClient& client) {
    switch (dice_.roll(10)) {
      case 0:
      case 1:
        return send(party, client);
      case 2:
      case 3:
        return acknowledge(party, client);
      case 4:
        return call(party, client);
      case 5:
      case 6:
      case 7:
        return act_in_xa(party, client);
      case 8:
        client.ask_for_credit("q", 100);
        return client.give_credit(dice_.roll(2), dice_.pick({1500, 1, 0, -1}));
      default:
        disturb(party, client);
    }
  }

  void check_messages() {
    queues::Preparing& preparing = rig_.queues().preparing();
    for (const queues::PreparedStatus& each : preparing.list())
      preparing.decide(each.xid, queues::PreparedState::kCommitted, queues::Preparing::Decider::kManager,
                       [] {});
    rig_.run_for(1s);
    std::multiset<std::string> left;
    for (const char* queue : {"q", "DLQ"}) {
      if (!rig_.queues().find(queue)) continue;
      BATON_ASSERT(rig_.queues().find(queue)->in_flight == 0);
      rig_.queues().administration().browse(queue, {}, [&](const std::vector<queues::Browsed>& found) {
        for (const queues::Browsed& each : found) {
          if (each.message->address != "q") continue;
          for (const auto& [key, value] : summarize(each.message->payload).properties)
            if (key == "name") left.emplace(std::get<std::string_view>(value));
        }
      });
    }
    rig_.run_for(1s);
    for (const std::string& name : left) BATON_ASSERT(left.count(name) == 1, "{} is repeated", name);
    for (const std::string& name : stored_)
      BATON_ASSERT(left.contains(name) || perhaps_consumed_.contains(name), "{} is lost", name);
  }

  Dice dice_;
  Rig rig_;
  test::TestAccess access_{rig_.loop()};
  std::optional<session::Clients> clients_;
  std::optional<core::Server> server_;
  std::array<Party, 2> parties_;
  std::int64_t sends_ = 0;
  std::set<std::string> stored_;
  std::set<std::string> perhaps_consumed_;
};

}  // namespace

Target core_target() {
  Target target{"core", [](std::string_view input) { CoreConversation(input).run(); }};
  std::mt19937 random(1);
  for (int i = 0; i < 64; ++i)
    for (char& byte : target.seeds.emplace_back(600, '\0')) byte = static_cast<char>(random());
  return target;
}

}  // namespace baton::fuzz
