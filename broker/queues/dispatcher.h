#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "broker/queues/consumer.h"
#include "broker/queues/context.h"
#include "broker/queues/groups.h"
#include "broker/queues/lane.h"

namespace baton::queues {

class Queue;

struct ReaderOptions {
  Filter filter;
  bool browse = false;
  // The broker's own reader: it ignores groups and a pause, and ends with the messages that are there now.
  bool sweep = false;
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

  // Delivers what it can, later in this pass of the loop.
  void wake();
  // The same at once, for a page that could otherwise be evicted first.
  void deliver_now();
  // The message is available again.
  void on_put_back(Place place);

  [[nodiscard]] bool has_readers() const { return !readers_.empty(); }
  // Browsers and sweeps apart.
  [[nodiscard]] std::uint64_t consumer_count() const { return consumer_count_; }
  [[nodiscard]] std::vector<ConsumerStatus> consumers() const;

 private:
  struct Reader;
  class ReaderFeed;
  using ReaderPtr = std::shared_ptr<Reader>;
  enum class Turn { kProgress, kWaiting, kNothing };

  void line_up(const ReaderPtr& reader, bool drain);
  void detach(const ReaderPtr& reader);
  void set_draining(Reader& reader, bool draining);
  Turn serve(Reader& reader);
  Turn serve_lane(Reader& reader, std::uint8_t number, Lane& lane);
  bool offer(Reader& reader, Place place, const Slot& slot);
  void revisit_groups(std::uint64_t from);
  void wake_on_progress();

  Context& context_;
  Queue& queue_;
  std::vector<ReaderPtr> readers_;
  std::list<ReaderPtr> line_;  // Those that may be ready, the next one first.
  std::size_t draining_ = 0;   // Of those in line.
  std::uint64_t consumer_count_ = 0;
  std::uint64_t last_reader_id_ = 0;
  Groups groups_;
  WallTime now_{};
  int work_left_ = 0;
  bool woken_ = false;
  bool awaiting_progress_ = false;
  Lifetime lifetime_;
};

}  // namespace baton::queues
