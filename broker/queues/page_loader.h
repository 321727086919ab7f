#pragma once

#include <cstddef>
#include <map>

#include "broker/queues/context.h"

namespace baton::queues {

class Queue;

// Reads one queue's messages back from the disk, a page at a time, into its subqueues.
class PageLoader {
 public:
  PageLoader(Context& context, Queue& queue, Cache::Share& cache)
      : context_(context), queue_(queue), cache_(cache) {}

  // Reads a page from `place` on, which is in a hole, and then runs the distributor.
  void load(Place place, Need need);
  // Reads the next message of each subqueue if need be, so that the age of the oldest is known.
  void read_ahead();

  // The open batch removes a range of rows. Drops the reads under way, and starts none until it is committed.
  void on_purge();
  // Drops the reads under way, and starts no more.
  void stop();
  // Lets the subqueues forget the removed messages that no read can return any more.
  void forget_removals();

 private:
  [[nodiscard]] std::uint64_t page_bytes() const;
  void read(Place place, Need need, std::size_t max_rows);
  void on_rows(Place place, Span span, Need need, LoadedRows found);
  void on_page(Place place, Span span, Page page);

  Context& context_;
  Queue& queue_;
  Cache::Share& cache_;
  std::map<Place, Batch> reads_;  // Under way, each with the batch that was committed when it began.
  Batch purged_{};                // Until this is committed, the disk shows purged messages.
  bool stopped_ = false;
  Lifetime lifetime_;
};

}  // namespace baton::queues
