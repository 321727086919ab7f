#include <memory>
#include <optional>
#include <tuple>

#include "base/assert.h"
#include "base/error.h"
#include "base/parse.h"
#include "broker/admin/command_frames.h"
#include "broker/gateway/message_format.h"
#include "broker/message/payload.h"
#include "broker/queues/stored.h"
#include "journal/records.h"
#include "net/handshake.h"
#include "quorum/record.h"
#include "replication/catch_up.h"
#include "replication/gateway/definition.h"
#include "replication/messages.h"
#include "tests/fuzz/targets.h"

namespace baton::fuzz {
namespace {

const net::Identity kSomeone{"orders", "a", {{1, 2}}, {{3, 4}}};
const Activation kSomeActivation{{Sequence{2}, 77}, {{1, 2}},   "a", from_millis(1'700'000'000'000),
                                 Cause::kFailover,  LogIndex{3}};
const Registration kSomeMember{{{1, 2}}, "a", {Address{"a.example", 7450}, Address{"::1", 8161}}};

// An Error is how these parsers refuse. Any other exception is a finding.
template <typename Parse>
auto unless_refused(const Parse& parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const Error&) {
    return std::nullopt;
  }
}

// What is accepted can be written, and then reads back as the same.
template <typename Decode, typename Encode>
void check_round_trip(std::string_view input, const Decode& decode, const Encode& encode) {
  const auto value = decode(input);
  if (!value) return;
  const std::string written = encode(*value);
  const auto again = decode(written);
  BATON_ASSERT(again && encode(*again) == written);
}

Entry some_entry() {
  Entry entry{kSomeActivation.time, kSomeActivation};
  entry.changes.put("key", "value");
  entry.changes.insert("message", "head", "body");
  entry.changes.remove_range("a", "b");
  return entry;
}

// The input has no fresh proof, so neither end may accept it.
void fuzz_handshake(std::string_view input) {
  const auto refuses = [input](auto side) {
    for (const std::string& frame : pieces_of(input)) {
      const auto outcome = side.on_frame(frame).outcome;
      BATON_ASSERT(outcome != net::HandshakeStep::Outcome::kAccepted);
      if (outcome != net::HandshakeStep::Outcome::kGoOn) return;
    }
  };
  refuses(net::AcceptHandshake(kSomeone, "secret", {net::Purpose::kReplication}));
  refuses(net::DialHandshake(kSomeone, "secret", net::Purpose::kGateway, {.group = "orders"}));
}

std::vector<std::string> handshake_seeds() {
  net::DialHandshake dial(kSomeone, "secret", net::Purpose::kReplication,
                          {"orders", kSomeone.member_id, kSomeone.journal_id});
  net::AcceptHandshake accept(kSomeone, "secret", {net::Purpose::kReplication});
  const std::string challenge = accept.on_frame(dial.hello()).reply;
  const std::string proof = dial.on_frame(challenge).reply;
  return {joined({dial.hello(), proof}), joined({challenge, accept.on_frame(proof).reply}),
          accept.on_frame("").reply};
}

JournalState some_journal() {
  return {{kSomeone.member_id, kSomeActivation.version},
          kSomeone.journal_id,
          {kSomeActivation},
          LogIndex{3},
          LogIndex{8},
          LogIndex{9}};
}

void fuzz_member_frame(std::string_view input) {
  check_round_trip(input, message::decode, message::encode);
  check_round_trip(input, admin::decode_call, [](const auto& frame) { return admin::encode(frame); });
  check_round_trip(input, admin::decode_response, [](const auto& frame) { return admin::encode(frame); });
  const auto frame = message::decode(input);
  if (const auto* follow = frame ? std::get_if<message::Follow>(&*frame) : nullptr) {
    const JournalState live = some_journal();
    if (obstacle_to_following(follow->state, live.journal_id, kSomeActivation.version) == Obstacle::kNone)
      BATON_ASSERT(plan_catch_up(live, follow->state).prefix <= live.last);
  }
}

std::vector<std::string> member_frame_seeds() {
  using namespace message;
  JournalState behind = some_journal();
  behind.marks.held = Version{Sequence{1}, 5};
  std::vector<std::string> seeds{
      admin::encode(admin::CallFrame{1, {"POST", "/api/queues", "{}", "user", config::Rights::all()}}),
      admin::encode(admin::ResponseFrame{1, admin::Answer{200, "{}"}}),
      admin::encode(admin::ResponseFrame{1, admin::NotLive{kSomeMember}})};
  for (const auto& frame : std::vector<message::Message>{
           Ask{}, PeerStatus{1, kSomeone.journal_id, behind.marks}, Follow{behind, true, 2s}, Plan{},
           Chunk{"bytes"},
           Append{LogIndex{4}, {std::make_shared<Entry>(some_entry())}, LogIndex{3}, LogIndex{4}},
           Grant{kSomeActivation.version, LogIndex{4}}, Ack{LogIndex{4}}, TakeOver{Cause::kSwitchover},
           Goodbye{"why"}, Successor{"b"}, SiteRequest{SiteRequest::Kind::kRefuse, "east", {1, "east"}},
           SiteReply{"no", "note"}, Demotion{"west", {1, "east"}, {LogIndex{4}, kSomeActivation.version}},
           Append{.group = GroupReport{2, {{"b"}}, {{.name = "c", .site = "west", .lag = 1s}}}}})
    seeds.push_back(encode(frame));
  seeds.push_back(compressed(encode(Chunk{std::string(1000, 'x')})));
  return seeds;
}

void fuzz_znode(std::string_view input) {
  const auto write = [](const auto& value) { return encode(value); };
  check_round_trip(
      input,
      [](std::string_view text) { return unless_refused([text] { return baton::decode_record(text); }); },
      write);
  check_round_trip(
      input,
      [](std::string_view text) { return unless_refused([text] { return decode_registration(text); }); },
      write);
}

std::string message_row(const Message& message) {
  return queues::message_head(message, true).append(message.payload.view());
}

// A packed row has room for sizes and durations that no release accepts, and that level 2 cannot store.
bool is_possible(const config::PolicyChange& policy) {
  return parse_duration(config::exact_duration(policy.redelivery_delay.value_or(0ms))) &&
         parse_duration(config::exact_duration(policy.time_to_live.value_or(0ms))) &&
         parse_bytes(config::exact_bytes(policy.max_bytes.value_or(0)));
}

void fuzz_journal_row(std::string_view input) {
  const auto rewrite = [](const Changes& changes) {
    Changes copy;
    changes.for_each([&copy](const Change& change) { copy.add(change); });
    return copy.bytes().joined();
  };
  check_round_trip(input, [](std::string_view bytes) { return Changes::parse(std::string(bytes)); }, rewrite);
  check_round_trip(
      input,
      [](std::string_view bytes) {
        return unless_refused([bytes] { return journal::decode_record(bytes); });
      },
      [](const journal::LogRecord& record) { return journal::encode_record(record.start, record.entry); });
  check_round_trip(
      input,
      [](std::string_view bytes) {
        return unless_refused([bytes] { return gateway::SenderRecord::decode(bytes); });
      },
      [](const gateway::SenderRecord& record) { return record.encode(); });
  check_round_trip(input, queues::decode_message, message_row);
  for (const FeatureLevel level : {FeatureLevel::k1, FeatureLevel::k2}) {
    check_round_trip(
        input, [](std::string_view bytes) { return gateway::decode_received(bytes); },
        [level](const Message& message) { return gateway::encode_for_receiver(message, level); });
  }
  check_round_trip(input, queues::decode_tally, queues::encode_tally);
  for (const FeatureLevel level : {FeatureLevel::k1, FeatureLevel::k2}) {
    const auto decode = [level](std::string_view bytes) {
      auto definition = queues::decode_definition(1, bytes);
      if (definition && level == FeatureLevel::k2 && !is_possible(definition->policy)) definition.reset();
      return definition;
    };
    check_round_trip(input, decode, [level](const queues::Definition& definition) {
      return queues::encode_definition(definition, level);
    });
  }
  check_round_trip(input, queues::decode_sharing_message, [](const queues::SharingMessage& row) {
    return queues::encode_sharing_message(row.head, true, row.body);
  });
}

std::vector<std::string> journal_row_seeds() {
  const queues::Definition definition{
      .name = "q", .address = "q", .patterns = {"#"}, .policy = {.max_bytes = 5}};
  return {
      some_entry().changes.bytes().joined(),
      journal::encode_record(9, some_entry()),
      gateway::SenderRecord{
          {"east", {{"host", 1}, {"other", 2}}, {"#"}}, true, {gateway::Pin{}}, {gateway::Branch{}}}
          .encode(),
      message_row(parse_message(rich_payload(), kSomeActivation.time)),
      gateway::encode_for_receiver({.payload = "p", .address = "q", .trail = "t"}, FeatureLevel::k2),
      queues::encode_tally({.subqueues = {{1, 2, 3, {}, {{4, 9}}}}, .first_expiry = kSomeActivation.time}),
      queues::encode_sharing_message({.address = "q"}, false, {7, 2000}),
      queues::encode_definition(definition, FeatureLevel::k1),
      queues::encode_definition(definition, FeatureLevel::k2)};
}

void fuzz_selector(std::string_view input) {
  static const Message message = parse_message(rich_payload(), kSomeActivation.time);
  const auto matches = [](const std::string& text) {
    const Filter filter = compile_selector(text);
    return !filter || filter(message, 1);
  };
  const std::string text(input);
  const auto result = unless_refused([&] { return matches(text); });
  const auto opposite = unless_refused([&] { return matches("NOT (" + text + ")"); });
  BATON_ASSERT(result != true || opposite != true);
}

// What is accepted from a producer must be fit for consumers, selectors and operators.
void fuzz_payload(std::string_view input) {
  static const Filter filter = compile_selector(
      "color LIKE 'r%' OR n > 5 OR JMSMessageID = JMSCorrelationID OR JMSType = JMSXGroupID OR JMSTimestamp "
      "< 0");
  const auto parse = [](std::string payload) {
    return parse_message(std::move(payload), kSomeActivation.time);
  };
  auto message = unless_refused([&] { return parse(std::string(input)); });
  if (!message) return;
  std::ignore = filter(*message, 0);
  std::ignore = summarize(message->payload);
  message->origin = {"q", DeadCause::kExpired};
  const Outgoing outgoing = outgoing_payload(*message, 3);
  BATON_ASSERT(parse(outgoing.head + std::string(outgoing.rest)).group == message->group);
}

}  // namespace

std::vector<Target> parser_targets() {
  return {{"handshake", fuzz_handshake, handshake_seeds()},
          {"member_frame", fuzz_member_frame, member_frame_seeds()},
          {"znode",
           fuzz_znode,
           {encode(Record{kSomeone.journal_id, kSomeActivation, "lock-1", "child-1"}), encode(kSomeMember)}},
          {"journal_row", fuzz_journal_row, journal_row_seeds()},
          {"selector",
           fuzz_selector,
           {"color = 'red' AND (n BETWEEN 1 AND 0x7f OR NOT f * -2.5e3 / n <> 07) AND missing IS NOT NULL",
            "color NOT LIKE '_e!%%' ESCAPE '!' OR JMSType IN ('s', 'it''s') OR JMSPriority + "
            "9223372036854775807 > 1"}},
          {"payload",
           fuzz_payload,
           {rich_payload(), std::string("\x00\x53\x75\xa0\x01x\x00\x53\x78\xc1\x01\x00", 12)}}};
}

}  // namespace baton::fuzz
