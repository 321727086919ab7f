#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "broker/queues/consumer.h"
#include "broker/queues/context.h"
#include "broker/queues/cursor.h"
#include "broker/queues/dead_letters.h"
#include "broker/queues/groups.h"
#include "broker/queues/subqueue.h"

namespace baton::queues {

// What a reader does when it comes to a message that must be moved, and the disk has no room for the move.
enum class WithoutRoom : std::uint8_t {
  kSkipDead,     // It leaves a dead message for the expiry sweep, and goes on to the next.
  kWaitForDead,  // The expiry sweep: it waits at a dead message.
  kTakeDead,     // A purge: it takes a dead message, and deletes it.
  kWaitForLive,  // A move: it skips a dead message, and waits before each of the others.
};

// A reader is a consumer, a browser or a sweep.
struct ReaderOptions {
  Filter filter;
  bool browse = false;
  Need need = Need::kPayloads;  // With kHeads, the filter and the consumer may get empty payloads.
  // The broker's own reader: it ignores groups and a pause, and ends with the messages that are there now.
  bool sweep = false;
  WithoutRoom without_room = WithoutRoom::kSkipDead;
  bool trims = false;         // As in Sweep.
  std::optional<Place> only;  // As in Sweep.
  std::int32_t priority = 0;  // It gets a message only while none of a higher one can take it.
  std::string id;
  std::string client;
  std::string selector;
  Task on_detached;

  // Whether that is its ID, or its connection's.
  [[nodiscard]] bool goes_by(std::string_view wanted) const {
    return id.starts_with(wanted) && (id.size() == wanted.size() || id[wanted.size()] == '.');
  }
};

// Hands one queue's messages to its consumers in turn. Each has a cursor of its own in each subqueue, so one
// that searches a deep queue, or whose groups have to wait, holds up no other.
class Distributor {
 public:
  Distributor(Context& context, DeadLetters& dead_letters, Queue& queue);
  ~Distributor();

  std::unique_ptr<Feed> attach(Consumer& consumer, ReaderOptions options);
  // Tells the consumers that the queue is gone.
  void dismiss_all();

  // Messages may have become available. Delivers what it can, soon after the caller has returned.
  void wake();
  // Delivers at once. A page that has just been read could otherwise be evicted before it is used.
  void deliver_now();
  // The message is available again.
  void on_put_back(Place place);
  // The reader is to get a copy of that message of a non-destructive queue again.
  void offer_again(std::uint64_t reader_id, Place place);
  // Every consumer starts again at the head.
  void rewind();
  // The reader no longer holds the message.
  void on_settled(Place place, const Held& held);
  // Consumers keep crashing, and one of the next `messages` redelivered messages is the likely cause. Each of
  // those suspects is delivered alone, so that the next crash is counted against the right one.
  void suspect(std::uint64_t messages);

  // The queue's max_hold_time may have changed.
  void watch_holdings();

  [[nodiscard]] bool has_readers() const { return !readers_.empty(); }
  [[nodiscard]] std::uint64_t readers_so_far() const { return last_reader_id_; }
  // Without browsers and sweeps.
  [[nodiscard]] std::uint64_t consumer_count() const { return consumer_count_; }
  [[nodiscard]] std::vector<ConsumerStatus> consumers(std::size_t most) const;
  // Null if that reader has left.
  [[nodiscard]] const ReaderOptions* find_reader(std::uint64_t reader_id) const;
  // `id` is that of a consumer, or of its connection.
  [[nodiscard]] bool has_consumer(std::string_view id) const;
  void find_longest_stuck(QueueFigures& figures) const;

 private:
  struct Reader;
  class ReaderFeed;
  using ReaderPtr = std::shared_ptr<Reader>;
  using Line = std::list<ReaderPtr>;
  enum class Turn { kProgress, kWaiting, kNothing };

  void line_up(const ReaderPtr& reader, bool drain);
  void line_up_when_trimmed(const ReaderPtr& reader, bool drain);
  // The place behind all readers in line_ that have this one's priority, or a higher one.
  [[nodiscard]] Line::iterator end_of_line_for(const Reader& reader);
  // Whether it leaves the messages that it gets in the queue.
  [[nodiscard]] bool copies(const Reader& reader) const;
  void leave_line(Reader& reader);
  void recall_idle();
  void detach(Reader& reader);
  void set_draining(Reader& reader, bool draining);
  [[nodiscard]] bool has_work() const;
  void deliver_soon();
  void deliver();
  Turn serve(Reader& reader);
  Turn serve_subqueue(Reader& reader, std::uint8_t number, Subqueue& subqueue);
  Turn wait_for_room(Reader& reader, std::uint64_t bytes);
  [[nodiscard]] std::size_t limit_within_quota(std::size_t limit) const;
  bool offer(Reader& reader, Place place, const StoredMessage& stored);
  void hold_back_behind(Reader& reader, Place suspect);
  void stop_holding_back(Reader& reader);
  void revisit(std::uint8_t subqueue, Span span);
  void count_revisits();
  void wake_on(Waiters& waiters, bool& awaiting);
  [[nodiscard]] bool holds_too_much() const;
  [[nodiscard]] Holding holding_of(const Reader& reader) const;

  Context& context_;
  DeadLetters& dead_letters_;
  Queue& queue_;
  std::map<std::uint64_t, ReaderPtr> readers_;  // By ID.
  Line line_;                                   // Those that may be ready, the next one first.
  Line idle_;  // Those that were ready and found nothing. They return to the line at the next wake().
  std::uint64_t recalls_ = 0;  // How often idle_ has been moved back into the line.
  std::size_t draining_ = 0;   // How many readers in line_ and idle_ wait for on_drained().
  std::uint64_t consumer_count_ = 0;
  std::uint64_t last_reader_id_ = 0;
  std::uint64_t with_priority_ = 0;              // How many readers have one other than 0.
  std::uint64_t exclusive_reader_ = 0;           // The one that an exclusive queue serves, or 0.
  std::map<std::uint8_t, RevisitLog> revisits_;  // For each subqueue in which a reader has skipped a message.
  MemoryQuota::Charge revisits_charge_;
  Groups groups_;
  std::uint64_t suspects_ = 0;
  Handle holdings_timer_;
  WallTime now_{};
  Instant pass_began_at_{};
  int work_left_ = 0;
  bool posted_ = false;
  bool awaiting_progress_ = false;
  bool awaiting_memory_ = false;
  Lifetime lifetime_;
};

}  // namespace baton::queues
