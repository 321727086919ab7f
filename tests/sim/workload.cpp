#include "tests/sim/workload.h"

#include "base/assert.h"

namespace baton::sim {

void Workload::start(Store& store, Task serving, std::function<void(const std::string&)> failed) {
  BATON_ASSERT(store_ == nullptr);
  BATON_ASSERT(store.progress().committed == store.progress().appended);
  store_ = &store;
  last_key_.clear();
  const Task report = [this] {
    if (!store_->progress().paused) on_visible_(store_->progress());
  };
  store.observe(report);
  process_.at(world_.within(5ms), lifetime_.guard([this, report, serving, failed] {
    report();
    write();  // Loading writes too, even if it then fails.
    if (world_.chance(failing_starts_percent)) return failed("its queues are damaged");
    serving();
  }));
}

void Workload::stop() {
  BATON_ASSERT(store_ != nullptr);
  store_ = nullptr;
  lifetime_.renew();
}

void Workload::write() {
  Changes changes;
  if (!last_key_.empty() && world_.chance(50)) changes.remove(last_key_);
  last_key_ = std::to_string(world_.random());
  changes.insert(last_key_, "body");
  store_->append(std::move(changes));
  // In bursts, so that entries are often in flight when a fault comes.
  process_.at(world_.within(world_.chance(60) ? 1ms : 300ms), lifetime_.guard([this] { write(); }));
}

}  // namespace baton::sim
