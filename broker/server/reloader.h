#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/worker.h"
#include "broker/server/certificates.h"
#include "config/reload.h"
#include "config/users.h"
#include "journal/log.h"

namespace baton {

struct ReloadOutcome {
  std::string error;  // Why the settings file was refused. No setting has changed then.
  std::vector<std::string> applied;
  std::vector<std::string> needs_restart;
  std::vector<std::string> refused;  // The certificates, users and ZooKeeper secrets that stay, and why.
};

// Reads a running member's settings, users and certificates again, off the loop. Each of the three is taken
// or refused by itself.
class Reloader {
 public:
  using Finished = std::function<void(const ReloadOutcome&)>;

  struct Events {
    std::function<void(config::Users)> on_users;
    // The settings have been replaced. The rest is as in Member::change_settings().
    std::function<bool(const config::Settings& before, Done on_verdict)> on_settings;
    Task on_change;  // warning() may have changed.
  };

  Reloader(Scheduler& loop, config::Settings& settings, Certificates& certificates, Events events);

  // Requests that come during a reload share the next one. `finished` may be null.
  void reload(Finished finished);
  // So many requests wait that no further one should be made.
  [[nodiscard]] bool full() const { return next_.size() >= kMaxWaiting; }
  // How the running settings differ from the file's, and which old secrets still count. Empty if all is well.
  [[nodiscard]] std::string warning() const;

 private:
  static constexpr std::size_t kMaxWaiting = 16;
  static constexpr Duration kZooKeeperWait = 5s;

  struct Files;

  void begin();
  void take(Files files);
  [[nodiscard]] bool take_settings(const config::Settings& loaded);
  void on_zookeeper_verdict(const std::string& error);
  void finish();

  Scheduler& loop_;
  config::Settings& settings_;
  Certificates& certificates_;
  const Events events_;
  std::optional<ReloadOutcome> under_way_;
  std::vector<Finished> current_;
  std::vector<Finished> next_;
  bool again_ = false;
  Handle zookeeper_wait_;

  std::string file_error_;
  std::vector<std::string> needs_restart_;
  std::string zookeeper_error_;
  Worker worker_{"reload"};
};

}  // namespace baton
