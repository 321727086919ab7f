#pragma once

#include <functional>
#include <optional>

#include "quorum/quorum.h"

namespace baton {

// Reads the record at once and after every change. It makes one read at a time, and repeats one that fails.
class RecordWatch {
 public:
  // `on_view` may destroy the watch.
  RecordWatch(Scheduler& loop, Quorum& quorum, std::function<void(const QuorumView&)> on_view);

  // The owner calls this whenever the Quorum reports a change.
  void refresh();
  // Drops the reads under way. The next view is from a read that starts after this call.
  void restart();

 private:
  static constexpr Duration kRetryDelay = 100ms;

  Scheduler& loop_;
  Quorum& quorum_;
  std::function<void(const QuorumView&)> on_view_;
  bool reading_ = false;
  bool changed_ = false;
  Handle retry_;
  Lifetime lifetime_;
};

}  // namespace baton
