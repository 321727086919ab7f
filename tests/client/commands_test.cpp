#include <gmock/gmock.h>

#include <algorithm>
#include <csignal>
#include <nlohmann/json.hpp>

#include "tests/support/certificates.h"
#include "tests/support/member.h"
#include "tests/support/ports.h"
#include "tests/support/proxy.h"

namespace baton::test {
namespace {

using testing::HasSubstr;

class SendAndReceive : public testing::Test {
 protected:
  void SetUp() override {
    broker.start();
    broker.wait_until_serving();
  }

  Outcome baton(std::vector<std::string> arguments, std::string input = {}) {
    arguments.insert(arguments.end(), {"--url", "amqp://" + proxy.address().text()});
    return run_baton(std::move(arguments), std::move(input));
  }

  std::string everything() { return baton({"receive", "q", "--wait", "0"}).out; }

  Member broker;
  Proxy proxy{broker.amqp};
};

TEST_F(SendAndReceive, TakeOnlyWhatWasAskedFor) {
  EXPECT_EQ(baton({"send", "q", "--lines"}, "\xef\xbb\xbfone\r\ntwo\nthree").out, "Sent 3 messages to q.\n");
  EXPECT_EQ(baton({"receive", "q", "--browse", "--count", "2"}).out, "one\ntwo\n");
  EXPECT_EQ(baton({"receive", "q", "--count", "1"}).out, "one\n");
  const auto short_of = baton({"receive", "q", "--count", "3", "--wait", "0"});
  EXPECT_EQ(short_of.out, "two\nthree\n");
  EXPECT_EQ(short_of.status, 3);
  EXPECT_EQ(everything(), "");
}

TEST_F(SendAndReceive, LinesMayBeEmptyOrLongerThanOneRead) {
  const std::string lines = "\n" + std::string(8190, 'a') + "\n" + std::string(100'000, 'b') + "\n\nc\n";
  EXPECT_EQ(baton({"send", "q", "--lines"}, lines).out, "Sent 5 messages to q.\n");
  EXPECT_TRUE(everything() == lines);
}

TEST_F(SendAndReceive, CarryPropertiesAndKeepBodiesFromTheTerminal) {
  const std::string body = "\x1b[2J\xff";
  baton({"send", "q", "other"});
  baton({"send", "q", "--count", "3", "--property", "n=3", "--property", "zip=007", "--group-id", "g"}, body);
  const auto one = [&](std::vector<std::string> flags) {
    flags.insert(flags.begin(), {"receive", "q", "--count", "1", "--selector", "n > 2 AND zip = '007'"});
    return baton(flags).out;
  };
  EXPECT_EQ(one({}), "\\x1b[2J\\xff\n");
  EXPECT_EQ(one({"--raw"}), body);
  const auto json = nlohmann::json::parse(one({"--json"}));
  EXPECT_EQ(json["body"], "1b5b324aff");
  EXPECT_EQ(json["group_id"], "g");
  EXPECT_EQ(json["properties"]["n"], 3);
}

TEST_F(SendAndReceive, ASendInDoubtArrivesOnceAndInOrder) {
  std::string lines;
  for (int number = 0; number < 1500; ++number) lines += "line " + std::to_string(number) + "\n";
  proxy.when(
      Way::kToTarget, [](auto piece) { return piece.find("line 100") != std::string::npos; },
      [&] { proxy.when(Way::kFromTarget, [](auto) { return true; }, [&] { proxy.disconnect(); }); });
  const auto sent = baton({"send", "q", "--lines"}, lines);
  EXPECT_EQ(sent.status, 0) << sent;
  EXPECT_THAT(sent.err, HasSubstr("Reconnecting"));
  EXPECT_TRUE(everything() == lines);
}

TEST_F(SendAndReceive, AFailedSendSaysWhatMayHaveArrived) {
  proxy.when(
      Way::kToTarget, [](auto piece) { return piece.find("doubtful") != std::string::npos; },
      [&] {
        proxy.retarget(free_address());
        proxy.disconnect();
      });
  const auto sent = baton({"send", "q", "doubtful", "--timeout", "3s"});
  EXPECT_EQ(sent.status, 1);
  EXPECT_THAT(sent.err, HasSubstr("Up to 1 more may have arrived"));
}

TEST_F(SendAndReceive, AWholeLineDoesNotWaitForTheEndOfTheNext) {
  const auto sent = run({{"sh", "-c",
                          R"({ printf 'a\nb'; "$0" receive q --count 1 --wait 30s --url "$1" >&2; echo c; } |
                             "$0" send q --lines --url "$1")",
                          built_program("baton"), broker.url()}});
  EXPECT_EQ(sent.err, "a\n");
  EXPECT_EQ(everything(), "bc\n");
}

TEST_F(SendAndReceive, AnInterruptedReceivePrintsOnlyWhatItConsumes) {
  constexpr int kCount = 20'000;
  baton({"send", "q", "x", "--count", std::to_string(kCount)});
  Process receiver({{built_program("baton"), "receive", "q", "--follow", "--url", broker.url()}});
  wait_until("messages flow", [&] { return !receiver.out().empty(); });
  receiver.signal(SIGINT);
  EXPECT_EQ(receiver.wait(), 0);
  EXPECT_EQ(std::ranges::count(receiver.out() + everything(), '\n'), kCount);
}

TEST_F(SendAndReceive, WhatCannotBePrintedStaysInTheQueue) {
  baton({"send", "q", "precious"});
  const auto full = run(
      {{"sh", "-c", R"(exec "$0" receive q --url "$1" >/dev/full)", built_program("baton"), broker.url()}});
  EXPECT_EQ(full.status, 1) << full;
  EXPECT_EQ(everything(), "precious\n");
}

TEST_F(SendAndReceive, MistakesAreNamed) {
  const auto nobody = free_address().text();
  const auto unreachable = run_baton({"send", "q", "x", "--url", nobody, "--timeout", "100ms"});
  EXPECT_EQ(unreachable.status, 1);
  EXPECT_THAT(unreachable.err, HasSubstr(nobody));
  EXPECT_THAT(baton({"receive", "q", "--selector", "a != 1"}).err, HasSubstr("write <> instead"));
  EXPECT_THAT(baton({"send", "q", "--file", broker.folder() / "absent"}).err, HasSubstr("No such file"));
  EXPECT_THAT(baton({"send", "q", "--file", broker.folder()}).err, HasSubstr("Is a directory"));
  EXPECT_THAT(baton({"send", "q", "--lines", "--file", broker.folder()}).err, HasSubstr("Is a directory"));
  EXPECT_EQ(baton({"send", "q", "x", "--duplicate-id", ""}).status, 2);
  EXPECT_EQ(baton({"receive", "t", "--topic", "--subscription", "s", "--client-id", ""}).status, 2);
  EXPECT_EQ(run_baton({"status", "--watch", "--admin", nobody, "--timeout", "100ms"}).status, 1);
  EXPECT_EQ(baton({"send", "q", "x", "--priority", "10"}).status, 2);
  EXPECT_EQ(baton({"send", "q", "x", "--property", "bare"}).status, 2);
  EXPECT_EQ(everything(), "");
}

TEST(SendWithALogin, NeedsTheRightPasswordAndATrustedCertificate) {
  Authority authority;
  const auto files = authority.issue();
  Member broker;
  const auto users = broker.folder() / "users.toml";
  ASSERT_EQ(run_baton({"user", "add", "shop", "--send", "#", "--file", users}, "open sesame\n").status, 0);
  broker.set("security.users_file", users)
      .set("tls.amqp.certificate_file", files.certificate)
      .set("tls.amqp.key_file", files.key);
  broker.launch();
  const auto send = [&](const std::string& password, std::vector<std::string> flags) {
    flags.insert(flags.begin(), {built_program("baton"), "send", "q", "x", "--user", "shop", "--url",
                                 "amqps://" + broker.amqp.text()});
    return run({flags, {"BATON_PASSWORD=" + password}});
  };
  EXPECT_EQ(send("open sesame", {"--ca-file", authority.file(), "--timeout", "60s"}).status, 0);
  EXPECT_THAT(send("wrong", {"--ca-file", authority.file(), "--timeout", "1h"}).err,
              HasSubstr("amqp:unauthorized-access"));
  EXPECT_THAT(send("open sesame", {"--timeout", "2s"}).err, HasSubstr("certificate"));
}

}  // namespace
}  // namespace baton::test
