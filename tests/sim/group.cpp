#include "tests/sim/group.h"

#include <algorithm>

#include "base/log.h"
#include "tests/sim/workload.h"

namespace baton::sim {
namespace {

Address address_of(std::size_t member) { return {"sim", static_cast<std::uint16_t>(member + 1)}; }

}  // namespace

struct Group::Running {
  Running(Group& group, std::size_t member)
      : process(std::make_shared<Process>(group.world_)),
        log(group.world_, *process, group.disks_[member], group.snapshots_),
        quorum(group.zookeeper_.connect(member, process)),
        dialer(group.network_.dialer(member)),
        workload(group.world_, *process,
                 [&group, member](const Progress& progress) { group.on_visible(member, progress); }),
        claimant{*process,
                 log,
                 *quorum,
                 {log.state().marks.member_id, group.disks_[member].name, {address_of(member)}},
                 [&world = group.world_] { return world.random(); }} {}
  ~Running() { process->end(); }

  std::shared_ptr<Process> process;
  SimulatedLog log;
  std::unique_ptr<Quorum> quorum;
  std::unique_ptr<net::Dialer> dialer;
  Workload workload;
  Claimant claimant;
  MemberCounters counters;
  std::optional<Membership> membership;
  std::string reason;
  bool stopping = false;
};

Group::Group(std::uint64_t seed, GroupOptions options)
    : options_(options),
      world_(seed),
      zookeeper_(world_, config::HaSettings{}.session_timeout),
      disks_(options.members),
      running_(options.members),
      checked_whole_(options.members),
      highest_held_(options.members) {
  log::set_level(log::Level::kOff);
  for (std::size_t member = 0; member < size(); ++member) {
    Disk& disk = disks_[member];
    disk.name = std::string(1, static_cast<char>('A' + member));
    disk.retained_entries = options.retained_entries;
    disk.synced.state.marks.member_id = {{world_.random(), member}};
    disk.synced.state.journal_id = {{world_.random(), member}};
  }
}

Group::~Group() = default;

void Group::start(std::size_t member) {
  if (running_[member]) return;
  world_.trace("{} starts", disks_[member].name);
  Running& running = *(running_[member] = std::make_unique<Running>(*this, member));
  const std::string& name = disks_[member].name;
  network_.attach(
      member, {running.process,
               [&running, &name] {
                 const JournalState& state = running.log.state();
                 return net::Identity{"group", name, state.marks.member_id, state.journal_id};
               },
               [&running](std::unique_ptr<net::Link> link) { running.membership->accept(std::move(link)); }});

  config::HaSettings ha{.group = "group",
                        .role = member < options_.primaries ? config::Role::kPrimary : config::Role::kBackup,
                        .failback = options_.failback,
                        .require_backup = options_.require_backup};
  for (std::size_t peer = 0; peer < size(); ++peer) {
    if (peer != member) ha.peers.push_back(address_of(peer));
  }
  const Task on_change = [this, &running, &name] {
    const MemberStatus status = running.membership->status();
    if (status.warning.find("The clock of") != std::string::npos && !clocks_set_)
      broken_ = name + " warns of clocks that agree";
    if (std::exchange(running.reason, status.reason) == status.reason) return;
    world_.trace("{} {}: {:.110}", name, name_of(status.state), status.reason);
    if (status.warning.find("were committed here") != std::string::npos)
      broken_ = name + " lost committed entries";
  };
  running.membership.emplace(MemberContext{running.claimant, *running.dialer, running.workload,
                                           running.counters, ha, kGiB, world_.random()},
                             Membership::Events{on_change, [] {}});
  running.quorum->observe([&running] { running.membership->on_quorum_change(); });
}

void Group::crash(std::size_t member) {
  if (!running_[member]) return;
  world_.trace("{} ends", disks_[member].name);
  network_.detach(member);
  running_[member].reset();
}

void Group::stop(std::size_t member) {
  Running* running = running_[member].get();
  if (running == nullptr || std::exchange(running->stopping, true)) return;
  world_.trace("{} is told to stop", disks_[member].name);
  running->process->post(
      [this, running, member] { running->membership->stop([this, member] { crash(member); }); });
}

void Group::freeze(std::size_t member) {
  if (!running_[member]) return;
  world_.trace("{} freezes", disks_[member].name);
  running_[member]->process->freeze();
}

void Group::thaw(std::size_t member) {
  if (!running_[member] || !running_[member]->process->frozen()) return;
  world_.trace("{} thaws", disks_[member].name);
  running_[member]->process->thaw();
}

void Group::break_service(std::size_t member, unsigned percent) {
  if (running_[member]) running_[member]->workload.failing_starts_percent = percent;
}

void Group::fail_service_check(std::size_t member, std::string failure) {
  if (running_[member]) running_[member]->workload.check_failure = std::move(failure);
}

void Group::set_clock_error(std::size_t member, Duration error) {
  clocks_set_ = true;
  if (running_[member]) running_[member]->process->clock_error = error;
}

void Group::switchover(std::size_t member) {
  Running* running = running_[member].get();
  if (running == nullptr) return;
  running->process->post([this, running] {
    running->membership->switchover(
        [this](const std::string& error) { world_.trace("switchover ended: {}", error); });
  });
}

void Group::force(std::size_t member) {
  Running tool(*this, member);
  std::optional<Advance> advance;
  bool forced = false;
  tool.quorum->read([&](const QuorumRead& read) {
    advance.emplace(tool.claimant, read.view.value(), Cause::kForced,
                    [&](const std::string& error) { forced = error.empty(); });
  });
  run_until("the journal is forced", [&] { return forced; });
}

bool Group::step(Instant limit) {
  if (!world_.step(limit)) return false;
  check();
  return true;
}

void Group::run_steps(std::size_t count) {
  for (; count > 0; --count) step(world_.now() + 1h);
}

void Group::run_for(Duration duration) {
  for (const Instant limit = world_.now() + duration; step(limit);) {
  }
}

void Group::run_until(const std::string& what, const std::function<bool()>& done, Duration limit) {
  for (const Instant end = world_.now() + limit; !done();) {
    if (!step(end)) violate(fmt::format("stuck: expected within {} that {}", format_duration(limit), what));
  }
}

void Group::run_until_whole() {
  run_until("a member serves with a backup in sync",
            [this, before = promised_.size()] { return confirmed_ > before && whole(); });
}

std::optional<MemberStatus> Group::status(std::size_t member) const {
  return running_[member] ? std::optional(running_[member]->membership->status()) : std::nullopt;
}

std::optional<std::size_t> Group::serving() const {
  for (std::size_t member = 0; member < size(); ++member) {
    if (const auto found = status(member); found && found->serving) return member;
  }
  return std::nullopt;
}

bool Group::whole() const {
  std::size_t live = 0;
  std::size_t in_sync = 0;
  for (std::size_t member = 0; member < size(); ++member) {
    const auto found = status(member);
    if (found && found->serving) live += found->backup_in_sync ? 1 : 2;
    if (found && found->state == MemberState::kInSync) ++in_sync;
  }
  return live == 1 && in_sync == 1;
}

bool Group::holds_promised(const Contents& contents, std::size_t count) const {
  return count == 0 || (contents.chain.size() >= count && contents.chain[count - 1] == promised_[count - 1]);
}

void Group::on_visible(std::size_t member, const Progress& progress) {
  const Contents& contents = running_[member]->log.contents();
  const std::size_t committed = number(progress.committed);
  if (!holds_promised(contents, std::min(committed, promised_.size()))) {
    broken_ = disks_[member].name + " commits other entries than were committed before";
    return;
  }
  while (promised_.size() < committed) promised_.push_back(contents.chain[promised_.size()]);

  const std::size_t confirmed = number(progress.confirmed);
  const auto copies = std::count_if(disks_.begin(), disks_.end(),
                                    [&](const Disk& disk) { return holds_promised(disk.synced, confirmed); });
  if (copies < (options_.require_backup ? 2 : 1))
    broken_ = disks_[member].name + " acknowledges on too few synced copies";
  confirmed_ = std::max(confirmed_, confirmed);
}

// A `pending` left behind `held` matches a stale read of the record, and would then replace the newer `held`.
void Group::check_marks(std::size_t member) {
  const Disk& disk = disks_[member];
  const Marks& marks = disk.synced.state.marks;
  const Sequence held = sequence_of(marks.held);
  if (marks.pending && marks.pending->sequence <= held)
    violate(disk.name + "'s pending is not above its held");
  if (held < std::exchange(highest_held_[member], held)) violate(disk.name + "'s held has gone back");
}

void Group::check() {
  if (!broken_.empty()) violate(broken_);
  for (std::size_t member = 0; member < size(); ++member) check_marks(member);
  const auto& record = zookeeper_.record();
  if (!record) return;
  const Version& current = record->activation.version;
  for (std::size_t member = 0; member < size(); ++member) {
    const Disk& disk = disks_[member];
    if (disk.damaged_under == current) continue;
    // Spelled out, so that a fault in eligible() cannot hide itself.
    const Marks& marks = disk.synced.state.marks;
    if (disk.synced.state.journal_id != record->journal_id ||
        (marks.held != current && marks.pending != current))
      continue;
    if (!holds_promised(disk.synced, promised_.size()))
      violate(disk.name + " is eligible, but lacks a committed entry");
    if (std::exchange(checked_whole_[member], current) != current && disk.synced.lacks_a_message()) {
      violate(disk.name + " is eligible, but lacks the body of a message");
    }
  }
}

void Group::violate(const std::string& rule) const { throw Violation(rule + "\n" + world_.trace_text()); }

}  // namespace baton::sim
