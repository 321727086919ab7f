#include "tests/broker/session/app.h"

#include <utility>

#include "broker/message/codec.h"
#include "broker/message/payload.h"

namespace baton::test {

SessionRig::SessionRig(config::BrokerSettings broker_settings)
    : QueueRig(std::move(broker_settings), compile_selector) {}

std::string sections_of(std::size_t size) {
  return amqp::encode::described(amqp::Descriptor::kData, amqp::encode::binary(std::string(size, 'x')));
}

App::App(SessionRig& rig, const std::string& id, session::IdClaim claim, const std::string& user)
    : client(rig.clients, rig.access, *this, {"test", {"app", 1}}), rig_(rig) {
  if (!user.empty()) {
    bool answered = false;
    client.log_in(user, "secret", [&answered](Login /*login*/) { answered = true; });
    rig.wait_for([&answered] { return answered; });
  }
  client.open(id, claim);
}

void App::send(const std::string& address, std::string sections,
               std::optional<session::TransactionId> transaction, bool whole) {
  if (!producer_) {
    producer_ = client.produce(address, AddressKind::kAny, [this](const Refused& cause) {
      producer_ended_ = true;
      refusals.emplace_back(cause.what());
    });
  }
  steps_.emplace_back(
      [this, sections = std::move(sections), transaction, whole, sent = std::size_t{0}]() mutable {
        while (sent < sections.size() && !producer_ended_) {
          const std::string_view bytes = std::string_view(sections).substr(sent, 64 * kKiB);
          const session::Producer::Piece piece{bytes, whole && sent + bytes.size() == sections.size(),
                                               transaction};
          if (!producer_->make_room(piece)) return false;
          sent += bytes.size();
          producer_->send(piece, [this](const Refused* refused) {
            if (refused == nullptr) ++accepted;
            if (refused != nullptr) refusals.emplace_back(refused->what());
          });
        }
        return true;
      });
  pump();
}

void App::commit(session::TransactionId transaction) {
  steps_.emplace_back([this, transaction] {
    if (!client.transactions().make_room()) return false;
    client.transactions().commit(transaction, lifetime_.guard([this](const Refused* refused) {
      if (refused == nullptr) ++committed;
      if (refused != nullptr) refusals.emplace_back(refused->what());
    }));
    return true;
  });
  pump();
}

void App::pump() {
  while (holds_ == 0 && !steps_.empty() && steps_.front()()) steps_.pop_front();
}

void App::release_input() {
  rig_.loop.post(lifetime_.guard([this] {
    --holds_;
    pump();
  }));
}

void App::disconnect(const Refused& cause) {
  refusals.emplace_back(cause.what());
  ++holds_;
  hang_up();
}

Inbox::Inbox(App& app, const session::SubscribeRequest& request)
    : consumer(app.client.subscribe(request, *this)) {
  consumer->wake();
}

}  // namespace baton::test
