#pragma once

#include <functional>
#include <memory>

#include "config/ha_settings.h"
#include "net/event_loop.h"
#include "quorum/quorum.h"

namespace baton::cli {

// A ZooKeeper session that lasts for one command. Its calls block until ZooKeeper answers.
class QuorumSession {
 public:
  explicit QuorumSession(const config::HaSettings& ha);

  net::EventLoop& loop() { return loop_; }
  Quorum& quorum() { return *quorum_; }

  // Runs the loop until `done` returns true, without a timeout. Use it only for work that has a deadline of
  // its own or waits only for the disk.
  void wait(const std::function<bool()>& done);
  QuorumRead read();
  // Throws if ZooKeeper does not answer.
  QuorumView view();

 private:
  net::EventLoop loop_;
  std::unique_ptr<Quorum> quorum_;
};

}  // namespace baton::cli
