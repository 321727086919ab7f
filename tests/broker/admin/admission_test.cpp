#include "broker/admin/admission.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace baton::admin {
namespace {

using Verdict = Admission::Verdict;

// A live member whose clock moves only when a test says that work was done.
class AdmissionTest : public testing::Test, Scheduler, GroupView {
 protected:
  // A request that holds the loop for `work`.
  void ask(const char* method, Duration work) {
    admission.admit({method}, [this, work](Verdict verdict) {
      verdicts.push_back(verdict);
      if (verdict == Verdict::kAdmitted) clock += work;
    });
  }

  // Returns for how long the loop was then held.
  Duration end_rest() {
    const Instant start = clock;
    std::exchange(after_rest, nullptr)();
    return elapsed(start, clock);
  }

  Instant clock;
  Task after_rest;
  bool live = true;
  std::vector<Verdict> verdicts;
  Admission admission{*this, *this};

 private:
  [[nodiscard]] Instant now() const override { return clock; }
  [[nodiscard]] WallTime wall_time() const override { return {}; }
  void post(Task /*task*/) override { ADD_FAILURE(); }
  [[nodiscard]] Handle after(Duration /*delay*/, Task task) override {
    after_rest = std::move(task);
    return nullptr;
  }

  [[nodiscard]] MemberId self() const override { return {}; }
  [[nodiscard]] bool serving() const override { return live; }
  void confirm_serving(std::function<void(bool)> done) override { done(live); }
  [[nodiscard]] std::optional<Registration> live_hint() const override { return {}; }
  [[nodiscard]] std::optional<std::vector<Registration>> registry() const override { return {}; }
  [[nodiscard]] Quorum& quorum() override { throw Error("there is no ZooKeeper"); }
};

TEST_F(AdmissionTest, SlowReadsTakeTurnsAndLetAChangePass) {
  for (int i = 0; i < 3; ++i) ask("GET", 50ms);
  EXPECT_EQ(verdicts.size(), 1);
  ask("POST", 0ms);
  EXPECT_EQ(verdicts.size(), 2);
  EXPECT_EQ(end_rest(), 50ms);
  EXPECT_EQ(end_rest(), 50ms);
  EXPECT_EQ(verdicts, std::vector(4, Verdict::kAdmitted));
}

TEST_F(AdmissionTest, AChangeThatWaitedIsRefusedIfTheMemberHasStoppedServing) {
  ask("POST", 50ms);
  ask("POST", 50ms);
  live = false;
  end_rest();
  EXPECT_THAT(verdicts, testing::ElementsAre(Verdict::kAdmitted, Verdict::kNotLive));
}

TEST_F(AdmissionTest, OnlySoManyWait) {
  for (std::size_t i = 0; i < Throttle::kMaxWaiting + 2; ++i) ask("GET", 50ms);
  EXPECT_THAT(verdicts, testing::ElementsAre(Verdict::kAdmitted, Verdict::kBusy));
}

TEST_F(AdmissionTest, ALongListIsMadeInSlices) {
  std::optional<Answer> answer;
  admission.throttled(Reply([&](Answer given) { answer = std::move(given); }))
      .ok_list(100, [this](std::size_t index) {
        clock += 1ms;
        return Json(index);
      });
  EXPECT_EQ(elapsed({}, clock), Throttle::kSlice);
  while (!answer) ASSERT_LE(end_rest(), Throttle::kSlice);
  const Json list = Json::parse(answer->body);
  EXPECT_EQ(list.size(), 100);
  EXPECT_EQ(list.back(), 99);
}

}  // namespace
}  // namespace baton::admin
