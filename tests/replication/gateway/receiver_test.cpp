#include "replication/gateway/receiver.h"

#include <gmock/gmock.h>

#include "net/event_loop.h"
#include "replication/gateway/frames.h"

namespace baton::gateway {
namespace {

// The test's end of a link to the receiver.
struct FarEnd {
  net::Link::Handlers handlers;
  std::string refusal;
};

class LinkFromFarEnd final : public net::Link {
 public:
  explicit LinkFromFarEnd(FarEnd& end) : end_(end) {}

  void receive(Handlers handlers) override { end_.handlers = std::move(handlers); }
  void send(std::string frame) override { end_.refusal += parse_frame(frame).refusal().cause(); }
  void finish() override {}
  [[nodiscard]] const net::Identity& peer() const override { return peer_; }
  [[nodiscard]] Instant last_heard() const override { return std::chrono::steady_clock::now(); }

 private:
  FarEnd& end_;
  net::Identity peer_{"west", "a", MemberId::random(), JournalId::random()};
};

class ReceiverTest : public testing::Test, public Inbox, public Tables {
 protected:
  std::string take(const Batch& batch, std::function<void(const Undelivered&)> /*committed*/,
                   Task /*retry*/) override {
    taken += batch.items.size();
    return {};
  }
  void write(const Changes& /*changes*/, Task committed) override { commit = std::move(committed); }
  void scan(Scan /*scan*/, std::function<void(Rows)> done) override { answer_scan = std::move(done); }
  void get(Table /*table*/, std::vector<std::string> /*keys*/,
           std::function<void(Values)> /*done*/) override {
    ADD_FAILURE() << "a receiver only scans";
  }
  [[nodiscard]] DiskSpace disk_space() const override { return {}; }

  // Sends one batch on a new link, and returns the receiver's refusal, if any.
  std::string send_batch(std::size_t messages, std::size_t size) {
    FarEnd end;
    const JournalState journal{.journal_id = JournalId::random()};
    const LocalSite site{[&journal]() -> const JournalState& { return journal; }};
    Receiver receiver(loop, *this, site, *this);
    receiver.accept(std::make_unique<LinkFromFarEnd>(end));
    wire::Frame frame;
    frame.mutable_open()->set_version(kProtocolVersion);
    frame.mutable_open()->set_sender_id(BranchId::random().text());
    end.handlers.on_frame(frame.SerializeAsString());
    answer_scan({});
    commit();
    for (std::size_t i = 1; i <= messages; ++i) {
      wire::Item& item = *frame.mutable_batch()->add_items();
      item.set_sequence(i);
      item.set_message(std::string(size, 'x'));
    }
    end.handlers.on_frame(frame.SerializeAsString());
    return end.refusal;
  }

  net::EventLoop loop;
  std::function<void(Rows)> answer_scan;
  Task commit;
  std::size_t taken = 0;
};

TEST_F(ReceiverTest, RefusesABatchThatMightNotFitAJournalEntry) {
  EXPECT_THAT(send_batch(SenderSettings::kMaxBatchSize + 1, 1), testing::HasSubstr("too large"));
  EXPECT_THAT(send_batch(2, Receiver::kMaxBatchBytes / 2), testing::HasSubstr("too large"));
  EXPECT_EQ(taken, 0U);

  EXPECT_EQ(send_batch(SenderSettings::kMaxBatchSize, 1), "");
  EXPECT_EQ(send_batch(1, Receiver::kMaxBatchBytes), "");
  EXPECT_EQ(taken, SenderSettings::kMaxBatchSize + 1);
}

}  // namespace
}  // namespace baton::gateway
