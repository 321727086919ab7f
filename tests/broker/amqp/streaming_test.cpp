#include <gmock/gmock.h>

#include "broker/message/streamed.h"
#include "tests/broker/amqp/peer.h"
#include "tests/broker/rig/streamed.h"

namespace baton::test {
namespace {

using testing::HasSubstr;

std::string data_section(std::string_view bytes) {
  return encode::described(Descriptor::kData, encode::binary(bytes));
}

// A sender and a receiver on the queue "q".
struct StreamingRig : AmqpRig {
  StreamingRig() : AmqpRig(kStreaming) {
    peer->attach_sender(0, target("q"));
    peer->expect(Descriptor::kFlow);
  }

  Descriptor send_sections(const std::string& sections) {
    return peer->call(0, sections).field(amqp::disposition::kState).descriptor();
  }

  // Sends 6 MiB of a message that has more.
  void send_start() {
    const std::string sections = data_section(varied_bytes(7 * kMiB));
    for (std::size_t sent = 0; sent < 6 * kMiB; sent += 64 * kKiB)
      peer->send(Descriptor::kTransfer,
                 {encode::uint(0), encode::uint(0), encode::binary("t"), "", "", boolean(true)},
                 std::string_view(sections).substr(sent, 64 * kKiB));
    wait_for([this] { return stored_parts(*this) == 6; });
  }

  void ask_for_one(const std::string& encoded_source = source("q")) {
    peer->attach_receiver(1, encoded_source);
    peer->flow(1, 1);
  }

