#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "base/secrets.h"
#include "quorum/zookeeper_connection.h"
#include "quorum/zookeeper_layout.h"

namespace baton {

// Reads every group on a ZooKeeper ensemble, under one chroot, once. It writes nothing, and has no deadline
// of its own.
class GroupSurvey {
 public:
  struct Ensemble {
    std::string hosts;  // "host:port,host:port", with an optional "/chroot".
    Secrets secrets;
  };
  struct Result {
    std::map<std::string, QuorumRead> groups;  // By name.
    std::size_t hidden = 0;                    // Groups whose ACL keeps this session out.
    std::string error;                         // Why the groups could not be listed.
  };

  GroupSurvey(Scheduler& loop, const Ensemble& ensemble);

  [[nodiscard]] bool finished() const { return finished_; }
  [[nodiscard]] const Result& result() const { return result_; }
  // Why it has not finished.
  [[nodiscard]] std::string obstacle() const;

 private:
  static constexpr Duration kSessionTimeout = 6s;

  void list_groups();
  void on_listed(const zk::Reply& reply);
  void read_group(const std::string& name);
  void count_answer();

  const std::string servers_;
  const std::string chroot_;
  Result result_;
  std::size_t awaited_ = 0;
  bool finished_ = false;
  std::map<std::string, zk::Layout> layouts_;
  Lifetime attempt_;  // Renewed when the connection is lost, since the survey then starts again.
  zk::Connection connection_;
};

}  // namespace baton
