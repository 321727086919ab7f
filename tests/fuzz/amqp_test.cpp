#include "tests/fuzz/amqp.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <ctime>

#include "base/log.h"
#include "base/parse.h"
#include "tests/fuzz/amqp_session_checker.h"

namespace baton::fuzz {
namespace {

std::uint64_t number_in_environment(const char* name, std::uint64_t otherwise) {
  const char* text = secure_getenv(name);
  return parse_number(text != nullptr ? text : "").value_or(otherwise);
}

// BATON_AMQP_INPUTS sets how many inputs it plays, and BATON_AMQP_SEED the seed of the first.
TEST(AmqpFuzz, RandomConversationsBreakNoRule) {
  log::set_level(log::Level::kOff);
  const std::uint64_t inputs = number_in_environment("BATON_AMQP_INPUTS", 500);
  const std::uint64_t first = number_in_environment("BATON_AMQP_SEED", 0);
  std::uint64_t consumed = 0;
  int failures = 0;
  const std::clock_t start = std::clock();
  for (std::uint64_t seed = first; seed < first + inputs && failures < 20; ++seed) {
    try {
      consumed += play_amqp(random_amqp_input(seed));
    } catch (const Error& error) {
      ADD_FAILURE() << "seed " << seed << ": " << error.what();
      ++failures;
    }
  }
  const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  fmt::print("{} inputs in {:.1f} s of processor time, {:.0f} a second. {} messages were consumed.\n", inputs,
             seconds, static_cast<double>(inputs) / seconds, consumed);
  EXPECT_GE(consumed, inputs / 4) << "the conversations end too early to reach much";
}

// Whether one of the first inputs fails with that finding.
bool finds(std::string_view finding, const PlantedFaults& faults) {
  log::set_level(log::Level::kOff);
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    try {
      play_amqp(random_amqp_input(seed), faults);
    } catch (const Error& error) {
      if (std::string_view(error.what()).find(finding) != std::string_view::npos) return true;
    }
  }
  return false;
}

using Frames = std::vector<std::string>;

PlantedFaults in_frames(std::uint64_t kind, const std::function<Frames(std::string)>& fault) {
  // The descriptor follows the frame's header and two bytes.
  return {.on_frame = [=](const std::string& frame) {
    return frame.size() > 10 && static_cast<std::uint8_t>(frame[10]) == kind ? fault(frame) : Frames{frame};
  }};
}

PlantedFaults dropping(std::uint64_t kind) {
  return in_frames(kind, [](const std::string& /*frame*/) { return Frames{}; });
}

PlantedFaults doubling(std::uint64_t kind) {
  return in_frames(kind, [](const std::string& frame) { return Frames{frame, frame}; });
}

PlantedFaults replacing(std::uint64_t kind, std::string_view from, std::string_view to) {
  return in_frames(kind, [=](std::string frame) {
    if (const auto at = frame.find(from); at != std::string::npos) frame.replace(at, from.size(), to);
    return Frames{frame};
  });
}

// Sends each whole message again as a further delivery.
PlantedFaults delivering_more() {
  return in_frames(code::kTransfer, [](const std::string& frame) {
    constexpr std::size_t kDeliveryIdAt = 23;
    std::string next = frame;
    ++next.at(kDeliveryIdAt);
    return Frames{frame, next};
  });
}

TEST(AmqpFuzz, MissingAnswersAreFound) {
  EXPECT_TRUE(finds("hung up without a close", dropping(code::kClose)));
  EXPECT_TRUE(finds("an end got no answer", dropping(code::kEnd)));
  EXPECT_TRUE(finds("a detach got no answer", dropping(code::kDetach)));
  EXPECT_TRUE(finds("a send got no outcome", dropping(code::kDisposition)));
  EXPECT_TRUE(finds("a drain or an echo got no answer", dropping(code::kFlow)));
  EXPECT_TRUE(finds("left without credit", dropping(code::kFlow)));
}

TEST(AmqpFuzz, WrongFramesAreFound) {
  EXPECT_TRUE(finds("a begin answers nothing", doubling(code::kBegin)));
  EXPECT_TRUE(finds("answers one again", doubling(code::kDisposition)));
  EXPECT_TRUE(finds("has the wrong ID", doubling(code::kTransfer)));
  EXPECT_TRUE(finds("exceeds its link's credit", delivering_more()));
  EXPECT_TRUE(finds("exceeds the session's window", delivering_more()));
  EXPECT_TRUE(finds("a malformed value", replacing(code::kFlow, "\x52", "\x70")));
  EXPECT_TRUE(finds("is not as it was sent", replacing(code::kTransfer, "xxxxx", "xxyxx")));
}

TEST(AmqpFuzz, MessagesThatAreLostOrWronglyAnsweredAreFound) {
  EXPECT_TRUE(finds("was lost", {.before_audit = [](queues::Queues& queues) {
                      queues.administration().purge(std::string(Ledger::kAuditedQueue), {},
                                                    [](std::uint64_t) {});
                      return Handle();
                    }}));
  // These turn `rejected` into `accepted`.
  EXPECT_TRUE(finds("was lost", replacing(code::kDisposition, "\x53\x25", "\x53\x24")));
  EXPECT_TRUE(finds("a commit succeeded without", replacing(code::kDisposition, "\x53\x25", "\x53\x24")));
}

TEST(AmqpFuzz, MemoryThatIsKeptIsFound) {
  EXPECT_TRUE(finds("the memory budget", {.before_audit = [](queues::Queues& queues) -> Handle {
                      return std::make_shared<Reservation>(queues.memory().reserve(1));
                    }}));
}

}  // namespace
}  // namespace baton::fuzz
