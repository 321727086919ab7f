#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <vector>

#include "member/membership.h"
#include "tests/sim/disk.h"
#include "tests/sim/network.h"
#include "tests/sim/zookeeper.h"

namespace baton::sim {

// A broken rule. Its message ends with the trace.
struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct GroupOptions {
  std::size_t members = 2;
  std::size_t primaries = 1;
  bool failback = true;
  bool require_backup = false;
  std::uint64_t retained_entries = 1000;
};

// Members that run the shipped state machines in a simulated world. The promise is checked after every step.
class Group {
 public:
  Group(std::uint64_t seed, GroupOptions options);
  ~Group();

  World& world() { return world_; }
  Network& network() { return network_; }
  ZooKeeper& zookeeper() { return zookeeper_; }
  Disk& disk(std::size_t member) { return disks_.at(member); }
  [[nodiscard]] std::size_t size() const { return disks_.size(); }

  // Each does nothing where it makes no sense, such as starting a member that runs.
  void start(std::size_t member);
  void crash(std::size_t member);
  void stop(std::size_t member);
  void freeze(std::size_t member);
  void thaw(std::size_t member);
  // Its process fails this many starts of its service in a hundred.
  void break_service(std::size_t member, unsigned percent);
  // Its process says so before any advance. Empty mends it.
  void fail_service_check(std::size_t member, std::string failure);
  void set_clock_error(std::size_t member, Duration error);
  void switchover(std::size_t member);
  // `baton quorum force`, on a stopped member.
  void force(std::size_t member);
  // The member's disk, or ZooKeeper, has lost writes. So it is not checked under the version that it holds.
  void excuse_damage(std::size_t member) {
    disk(member).damaged_under = disk(member).synced.state.marks.held;
  }

  void run_steps(std::size_t count);
  void run_for(Duration duration);
  // Throws a Violation that names `what` if `limit` passes first.
  void run_until(const std::string& what, const std::function<bool()>& done, Duration limit = 60s);
  // Until one member serves and has had a write confirmed, with a backup in sync.
  void run_until_whole();

  [[nodiscard]] std::optional<MemberStatus> status(std::size_t member) const;
  [[nodiscard]] std::optional<std::size_t> serving() const;
  [[nodiscard]] bool whole() const;
  // How many entries clients have seen as committed.
  [[nodiscard]] std::size_t promised() const { return promised_.size(); }

 private:
  struct Running;

  bool step(Instant limit);
  void on_visible(std::size_t member, const Progress& progress);
  [[nodiscard]] bool holds_promised(const Contents& contents, std::size_t count) const;
  void check();
  void check_marks(std::size_t member);
  [[noreturn]] void violate(const std::string& rule) const;

  GroupOptions options_;
  World world_;
  Network network_{world_};
  ZooKeeper zookeeper_;
  std::vector<Disk> disks_;
  SimulatedLog::Snapshots snapshots_;
  std::vector<std::unique_ptr<Running>> running_;
  std::vector<std::uint64_t> promised_;  // See Contents::chain.
  std::size_t confirmed_ = 0;
  std::vector<std::optional<Version>> checked_whole_;
  std::vector<Sequence> highest_held_;
  bool clocks_set_ = false;
  std::string broken_;
};

}  // namespace baton::sim
