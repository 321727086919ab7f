#include "tests/fuzz/amqp_words.h"

#include <numeric>

#include "broker/message/codec.h"
#include "client/message.h"
#include "tests/fuzz/targets.h"

namespace baton::fuzz {
namespace {

namespace put = amqp::encode;
using amqp::Descriptor;

const std::string kNullWord(put::kNull);
const std::string kTrueWord(put::kTrue);

std::string composite(Descriptor descriptor, const Words& fields = {}) {
  return put::described(descriptor, amqp_list(fields));
}

struct Node {
  std::string address = kNullWord;
  std::vector<std::string_view> capabilities;
  std::uint32_t durable = 0;
  std::string dynamic = kNullWord;
  std::string mode = kNullWord;
  std::string filter = kNullWord;

  [[nodiscard]] std::string source() const {
    return composite(Descriptor::kSource,
                     {address, put::uint(durable), put::symbol(durable != 0 ? "never" : "link-detach"),
                      kNullWord, dynamic, kNullWord, mode, filter,
                      composite(Descriptor::kModified, {kTrueWord}), kNullWord, put::symbols(capabilities)});
  }
  [[nodiscard]] std::string target() const {
    return composite(Descriptor::kTarget, {address, put::uint(durable), kNullWord, kNullWord, dynamic,
                                           kNullWord, put::symbols(capabilities)});
  }
};

std::vector<Node> amqp_nodes(const std::string& temporary_address) {
  const auto filter = [](Descriptor kind, const std::string& value) {
    return put::map(put::symbol("f") + put::described(kind, value), 2);
  };
  const std::string queue = put::string("q");
  const std::string topic = put::string("t");
  return {{queue},
          {topic, {"topic"}},
          {},
          {topic, {"topic"}, 2},
          {topic, {"topic", "shared"}, 2},
          {topic, {"topic", "shared", "global"}},
          {.address = topic, .durable = 2, .filter = filter(Descriptor::kNoLocalFilter, amqp_list({}))},
          {.address = queue, .filter = filter(Descriptor::kSelectorFilter, put::string("color = 'red'"))},
          {.address = queue, .filter = filter(Descriptor::kSelectorFilter, put::string("color ="))},
          {.address = queue, .mode = put::symbol("copy")},
          {.dynamic = kTrueWord},
          {.capabilities = {"temporary-topic"}, .dynamic = kTrueWord},
          {put::string(temporary_address)},
          {put::string("t::s"), {"topic"}},
          {put::string("#"), {"topic"}},
          {put::string("DLQ")},
          {put::string("")},
          {queue, {"topic"}}};
}

Words termini(const std::string& temporary_address, std::string (Node::*encode)() const) {
  Words words;
  for (const Node& node : amqp_nodes(temporary_address)) words.push_back((node.*encode)());
  words.insert(words.end(), {composite(Descriptor::kCoordinator), kNullWord});
  return words;
}

}  // namespace

std::string amqp_list(const Words& items) {
  return put::list(std::accumulate(items.begin(), items.end(), std::string()),
                   static_cast<std::uint32_t>(items.size()));
}

Words amqp_sources(const std::string& temporary_address) { return termini(temporary_address, &Node::source); }
Words amqp_targets(const std::string& temporary_address) { return termini(temporary_address, &Node::target); }

Words amqp_states(const std::string& transaction_id) {
  const Words outcomes{composite(Descriptor::kAccepted),
                       composite(Descriptor::kRejected),
                       composite(Descriptor::kReleased),
                       composite(Descriptor::kModified, {kTrueWord}),
                       composite(Descriptor::kModified, {kTrueWord, kTrueWord}),
                       composite(Descriptor::kReceived, {put::uint(0), "\x44"}),
                       kNullWord};
  Words words = outcomes;
  for (const std::string& outcome : outcomes)
    words.push_back(composite(Descriptor::kTransactionalState, {put::binary(transaction_id), outcome}));
  return words;
}

Words amqp_payloads(const std::string& transaction_id) {
  static const Words messages{
      client::Message{.body = "plain"}.encode(),
      rich_payload(),
      client::Message{.to = "t", .group_id = "g", .properties = {{"color", "red"}}}.encode(),
      client::Message{.to = "q", .priority = 9, .time_to_live = 10ms}.encode(),
      client::Message{.body = std::string(3000, 'x')}.encode(),
      rich_payload().substr(0, 20),
      rich_payload().substr(20),
      ""};
  const auto control = [](Descriptor kind, const Words& fields) {
    return put::described(Descriptor::kValue, composite(kind, fields));
  };
  Words words{control(Descriptor::kDeclare, {}),
              control(Descriptor::kDischarge, {put::binary(transaction_id)}),
              control(Descriptor::kDischarge, {put::binary(transaction_id), kTrueWord})};
  words.insert(words.end(), messages.begin(), messages.end());
  return words;
}

const Words& amqp_oddities() {
  static const Words words{kNullWord,
                           kTrueWord,
                           "\x42",
                           put::uint(0),
                           put::uint(1),
                           put::uint(2),
                           put::uint(512),
                           put::uint(0x7fffffff),
                           put::uint(0xffffffff),
                           put::ubyte(0),
                           put::ubyte(1),
                           put::ubyte(9),
                           std::string("\x60\x00\x00", 3),
                           "\x60\xff\xff",
                           put::string(""),
                           put::string("link-0"),
                           put::binary(""),
                           put::binary(std::string(40, 't')),
                           put::symbols({"sole-connection-for-container"}),
                           amqp_list({}),
                           put::map("", 0),
                           composite(Descriptor::kError, {put::symbol("amqp:not-found")})};
  return words;
}

}  // namespace baton::fuzz
