#pragma once

#include <functional>
#include <string>

#include "member/service.h"
#include "tests/sim/world.h"

namespace baton::sim {

// Stands in for the queues and their clients: it inserts and removes messages for as long as it serves.
class Workload final : public Service {
 public:
  // `on_visible` hears of each Progress that clients may act on.
  Workload(World& world, Process& process, std::function<void(const Progress&)> on_visible)
      : world_(world), process_(process), on_visible_(std::move(on_visible)) {}

  void check(Tables& /*tables*/, Done done) override {
    process_.at(world_.within(1ms), [done, failure = check_failure] { done(failure); });
  }
  void start(Store& store, Task serving, std::function<void(const std::string&)> failed) override;
  void raise_feature_level(FeatureLevel /*level*/) override {}
  void quiesce() override { lifetime_.renew(); }
  void stop() override;

  unsigned failing_starts_percent = 0;
  std::string check_failure;

 private:
  void write();

  World& world_;
  Process& process_;
  std::function<void(const Progress&)> on_visible_;
  Store* store_ = nullptr;
  std::string last_key_;
  Lifetime lifetime_;
};

}  // namespace baton::sim
