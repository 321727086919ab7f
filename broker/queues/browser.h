#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "broker/queues/components.h"
#include "broker/queues/selection.h"

namespace baton::queues {

// Reads messages of one state for an operator, a page at a time, and changes nothing.
class Browser {
 public:
  using Done = std::function<void(std::vector<Browsed>)>;

  // Throws Refused if the selector is wrong.
  Browser(Components& components, const Queue& queue, const Selection& selection, BrowseOptions options,
          Done done);

  // It must be kept until it calls `on_ended`, or until the queues are dropped.
  void start(Task on_ended);

 private:
  // Null if it has been deleted meanwhile.
  [[nodiscard]] Queue* queue() const { return components_.catalog.find(queue_id_); }
  void sweep_waiting(Queue& queue);
  void read_scheduled(DuePlace from);
  void read_in_flight(Place from);
  [[nodiscard]] bool is_wanted(const ReaderOptions* holder) const;
  void show_rows(const std::vector<LoadedRow>& rows, std::vector<Browsed> known, const Task& without_rows);
  void go_on_after(const MessagePlace& last);
  // False once it has enough.
  bool keep(Browsed browsed);
  void finish();
  void answer();

  Components& components_;
  const std::uint64_t queue_id_;
  const Selection selection_;
  BrowseOptions options_;
  const Filter filter_;
  Done done_;
  Task on_ended_;
  std::vector<Browsed> found_;
  std::size_t bytes_ = 0;
};

}  // namespace baton::queues
