#include "net/handshake.h"

#include <gmock/gmock.h>

namespace baton::net {
namespace {

using testing::HasSubstr;

class HandshakeTest : public testing::Test {
 protected:
  using Outcome = HandshakeStep::Outcome;

  AcceptHandshake acceptor() { return {b, secret, {Purpose::kReplication, Purpose::kCommand}}; }
  DialHandshake dialler() { return {a, secret, Purpose::kReplication, {}}; }

  const std::string secret = "a secret that nobody hears";
  const Identity a{"orders", "name-a", MemberId::random(), JournalId::random()};
  const Identity b{"orders", "name-b", MemberId::random(), JournalId::random()};
};

TEST_F(HandshakeTest, ProvesBothEndsWithoutSendingTheSecret) {
  auto dial = dialler();
  auto accept = acceptor();
  const auto challenge = accept.on_frame(dial.hello());
  const auto proof = dial.on_frame(challenge.reply);
  const auto answer = accept.on_frame(proof.reply);
  EXPECT_EQ(answer.outcome, Outcome::kAccepted);
  EXPECT_EQ(dial.on_frame(answer.reply).outcome, Outcome::kAccepted);
  EXPECT_THAT(dial.hello() + challenge.reply + proof.reply + answer.reply, testing::Not(HasSubstr(secret)));
}

TEST_F(HandshakeTest, AnySecretInCommonOpensALinkAndTheDiallerLearnsWhich) {
  const std::vector<Secrets> all{{"1"}, {"2", "1"}, {"2"}, {"1", "2"}, {"3", "2"}, {""}, {"1", ""}};
  for (const Secrets& diallers : all) {
    for (const Secrets& acceptors : all) {
      const auto known = [&](const std::optional<std::string>& one) {
        return one && (one == acceptors.current || one == acceptors.old);
      };
      DialHandshake dial(a, diallers, Purpose::kReplication, {});
      AcceptHandshake accept(b, acceptors, {Purpose::kReplication});
      const auto answer = accept.on_frame(dial.on_frame(accept.on_frame(dial.hello()).reply).reply);
      const auto end = dial.on_frame(answer.reply);
      const bool opens = known(diallers.current) || known(diallers.old);
      EXPECT_EQ(answer.outcome, opens ? Outcome::kAccepted : Outcome::kRejected);
      EXPECT_EQ(end.outcome, answer.outcome);
      EXPECT_EQ(dial.by_old_secret(), opens && diallers.current != acceptors.current);
      EXPECT_EQ(end.cause.find("ha.old_secret") == std::string::npos, opens);
    }
  }
}

TEST_F(HandshakeTest, AProofFitsNoOtherHandshake) {
  auto dial = dialler();
  const auto proof = dial.on_frame(acceptor().on_frame(dial.hello()).reply);
  auto again = acceptor();
  ASSERT_EQ(again.on_frame(dial.hello()).outcome, Outcome::kGoOn);
  EXPECT_EQ(again.on_frame(proof.reply).outcome, Outcome::kRejected);
}

TEST_F(HandshakeTest, TheDiallerDoesNotTakeItsOwnProofBack) {
  auto dial = dialler();
  const auto proof = dial.on_frame(acceptor().on_frame(dial.hello()).reply);
  EXPECT_EQ(dial.on_frame(proof.reply).outcome, Outcome::kRejected);
}

TEST_F(HandshakeTest, NoByteOfTheHelloOrTheChallengeCanChangeOnTheWay) {
  for (const bool change_hello : {true, false}) {
    for (std::size_t place = 0;; ++place) {
      auto dial = dialler();
      auto accept = acceptor();
      std::string hello = dial.hello();
      if (change_hello && place == hello.size()) break;
      if (change_hello) hello[place] ^= 3;
      auto step = accept.on_frame(hello);
      if (!change_hello && place == step.reply.size()) break;
      if (!change_hello) step.reply[place] ^= 3;
      if (step.outcome == Outcome::kGoOn) step = dial.on_frame(step.reply);
      if (step.outcome == Outcome::kGoOn) step = accept.on_frame(step.reply);
      EXPECT_NE(step.outcome, Outcome::kAccepted) << place;
    }
  }
}

TEST_F(HandshakeTest, EachEndLearnsTheOthersFeatureLevel) {
  Identity silent = a;
  silent.highest_level = FeatureLevel{};  // Leaves the field out, as the first release does.
  DialHandshake dial(silent, secret, Purpose::kReplication, {});
  auto accept = acceptor();
  ASSERT_EQ(dial.on_frame(accept.on_frame(dial.hello()).reply).outcome, Outcome::kGoOn);
  EXPECT_EQ(accept.peer().value().highest_level, FeatureLevel::k1);
  EXPECT_EQ(dial.peer().value().highest_level, kHighestFeatureLevel);
}

TEST_F(HandshakeTest, AnotherVersionIsRefusedByName) {
  auto dial = dialler();
  std::string hello = dial.hello();
  hello.at(hello.find("\x08\x01", 2) + 1) = 9;
  const auto step = dial.on_frame(acceptor().on_frame(hello).reply);
  EXPECT_EQ(step.outcome, Outcome::kRejected);
  EXPECT_THAT(step.cause, HasSubstr("link protocol 9 and the acceptor 1"));
}

}  // namespace
}  // namespace baton::net