  std::optional<Peer> peer{std::in_place, *this};
};

TEST(AmqpStreaming, AMessageLargerThanItsShareOfMemoryArrivesUnchangedAfterATakeover) {
  const std::string head = composite(Descriptor::kProperties, {encode::string("id")});
  const std::string footer =
      encode::described(Descriptor::kFooter, encode::map(encode::symbol("sum") + encode::uint(7), 2));
  const std::string bytes = varied_bytes(17 * kMiB);
  const std::string several =
      head + data_section("a") + data_section(bytes) + data_section("") + data_section("z") + footer;
  for (const std::string& sections :
       {data_section(bytes), several, head + encode::described(Descriptor::kValue, encode::binary(bytes))}) {
    StreamingRig rig;
    ASSERT_EQ(rig.send_sections(sections), Descriptor::kAccepted);
    rig.peer.reset();
    rig.take_over();
    EXPECT_EQ(rig.status("q").bytes, sections.size());

    rig.peer.emplace(rig);
    rig.ask_for_one();
    const auto [delivery, received] = rig.peer->receive();
    EXPECT_TRUE(received == sections);
    rig.peer->dispose(delivery, accepted_state());
    wait_until_no_parts_are_left(rig);
  }
}

TEST(AmqpStreaming, AMessageThatIsNeverFinishedLeavesNoPart) {
  const std::vector<std::function<void(StreamingRig&)>> endings{
      [](StreamingRig& rig) { rig.peer.reset(); }, [](StreamingRig& rig) { rig.peer->detach(0, true); },
      [](StreamingRig& rig) {
        rig.peer->send(Descriptor::kTransfer,
                       {encode::uint(0), "", "", "", "", "", "", "", "", boolean(true)});
      },
      [](StreamingRig& rig) {
        rig.peer->send(Descriptor::kTransfer, {encode::uint(0)}, "too short");
        EXPECT_EQ(rig.peer->expect(Descriptor::kDisposition).condition(), "amqp:decode-error");
      },
      [](StreamingRig& rig) {
        rig->quiesce();
        rig.peer.reset();
        rig.take_over();
      }};
  for (const auto& end : endings) {
    StreamingRig rig;
    rig.send_start();
    end(rig);
    wait_until_no_parts_are_left(rig);
    EXPECT_EQ(rig.status("q").depth, 0);
  }
}

TEST(AmqpStreaming, ADuplicateLeavesNoPart) {
  StreamingRig rig;
  const std::string id =
      encode::described(Descriptor::kApplicationProperties,
                        encode::map(encode::string("_AMQ_DUPL_ID") + encode::string("1"), 2));
  EXPECT_EQ(rig.send_sections(id + data_section("first")), Descriptor::kAccepted);
  EXPECT_EQ(rig.send_sections(id + data_section(varied_bytes(5 * kMiB))), Descriptor::kAccepted);
  wait_until_no_parts_are_left(rig);
  EXPECT_EQ(rig.status("q").depth, 1);
}

TEST(AmqpStreaming, ABrowserGetsAllOfAMessageThatIsPurgedMeanwhile) {
  StreamingRig rig;
  const std::string sections = data_section(varied_bytes(6 * kMiB));
  rig.send_sections(sections);
  rig.peer->attach_receiver(1, source("q", {{6, encode::symbol("copy")}}));
  rig.peer->set_reading(false);
  rig.peer->flow(1, 1);
  rig.wait_for([&] { return rig.peer->unread() > 100 * kKiB; });
  EXPECT_EQ(rig.count([&](auto done) { rig->administration().purge("q", {}, done); }), 1);
  rig.wait_for([&] { return rig.rows(Table::kMessages, "b", "c").empty(); });

  rig.peer->set_reading(true);
  EXPECT_TRUE(rig.peer->receive().second == sections);
  wait_until_no_parts_are_left(rig);
}

TEST(AmqpStreaming, WhatCannotBeStreamedStaysInMemoryAndIsRefusedWithTheCauseIfItDoesNotFit) {
  const auto check = [](bool gateway, const std::function<std::string(std::size_t)>& make,
                        const char* cause) {
    StreamingRig rig;
    if (gateway) rig->backlogs().set_backlog("far", {.addresses = {"q"}});
    EXPECT_EQ(rig.send_sections(make(5 * kMiB)), Descriptor::kAccepted);
    EXPECT_EQ(stored_parts(rig), 0);
    rig.peer->transfer(0, make(17 * kMiB));
    EXPECT_THAT(rig.peer->expect(Descriptor::kDetach).body, HasSubstr(cause));
  };
  check(false, [](std::size_t size) { return text_body(std::string(size, 'x')); }, "neither data sections");
  check(true, [](std::size_t size) { return data_section(varied_bytes(size)); }, "a gateway copies 'q'");
}

TEST(AmqpStreaming, AMessageThatWouldFillTheDiskIsRefusedAndFreesIt) {
  StreamingRig rig;
  rig.send_start();
  rig.store().spare_bytes = static_cast<std::int64_t>(rig.settings.limits.min_free_disk + kMiB);
  for (int i = 0; i < 16; ++i)
    rig.peer->send(Descriptor::kTransfer, {encode::uint(0), "", "", "", "", boolean(true)},
                   std::string(64 * kKiB, 'x'));
  EXPECT_THAT(rig.peer->expect(Descriptor::kDetach).body, HasSubstr("limits.min_free_disk"));
  wait_until_no_parts_are_left(rig);
}

TEST(AmqpStreaming, AMissingPartFailsTheDeliveryInsteadOfCuttingIt) {
  StreamingRig rig;
  rig.send_sections(data_section(varied_bytes(5 * kMiB)));
  Changes damage;
  damage.remove(rig.rows(Table::kMessages, "p", "q").at(2).key);
  rig.count([&](auto done) { rig->backlogs().write(damage, [done] { done(0); }); });
  rig.ask_for_one();
  EXPECT_THAT(rig.peer->expect(Descriptor::kDetach).body, HasSubstr("lacks a part"));
  for (const Seen& seen : rig.peer->frames())
    EXPECT_TRUE(seen.kind != Descriptor::kTransfer || seen.field(amqp::transfer::kMore).is_true());
  EXPECT_EQ(rig.status("q").depth, 1);
}

TEST(BodyScanner, FindsTheBodyWhereverItsPiecesAreCut) {
  const std::string footer = encode::described(Descriptor::kFooter, encode::map("", 0));
  const std::string body = data_section("ab") + data_section("") + '\0' + encode::symbol("amqp:data:binary") +
                           encode::binary(std::string(300, 'c'));
  const std::string sections = body + footer;
  for (std::size_t size = 1; size < 40; ++size) {
    BodyScanner scanner;
    std::map<BodyScanner::Kind, std::string> found;
    std::string all;
    for (std::size_t at = 0; at < sections.size(); at += size) {
      for (std::string_view piece = std::string_view(sections).substr(at, size); !piece.empty();) {
        const BodyScanner::Run run = scanner.next(piece);
        found[run.kind] += run.bytes;
        all += run.bytes;
      }
    }
    EXPECT_EQ(all, sections);
    EXPECT_EQ(found[BodyScanner::Kind::kBody], "ab" + std::string(300, 'c'));
    EXPECT_EQ(found[BodyScanner::Kind::kFooter], footer);
    EXPECT_TRUE(scanner.between_sections());
  }
}

}  // namespace
}  // namespace baton::test
