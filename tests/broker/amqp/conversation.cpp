#include "tests/broker/amqp/conversation.h"

#include <map>
#include <utility>

namespace baton::test {
namespace {

class Conversation {
 public:
  Conversation(AmqpRig& rig, std::string_view dice) : rig_(rig), dice_(dice), peer_(rig, "") {}

  std::size_t play() {
    if (one_in(8)) {
      peer_.write(amqp::kSaslHeader);
      send(Descriptor::kSaslInit, {encode::symbol("ANONYMOUS"), encode::binary("x")});
    }
    peer_.write(amqp::kAmqpHeader);
    send(Descriptor::kOpen, {encode::string("peer"), "", one_in(3) ? encode::uint(roll(20) * 256) : ""});
    begin();
    while (!dice_.rest().empty() && !peer_.closed()) step();
    peer_.disconnect();
    return peer_.frames().size();
  }

 private:
  struct LinkState {
    bool sends = false;
    bool coordinator = false;
    bool unfinished = false;
  };
  struct SessionState {
    std::map<std::uint32_t, LinkState> links;
    std::uint32_t next_delivery = 0;
  };

  std::uint32_t roll(std::uint32_t sides) { return dice_.fixed<std::uint8_t>() % sides; }
  // Never when the dice have run out.
  bool one_in(std::uint32_t sides) { return roll(sides) == sides - 1; }
  std::string flag(std::uint32_t sides) { return boolean(one_in(sides)); }
  std::string pick(const Fields& choices) {
    return choices.at(roll(static_cast<std::uint32_t>(choices.size())));
  }
  std::string transaction() { return encode::binary(std::to_string(1 + roll(3))); }
  std::string address() { return pick({"a", "a", "b", "t", "t::s", "#", "DLQ", "", "bad\n"}); }

  // A few bytes of the dice, which are now and then a value.
  std::string noise() { return std::string(dice_.take(roll(12))); }

  void send(Descriptor kind, Fields fields, std::string_view payload = {}) {
    if (one_in(100)) fields.resize(roll(static_cast<std::uint32_t>(fields.size()) + 1));
    if (!fields.empty() && one_in(60))
      fields[roll(static_cast<std::uint32_t>(fields.size()))] = one_in(2) ? noise() : "";
    std::string frame;
    const auto type = kind == Descriptor::kSaslInit ? amqp::FrameType::kSasl : amqp::FrameType::kAmqp;
    amqp::put_frame(frame, type, channel_, composite(kind, fields).append(payload));
    if (one_in(100)) frame[roll(255) % frame.size()] = static_cast<char>(roll(256));
    peer_.write(frame);
  }

  void step() {
    if (one_in(12)) channel_ = roll(2);
    if (!sessions_.contains(channel_) && !one_in(50)) return begin();
    SessionState& session = sessions_[channel_];
    const std::uint32_t handle = roll(5);
    const std::uint32_t choice = roll(32);
    if (session.links.contains(handle) == one_in(200)) return attach(session, handle);
    if (choice < 12 && session.links[handle].sends != one_in(200)) return transfer(session, handle);
    if (choice < 16) return flow(handle);
    if (choice < 22)
      return send(Descriptor::kDisposition, {boolean(!one_in(8)), encode::uint(roll(8)),
                                             encode::uint(8 + roll(60)), boolean(!one_in(3)), state()});
    if (choice < 28) return let_the_broker_work();
    if (choice < 30) {
      session.links.erase(handle);
      return send(Descriptor::kDetach, {encode::uint(handle), flag(2), one_in(4) ? error() : ""});
    }
    if (choice == 30) return peer_.set_reading(!one_in(3));
    if (one_in(8)) return send(Descriptor::kClose, {error()});
    if (one_in(3)) return disturb();
    sessions_.erase(channel_);
    send(Descriptor::kEnd, {});
  }

  void let_the_broker_work() {
    bool committed = false;
    rig_->when_committed([&] { rig_.loop.post([&] { committed = true; }); });
    rig_.wait_for([&committed] { return committed; });
  }

  void disturb() {
    const std::string name = address();
    refusal_of([&] {
      one_in(2) ? rig_->administration().remove(name, [](auto) {})
                : rig_->administration().purge(name, {}, [](auto) {});
    });
  }

  void begin() {
    sessions_[channel_] = {};
    send(Descriptor::kBegin, {"", encode::uint(0), window(), encode::uint(100)});
  }

