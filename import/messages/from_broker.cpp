#include <algorithm>
#include <utility>

#include "base/ids.h"
#include "client/message.h"
#include "import/messages/destination.h"
#include "import/messages/digest.h"
#include "import/messages/import.h"
#include "import/messages/management.h"
#include "import/messages/payloads.h"
#include "import/messages/queue_reader.h"

namespace baton::message_import {
namespace {

// A batch is committed in Baton, with its fingerprints, and then removed from Artemis. A run may end between
// the two. So the removal also puts a receipt in a queue of Artemis, and a later run that finds no receipt
// removes those messages without importing them. Fingerprints alone would not do, since messages may be
// equal.
class BrokerImport {
 public:
  BrokerImport(const client::ConnectionOptions& artemis, const Options& options)
      : artemis_(artemis),
        options_(options),
        management_(loop_, artemis, options.patience),
        sources_(unused_queues()),
        destination_(loop_, options, Digest().add(management_.node_id()).finish(), sources_,
                     /*source_shrinks=*/true),
        receipts_(destination_.progress_queue()) {}

  Summary run() {
    recover();
    total_ = destination_.imported();
    for (const auto& [name, source] : sources_) total_ += destination_.takes(name) ? source.messages : 0;
    total_ -= std::min<std::uint64_t>(total_, destination_.progress().unremoved.size());
    management_.create_queue(receipts_);
    for (const auto& [name, source] : sources_)
      if (destination_.takes(name) && source.messages > 0 && !source.paused) move(source);

    SourceQueues now = management_.queues();
    // Fingerprints that are left then belong to messages that have expired, and must not match later ones.
    const auto drained = [&](const auto& queue) {
      return queue.second.messages == 0 || queue.first == receipts_;
    };
    if (std::ranges::all_of(now, drained)) destination_.progress().unremoved.clear();

    // The receipts may go only once the progress does not depend on them.
    forget_last_batch();
    destination_.commit();
    management_.delete_queue(receipts_);
    management_.close();

    for (const auto& [name, queue] : destination_.progress().queues) {
      now[name].name = name;
      now[name].messages += queue.imported;
    }
    return destination_.finish(now);
  }

 private:
  // Artemis takes a moment to end the consumer of a run that was just killed, and to commit or roll back its
  // transaction. What is still being delivered after that is held by a prepared XA transaction.
  SourceQueues unused_queues() {
    const Instant deadline = loop_.now() + std::min<Duration>(options_.patience, 5s);
    while (true) {
      SourceQueues queues = management_.queues();
      const bool late = loop_.now() > deadline;
      const auto used = std::ranges::find_if(queues, [&](const auto& entry) {
        const SourceQueue& queue = entry.second;
        const bool busy = queue.consumers > 0 || (queue.delivering > 0 && !late);
        return busy && options_.wants(queue.name) && !queue.internal() && !queue.transient;
      });
      if (used == queues.end()) return queues;
      if (late)
        throw Error("\"{}\" still has consumers in Artemis: stop them, or choose other queues with --queue",
                    used->first);
      loop_.run_until([] { return false; }, 200ms);
    }
  }

  void recover() {
    Progress& progress = destination_.progress();
    if (!progress.last_batch.empty()) {
      const bool removed = sources_.contains(receipts_) &&
                           management_.count(receipts_, fmt::format("receipt = '{}'", progress.receipt)) > 0;
      if (!removed) progress.unremoved.merge(progress.last_batch);
    }
    forget_last_batch();
  }

  void forget_last_batch() {
    destination_.progress().last_batch.clear();
    destination_.progress().receipt.clear();
  }

  void move(const SourceQueue& source) {
    allow_for_redelivery(source);
    QueueReader reader(loop_, artemis_, options_.patience, source);
    try {
      drain(reader, source);
    } catch (const Error&) {
      reader.close();
      throw;
    }
    reader.close();
  }

  void allow_for_redelivery(const SourceQueue& source) {
    const Redelivery redelivery = management_.redelivery(source.address);
    if (redelivery.max_attempts == 1)
      options_.on_note(
          fmt::format("\"{}\" has max-delivery-attempts 1. Stop this only with Ctrl-C: after a kill -9, "
                      "Artemis would dead-letter the messages on their way.",
                      source.name));
    if (source.scheduled == 0 || redelivery.delay <= 0ms) return;
    // These may be what a killed run held. They must be back at the head of the queue before others are
    // taken.
    const Duration wait = std::min(redelivery.delay, options_.patience);
    options_.on_note(
        fmt::format("Waiting {} for redeliveries in \"{}\".", format_duration(wait), source.name));
    loop_.run_until([] { return false; }, wait);
  }

  // Ends when the queue is empty, or has only messages that Artemis does not hand over.
  void drain(QueueReader& reader, const SourceQueue& source) {
    // Artemis counts as delivering both what a prepared transaction holds, and what the reader has asked for.
    const std::uint64_t held = source.delivering;
    while (const auto now = management_.queue(source.name)) {
      const std::uint64_t ready = now->messages - std::min(now->messages, now->scheduled + held);
      if (ready > 0 && move_batches(reader, source.name, ready)) continue;
      if (now->scheduled == 0) break;
      destination_.progress().queues[source.name].released = true;
      destination_.commit();
      management_.release_scheduled(source.name);
      if (!move_batches(reader, source.name, now->scheduled)) break;
    }
  }

  // False if no message came. Fewer than expected come if some expire meanwhile.
  bool move_batches(QueueReader& reader, const std::string& queue, std::uint64_t expected) {
    const Duration silence = std::min<Duration>(options_.patience, 5s);
    const Progress& progress = destination_.progress();
    std::uint64_t moved = 0;
    for (bool more = true; more;) {
      forget_last_batch();
      while (more && !destination_.batch_full() && progress.last_batch.size() < Destination::kBatchMessages) {
        auto payload = reader.next(silence);
        if (payload) take(std::move(*payload), queue);
        more = payload && ++moved < expected;
      }
      if (!progress.last_batch.empty()) commit(reader);
      if (options_.interrupted()) throw Error("interrupted");
    }
    return moved > 0;
  }

  void take(std::string payload, const std::string& queue) {
    Progress& progress = destination_.progress();
    const std::uint64_t print = fingerprint(queue, payload);
    progress.last_batch.insert(print);
    if (!progress.unremoved.extract(print).empty()) return;
    settle_delay(payload, progress.queues[queue].released);
    if (!repair_inflated(payload))
      throw Error(
          "\"{}\" holds a compressed BytesMessage, which Artemis cuts short for AMQP consumers. It is still "
          "there. Choose the other queues with --queue, and import this one from an export",
          queue);
    destination_.add(std::move(payload), {queue});
  }

  void commit(QueueReader& reader) {
    const std::string receipt = destination_.progress().receipt = Uuid::random().text();
    destination_.commit();
    reader.remove(receipts_ + "::" + receipts_,
                  client::Message{.properties = {{"receipt", receipt}}}.encode());
    options_.on_progress(destination_.imported(), std::max(total_, destination_.imported()));
  }

  const client::ConnectionOptions& artemis_;
  const Options& options_;
  net::EventLoop loop_;
  Management management_;
  const SourceQueues sources_;
  Destination destination_;
  const std::string receipts_;
  std::uint64_t total_ = 0;
};

}  // namespace

Summary import_broker(const client::ConnectionOptions& artemis, const Options& options) {
  return BrokerImport(artemis, options).run();
}

}  // namespace baton::message_import
