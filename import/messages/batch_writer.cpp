#include "import/messages/batch_writer.h"

#include <algorithm>
#include <utility>

#include "base/ids.h"
#include "client/message.h"
#include "import/messages/payloads.h"

namespace baton::message_import {

BatchWriter::BatchWriter(net::EventLoop& loop, const Options& options, TargetQueues& queues,
                         std::string progress_queue)
    : loop_(loop), options_(options), queues_(queues), queue_(std::move(progress_queue)) {}

// The broker may not have noticed yet that an earlier run was killed.
void BatchWriter::await_other_import() {
  const Instant deadline = loop_.now() + std::min<Duration>(options_.patience, 5s);
  for (; queues_.at(queue_).consumers > 0; queues_.refresh()) {
    if (loop_.now() > deadline) throw Error("this import is already running: {} has a consumer", queue_);
    loop_.run_until([] { return false; }, 100ms);
  }
}

Progress BatchWriter::open() {
  queues_.own_queue(queue_);
  await_other_import();
  connect();
  if (queues_.at(queue_).tally.depth == 0) {
    // If two runs begin at once, the duplicate ID lets only one of these in.
    const client::Message first{.body = Progress{}.text(),
                                .properties = {{client::kDuplicateId, std::string("first")}}};
    baton_->send(address(), first.encode());
    baton_->await_outcomes();
    queues_.refresh();
  }
  if (const auto depth = queues_.at(queue_).tally.depth; depth != 1)
    throw Error(
        "{} holds {} messages instead of one. Has it been purged, or are the admin port and the AMQP "
        "port those of different brokers?",
        queue_, depth);
  Progress progress = stored();
  stamp_ = progress.stamp;
  return progress;
}

void BatchWriter::connect() {
  baton_.reset();
  held_.reset();
  baton_ = std::make_unique<Peer>(loop_, options_.baton, "Baton", options_.patience);
  receiver_ =
      &baton_->receive({.address = address(),
                        .prefetch = 1,
                        .on_message = [this](client::DeliveryId id, std::string_view encoded) {
                          held_ = {id, client::Message::decode(encoded).value_or(client::Message{}).body};
                        }});
}

Progress BatchWriter::stored() {
  baton_->require([this] { return held_.has_value(); },
                  fmt::format("message from {}: is this import running twice?", queue_));
  return Progress::parse(held_->text);
}

client::Result BatchWriter::try_commit(const std::vector<Copies>& batch, const Progress& progress) {
  const client::Transaction transaction = baton_->declare();
  for (const Copies& copies : batch)
    for (const std::string& to : copies.addresses) baton_->send(to, copies.payload, &transaction);
  baton_->send(address(), client::Message{.body = progress.text()}.encode(), &transaction);
  // Without the old progress in the transaction, the queue would hold two.
  if (!receiver_->settle(std::exchange(held_, {})->delivery, client::Disposition::kAccept, &transaction))
    throw ConnectionLost("lost the link from {}", queue_);
  return baton_->commit(transaction);
}

void BatchWriter::commit(std::vector<Copies> batch, Progress progress) {
  constexpr std::size_t kMostIdleLinks = 1000;  // Baton limits the links of a connection.
  constexpr int kMostLosses = 10;
  for (Copies& copies : batch) exempt_from_duplicate_check(copies.payload);
  progress.stamp = Uuid::random().text();
  bool connected = baton_->senders() <= kMostIdleLinks;
  if (!connected) baton_->close();
  for (int losses = 0;;) {
    try {
      if (!std::exchange(connected, true)) connect();
      if (const std::string found = stored().stamp; found == progress.stamp) {
        // Only the answer was lost. An empty commit proves that the backup has this one too.
        batch.clear();
      } else if (found != stamp_) {
        throw Error(
            "the progress in {} is not what this run last committed. Either the import is running "
            "twice, or Baton has lost commits in a failover",
            queue_);
      }
      const client::Result result = try_commit(batch, progress);
      if (result.accepted()) break;
      const std::uint64_t before = renamed_;
      if (result.cause.find("duplicate ID") != std::string::npos)
        for (Copies& copies : batch)
          renamed_ += rename_duplicate_id(copies.payload) ? copies.addresses.size() : 0;
      if (renamed_ == before) throw Error("Baton rolled a batch back: {}", result.cause);
    } catch (const ConnectionLost& loss) {
      if (++losses == kMostLosses) throw;
      options_.on_note(fmt::format("Reconnecting: {}", loss.what()));
      connected = false;
    }
  }
  stamp_ = progress.stamp;
}

void BatchWriter::close() { baton_->close(); }

}  // namespace baton::message_import
