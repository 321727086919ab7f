#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "broker/queues/consumer.h"
#include "broker/queues/context.h"
#include "broker/queues/cursor.h"
#include "broker/queues/groups.h"
#include "broker/queues/lane.h"

namespace baton::queues {

class Queue;

// What a reader does about a message that it would have to store anew, while the disk has no room for that.
enum class WithoutRoom : std::uint8_t {
  kSkipDead,     // It leaves a dead message for the expiry sweep, and goes on to the next.
  kWaitForDead,  // The expiry sweep.
  kTakeDead,     // A purge, which deletes it instead.
  kWaitForLive,  // A move: it skips a dead message, and waits before each of the others.
};

struct ReaderOptions {
  Filter filter;
  bool browse = false;
  // The broker's own reader: it ignores groups and a pause, and ends with the messages that are there now.
  bool sweep = false;
  WithoutRoom without_room = WithoutRoom::kSkipDead;
  std::string client;
  std::string selector;
  Task on_detached;
};

// Hands one queue's messages to its consumers in turn. Each has a cursor of its own in each lane, so one that
// searches a deep queue, or whose groups have to wait, holds up no other.
class Dispatcher {
 public:
  Dispatcher(Context& context, Queue& queue);
  ~Dispatcher();

  std::unique_ptr<Feed> attach(Consumer& consumer, ReaderOptions options);
  // Tells the consumers that the queue is gone.
  void dismiss_all();

  // Messages may have become available. Delivers what it can, soon after the caller has returned.
  void wake();
  // The same at once, for a page that could otherwise be evicted first.
  void deliver_now();
  // The message is available again.
  void on_put_back(Place place);
  // The reader no longer holds the message.
  void on_settled(Place place, std::uint64_t reader_id);
  // Consumers keep crashing, and one of so many redelivered messages is the likely cause. Each of those is
  // delivered alone, so that the next crash is blamed on the right one.
  void suspect(std::uint64_t messages);

  [[nodiscard]] bool has_readers() const { return !readers_.empty(); }
  // Browsers and sweeps apart.
  [[nodiscard]] std::uint64_t consumer_count() const { return consumer_count_; }
  [[nodiscard]] std::vector<ConsumerStatus> consumers(std::size_t most) const;

 private:
  struct Reader;
  class ReaderFeed;
  using ReaderPtr = std::shared_ptr<Reader>;
  using Line = std::list<ReaderPtr>;
  enum class Turn { kProgress, kWaiting, kNothing };

  void line_up(const ReaderPtr& reader, bool drain);
  void leave_line(Reader& reader);
  void recall_idle();
  void detach(Reader& reader);
  void set_draining(Reader& reader, bool draining);
  [[nodiscard]] bool has_work() const;
  void deliver_soon();
  void deliver();
  Turn serve(Reader& reader);
  Turn serve_lane(Reader& reader, std::uint8_t number, Lane& lane);
  Turn wait_for_room(Reader& reader, const Message& message);
  bool offer(Reader& reader, Place place, const Slot& slot);
  void hold_back_behind(Reader& reader, Place suspect);
  void stop_holding_back(Reader& reader);
  void revisit(std::uint8_t lane, Span span);
  void wake_on_progress();

  Context& context_;
  Queue& queue_;
  std::map<std::uint64_t, ReaderPtr> readers_;  // By ID.
  Line line_;                                   // Those that may be ready, the next one first.
  Line idle_;  // Those that were ready and found nothing. They return to the line at the next wake().
  std::uint64_t recalls_ = 0;  // How often they have.
  std::size_t draining_ = 0;   // Of those in line or idle.
  std::uint64_t consumer_count_ = 0;
  std::uint64_t last_reader_id_ = 0;
  std::map<std::uint8_t, RevisitLog> revisits_;  // For each lane in which a reader has skipped a message.
  Groups groups_;
  std::uint64_t suspects_ = 0;
  WallTime now_{};
  int work_left_ = 0;
  bool posted_ = false;
  bool awaiting_progress_ = false;
  Lifetime lifetime_;
};

}  // namespace baton::queues
