#pragma once

#include <memory>
#include <optional>
#include <string>

#include "quorum/quorum.h"

namespace baton {

struct ZooKeeperOptions {
  std::string hosts;  // "host:port,host:port", with an optional "/chroot".
  std::string group;
  Secrets secrets;  // If set, a digest ACL protects the group's znodes.
  Duration session_timeout = 6s;
};

// The Quorum on a real ZooKeeper. It connects, and replaces a lost session, by itself. Neither construction
// nor any call waits for ZooKeeper or DNS.
class ZooKeeperQuorum final : public WatchedQuorum {
 public:
  ZooKeeperQuorum(Scheduler& loop, ZooKeeperOptions options);
  // Ends the session, which frees its lock and its registry entry. Waits half a second at most.
  ~ZooKeeperQuorum() override;

  void read(std::function<void(QuorumRead)> done) override;
  void claim(Claim claim, std::function<void(ClaimResult)> done) override;
  void rehearse(const Record& record, Done done) override;
  void release(const std::string& lock) override;
  [[nodiscard]] bool connected() const override;
  void observe(Task on_change) override;
  void advertise(std::optional<Registration> registration) override;
  [[nodiscard]] const std::optional<QuorumView>& view() const override;
  void change_secrets(Secrets secrets, Done on_verdict) override;
  [[nodiscard]] Secrets secrets() const override;

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace baton