  std::string window() { return encode::uint(one_in(4) ? roll(4) : 100'000); }
  std::string error() { return composite(Descriptor::kError, {encode::symbol("x"), encode::string("y")}); }

  std::string state() {
    const std::string outcome =
        pick({composite(Descriptor::kAccepted), composite(Descriptor::kReleased),
              composite(Descriptor::kRejected, {error()}), composite(Descriptor::kReceived),
              composite(Descriptor::kModified, {flag(2), flag(2)}), ""});
    return one_in(4) ? composite(Descriptor::kTransactionalState, {transaction(), outcome}) : outcome;
  }

  void attach(SessionState& session, std::uint32_t handle) {
    const LinkState link = session.links[handle] = {one_in(2), one_in(4)};
    const std::string capability =
        pick({"", "", encode::symbol("topic"), encode::symbols({"shared", "global"})});
    const std::string filter =
        encode::described(one_in(2) ? Descriptor::kSelectorFilter : Descriptor::kNoLocalFilter,
                          encode::string(pick({"n = 1", "JMSMessageID <> ''", "("})));
    const std::string from =
        source(address(), {{1, encode::uint(roll(3))},
                           {4, flag(8)},
                           {6, one_in(6) ? encode::symbol("copy") : ""},
                           {7, one_in(4) ? encode::map(encode::symbol("f") + filter, 2) : ""},
                           {8, state()},
                           {10, capability}});
    const std::string to = link.coordinator
                               ? composite(Descriptor::kCoordinator)
                               : composite(Descriptor::kTarget,
                                           {encode::string(address()), "", "", "", flag(8), "", capability});
    send(Descriptor::kAttach,
         {encode::string(fmt::format("n{}|{}", roll(2), handle)), encode::uint(handle), boolean(!link.sends),
          encode::ubyte(roll(3)), encode::ubyte(roll(2)), one_in(12) ? "" : from, to, "", "", encode::uint(0),
          one_in(12) ? "\x53\x40" : ""});
    if (!link.sends) flow(handle);
  }

  void flow(std::uint32_t handle) {
    const bool of_session = sessions_[channel_].links[handle].sends && !one_in(8);
    send(Descriptor::kFlow,
         {"", window(), encode::uint(0), encode::uint(100), of_session ? "" : encode::uint(handle),
          encode::uint(roll(4)), encode::uint(one_in(10) ? ~0U : roll(30)), "", flag(3)});
  }

  std::string message() {
    std::string payload;
    if (one_in(2))
      payload += composite(Descriptor::kHeader,
                           {flag(2), encode::ubyte(roll(12)), one_in(4) ? encode::uint(1) : ""});
    if (one_in(6))
      payload += encode::described(Descriptor::kMessageAnnotations,
                                   encode::map(encode::symbol("x-opt-delivery-delay") + encode::uint(1), 2));
    payload += composite(Descriptor::kProperties,
                         {one_in(4) ? noise() : "", "", encode::string(address()), "", "", "", "", "", "", "",
                          encode::string(pick({"", "", "g"})), encode::uint(roll(3) - 1)});
    if (one_in(3))
      payload += encode::described(
          Descriptor::kApplicationProperties,
          encode::map(encode::string(pick({"n", "_AMQ_DUPL_ID"})) + encode::uint(roll(9)), 2));
    return payload + text_body(std::string(one_in(8) ? roll(100) * 1000 : 5, 'x')) +
           (one_in(20) ? noise() : "");
  }

  void transfer(SessionState& session, std::uint32_t handle) {
    LinkState& link = session.links[handle];
    const std::string request = one_in(2) ? composite(Descriptor::kDeclare)
                                          : composite(Descriptor::kDischarge, {transaction(), flag(3)});
    const std::string payload = link.unfinished    ? ""
                                : link.coordinator ? encode::described(Descriptor::kValue, request)
                                                   : message();
    const std::string id = link.unfinished ? "" : encode::uint(session.next_delivery++);
    const bool more = one_in(5);
    const bool aborted = one_in(20);
    link.unfinished = more && !aborted;
    send(Descriptor::kTransfer,
         {encode::uint(handle), id, encode::binary("t"), "", one_in(12) ? boolean(true) : "", boolean(more),
          "", one_in(4) ? state() : "", flag(20), boolean(aborted)},
         payload);
  }

  AmqpRig& rig_;
  ByteReader dice_;
  Peer peer_;
  std::uint16_t channel_ = 0;
  std::map<std::uint16_t, SessionState> sessions_;
};

}  // namespace

std::size_t converse(AmqpRig& rig, std::string_view dice) {
  const std::size_t frames = Conversation(rig, dice).play();
  rig.wait_for([&rig] { return rig.clients->statistics().connections == 0; });
  rig.run_until_idle();
  for (const queues::QueueStatus& queue : rig->administration().list()) {
    if (queue.consumers != 0 || queue.in_flight != 0 || queue.temporary)
      throw Error("'{}' is still in use after its client has gone", queue.name);
    if (queue.depth > 1000) rig->administration().purge(queue.name, {}, [](auto) {});
  }
  return frames;
}

}  // namespace baton::test
