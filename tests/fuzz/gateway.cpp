#include <utility>

#include "base/assert.h"
#include "broker/gateway/message_format.h"
#include "broker/gateway/queues_inbox.h"
#include "broker/message/payload.h"
#include "broker/queues/stored.h"
#include "replication/gateway/frames.h"
#include "tests/fuzz/rig.h"
#include "tests/fuzz/targets.h"

namespace baton::fuzz {
namespace {

// A link that has passed the handshake, and loses what is sent on it.
class FedLink final : public net::Link {
 public:
  explicit FedLink(Handlers& handlers) : handlers_(handlers) {}
  ~FedLink() override { handlers_ = {}; }

  void receive(Handlers handlers) override { handlers_ = std::move(handlers); }
  void send(std::string /*frame*/) override {}
  void finish() override { handlers_ = {}; }
  [[nodiscard]] const net::Identity& peer() const override { return peer_; }
  [[nodiscard]] Instant last_heard() const override { return {}; }

 private:
  Handlers& handlers_;
  net::Identity peer_{"west", "a", {{5, 6}}, {{7, 8}}};
};

// However often the same frames come, and whatever restarts in between, they are applied once.
void fuzz_gateway(std::string_view input) {
  Rig rig;
  for (const bool again : {false, true}) {
    {
      net::Link::Handlers handlers;
      const gateway::BacklogSenders no_senders;
      const JournalState journal{.journal_id = rig.store().journal_id()};
      const gateway::LocalSite site{[&journal]() -> const JournalState& { return journal; }};
      gateway::QueuesInbox inbox(rig.loop(), rig.queues(), no_senders, site);
      gateway::Receiver receiver(rig.loop(), rig.store().tables(), site, inbox);
      receiver.accept(std::make_unique<FedLink>(handlers));
      bool in_order = true;
      std::uint64_t last = 0;
      for (const std::string& frame : pieces_of(input)) {
        const auto parsed = gateway::parse_frame(frame);
        for (const auto& item : parsed.batch().items())
          in_order &= std::exchange(last, item.sequence()) < item.sequence();
        if (const auto on_frame = handlers.on_frame) on_frame(frame);
        rig.run_for(1ms);
      }
      BATON_ASSERT(!again || !in_order || receiver.counters().received == 0);
    }
    rig.restart();
  }
}

}  // namespace

Target gateway_target() {
  gateway::wire::Frame open;
  open.mutable_open()->set_version(gateway::kProtocolVersion);
  open.mutable_open()->set_sender_id(Uuid{9, 9}.text());
  gateway::write_branch({.id = {{9, 9}}, .journal_id = JournalId{{7, 8}}},
                        *open.mutable_open()->mutable_branch());
  gateway::wire::Frame batch;
  for (const char* address : {"q", "q::s", "baton.temp.x"}) {
    Message message = parse_message(rich_payload(), {});
    message.address = address;
    auto& item = *batch.mutable_batch()->add_items();
    item.set_sequence(static_cast<std::uint64_t>(batch.batch().items_size()));
    item.set_lane(3);
    item.set_message(gateway::encode_for_receiver(message, static_cast<FeatureLevel>(item.sequence())));
  }
  return {"gateway",
          fuzz_gateway,
          {joined({open.SerializeAsString(), batch.SerializeAsString(), gateway::heartbeat_frame()})}};
}

}  // namespace baton::fuzz
