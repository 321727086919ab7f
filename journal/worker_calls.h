#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>
#include <utility>

#include "base/scheduler.h"
#include "base/worker.h"

namespace baton::journal {

// Runs blocking work on a Worker, and passes its result to a callback on the event loop. The callbacks stay
// on the loop's thread, so whatever they capture is destroyed there.
class WorkerCalls {
 public:
  explicit WorkerCalls(Scheduler& loop) : loop_(loop) {}

  // If `work` returns no result, `done` is never called.
  template <typename Result>
  void run(Worker& worker, std::function<std::optional<Result>()> work, std::function<void(Result)> done) {
    auto callback = std::make_shared<std::function<void(Result)>>(std::move(done));
    const std::uint64_t id = ++count_;
    worker.post([this, &loop = loop_, id, waiting = std::weak_ptr(callback), work = std::move(work)] {
      auto result = std::make_shared<std::optional<Result>>(work());
      loop.post([this, id, waiting, result = std::move(result)] {
        const auto answer = waiting.lock();
        if (!answer) return;
        callbacks_.erase(id);
        if (*result) (*answer)(std::move(**result));
      });
    });
    callbacks_.emplace(id, std::move(callback));
  }

  void drop_callbacks() { std::exchange(callbacks_, {}).clear(); }

 private:
  Scheduler& loop_;
  std::uint64_t count_ = 0;
  std::unordered_map<std::uint64_t, std::shared_ptr<void>> callbacks_;
};

}  // namespace baton::journal
