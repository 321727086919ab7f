#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "member/membership.h"
#include "tests/sim/broker.h"
#include "tests/sim/disk.h"
#include "tests/sim/simulation.h"
#include "tests/sim/zookeeper.h"

namespace baton::sim {

struct GroupOptions {
  static constexpr std::size_t kMaxMembers = 6;

  std::size_t members = 2;
  std::size_t primaries = 1;
  bool failback = true;
  std::size_t min_copies = 1;
  std::uint64_t retained_entries = 1000;
  // The first member begins with a journal at feature level 1, and all say that they read no other.
  bool first_release = false;
  std::size_t site = 0;
  config::BrokerSettings broker;
};

// The members of one site, running the product's state machines, and their ZooKeeper. After every event it
// checks that each journal that may go live holds all that was committed.
class Group {
 public:
  Group(Simulation& simulation, GroupOptions options);
  ~Group();

  // Gives both groups [ha.site], with `standby` as this one's standby site. No member may have started. They
  // then count as one site for applications and the ledger, and clients reach whichever serves.
  void add_standby(Group& standby);
  // Null without a standby site.
  [[nodiscard]] Group* other_site() const { return other_site_; }

  ZooKeeper& zookeeper() { return zookeeper_; }
  Disk& disk(std::size_t member) { return disks_.at(member); }
  [[nodiscard]] std::size_t size() const { return disks_.size(); }
  [[nodiscard]] std::size_t site() const { return ledger_site_; }
  [[nodiscard]] std::string name() const { return options_.site == 0 ? "east" : "west"; }
  // The member's number on the network.
  [[nodiscard]] std::size_t host(std::size_t member) const {
    return options_.site * GroupOptions::kMaxMembers + member;
  }
  // Of a load balancer in front of all members.
  [[nodiscard]] Address gateway_address() const { return {"sim", static_cast<std::uint16_t>(100 + site())}; }

  // Each does nothing where it makes no sense, such as starting a member that runs.
  void start(std::size_t member);
  void crash(std::size_t member);
  void stop(std::size_t member);
  void freeze(std::size_t member);
  void thaw(std::size_t member);
  // Its process fails this many starts of its service in a hundred.
  void break_service(std::size_t member, unsigned percent);
  // Its process takes this long to load its queues.
  void slow_service(std::size_t member, Duration loading_time);
  // Its process gives this reason why it cannot serve, before any advance. Empty mends it.
  void fail_service_check(std::size_t member, std::string failure);
  void set_clock_error(std::size_t member, Duration error);
  void switchover(std::size_t member, const std::string& to = "", const Done& done = nullptr);
  void repair_record(std::size_t member);
  // The reply is empty until it has come.
  std::shared_ptr<std::optional<message::SiteReply>> site_command(std::size_t member,
                                                                  const message::SiteRequest& request);
  // Stops the member, unless it reads the highest feature level already. It does from its next start on.
  void upgrade(std::size_t member);
  // `baton upgrade finish`, which is refused unless the member is live and all have been upgraded.
  void finish_upgrade(std::size_t member);
  // `baton quorum force`, on a stopped member.
  void force(std::size_t member);
  // Gives a stopped member an empty data directory.
  void replace_disk(std::size_t member);
  // The member's disk, or ZooKeeper, has lost writes. So it is not checked under the version that it holds.
  void excuse_damage(std::size_t member) {
    disk(member).damaged_under = disk(member).synced.state.marks.held;
  }

  // Ends every freeze and every fault of a disk or of ZooKeeper.
  void heal();
  // Until one member serves and has had a write confirmed, with a backup in sync if the group has one.
  void run_until_whole();

  [[nodiscard]] std::optional<MemberStatus> status(std::size_t member) const;
  [[nodiscard]] std::optional<SiteStatus> site_status(std::size_t member) const;
  [[nodiscard]] std::optional<std::size_t> serving() const;
  // As the member that serves counts them, or 0.
  [[nodiscard]] std::size_t copies() const;
  // Whether every member has synced all that clients of the other site have seen as committed.
  [[nodiscard]] bool stands_by() const;
  [[nodiscard]] bool whole() const;
  // One that would accept a client now, if any does. It may have been deposed without knowing it yet.
  [[nodiscard]] Broker* reachable_broker();
  // Of the entries that clients have seen as committed.
  [[nodiscard]] FeatureLevel feature_level() const { return lineage_->feature_level; }
  [[nodiscard]] bool upgraded() const { return options_.first_release && feature_level() > FeatureLevel::k1; }
  // How many entries clients have seen as committed.
  [[nodiscard]] std::size_t promised() const { return promises_of(epoch()).hashes.size(); }
  // In the table of messages, of the live member and a backup in sync together.
  [[nodiscard]] std::size_t message_rows() const;

 private:
  struct Running;
  struct Promises {
    std::vector<std::uint64_t> hashes;  // Contents::hash_up_to() each committed entry.
    std::size_t confirmed = 0;

    [[nodiscard]] bool are_in(const Contents& contents, std::size_t count) const;
  };
  // What a site and its standby share.
  struct Lineage {
    std::map<Epoch, Promises> promises;
    FeatureLevel feature_level = FeatureLevel::k1;
    SimulatedLog::Snapshots snapshots;
  };

  [[nodiscard]] Epoch epoch() const {
    return zookeeper_.record() ? zookeeper_.record()->activation.epoch : Epoch{};
  }
  // What was promised holds in every later epoch, unless disasters are expected.
  [[nodiscard]] Promises& promises_of(const Epoch& epoch) const;
  [[nodiscard]] config::HaSettings settings_of(std::size_t member) const;
  void on_change(std::size_t member, Running& running);
  // Runs `command` in the member's process. A refusal goes to the trace.
  void command(std::size_t member, std::function<void(Membership&)> command);
  [[nodiscard]] Broker* own_reachable_broker();
  [[nodiscard]] std::size_t own_message_rows() const;

  void on_progress(std::size_t member, Server server, const Progress& progress);
  void check();
  void check_marks(std::size_t member);
  void check_eligible(std::size_t member, const Record& record);

  Simulation& simulation_;
  const GroupOptions options_;
  ZooKeeper zookeeper_;
  std::vector<Disk> disks_;
  std::shared_ptr<Lineage> lineage_ = std::make_shared<Lineage>();
  Group* other_site_ = nullptr;
  std::size_t ledger_site_;
  std::vector<std::unique_ptr<Running>> running_;
  std::vector<std::optional<Version>> checked_whole_;
  std::vector<Sequence> highest_held_;
  bool clocks_set_ = false;
};

}  // namespace baton::sim
