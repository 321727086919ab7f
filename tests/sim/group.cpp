#include "tests/sim/group.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "journal/header_row.h"

namespace baton::sim {
namespace {

Address address_of(std::size_t host) { return {"sim", static_cast<std::uint16_t>(host + 1)}; }

// The first release has run standalone here. Its journal has no header row, and so is at feature level 1.
void write_first_release_journal(Disk& disk, World& world) {
  const Activation opens{{Sequence{}, world.random()},
                         disk.synced.state.marks.member_id,
                         disk.name,
                         world.wall_time(),
                         Cause::kStandalone,
                         LogIndex{1}};
  disk.synced.append(std::make_shared<const Entry>(Entry{opens.time, opens, {}}));
  disk.synced.commit(opens.first_index);
}

}  // namespace

struct Group::Running {
  Running(Group& group, std::size_t member)
      : process(std::make_shared<Process>(group.simulation_.world)),
        log(group.simulation_.world, *process, group.disks_[member], group.lineage_->snapshots),
        quorum(group.zookeeper_.connect(member, process)),
        dialer(group.simulation_.network.dialer(group.host(member))),
        broker(group.simulation_, *process, log,
               {group.site(), group.host(member), group.options_.broker,
                [&group, member](Server server, const Progress& progress) {
                  group.on_progress(member, server, progress);
                }}),
        claimant{*process,
                 log,
                 *quorum,
                 {log.state().marks.member_id, group.disks_[member].name, {address_of(group.host(member))}},
                 group.settings_of(member).site.name,
                 [&world = group.simulation_.world] { return world.random(); }} {}
  ~Running() { process->end(); }

  std::shared_ptr<Process> process;
  SimulatedLog log;
  std::unique_ptr<Quorum> quorum;
  std::unique_ptr<net::Dialer> dialer;
  Broker broker;
  Claimant claimant;
  MemberCounters counters;
  std::optional<Membership> membership;
  std::string reason;
  std::size_t backups = 0;
  FeatureLevel program_level = kHighestFeatureLevel;
  bool was_live = false;
  bool stopping = false;
};

Group::Group(Simulation& simulation, GroupOptions options)
    : simulation_(simulation),
      options_(std::move(options)),
      zookeeper_(simulation_.world, config::HaSettings{}.session_timeout),
      disks_(options_.members),
      ledger_site_(options_.site),
      running_(options_.members),
      checked_whole_(options_.members),
      highest_held_(options_.members) {
  log::set_level(log::Level::kOff);
  std::vector<std::size_t> hosts;
  for (std::size_t member = 0; member < size(); ++member) {
    replace_disk(member);
    if (options_.first_release) disks_[member].program_level = FeatureLevel::k1;
    hosts.push_back(host(member));
  }
  if (options_.first_release) write_first_release_journal(disks_.front(), simulation_.world);
  simulation_.network.balance(gateway_address().port, std::move(hosts));
  simulation_.ledger.max_deliveries = options_.broker.queues.policy.max_deliveries;
  simulation_.world.add_check([this] { check(); });
}

Group::~Group() = default;

void Group::add_standby(Group& standby) {
  other_site_ = &standby;
  standby.other_site_ = this;
  standby.ledger_site_ = ledger_site_;
  standby.lineage_ = lineage_;
}

config::HaSettings Group::settings_of(std::size_t member) const {
  config::HaSettings ha{.group = fmt::format("site-{}", site()),
                        .role = member < options_.primaries ? config::Role::kPrimary : config::Role::kBackup,
                        .failback = options_.failback,
                        .min_copies = options_.min_copies};
  for (std::size_t peer = 0; peer < size(); ++peer) {
    if (peer != member) ha.peers.push_back(address_of(host(peer)));
  }
  if (other_site_ == nullptr) return ha;
  ha.site = {.name = name(), .start_as_standby = site() != options_.site};
  for (std::size_t remote = 0; remote < other_site_->size(); ++remote)
    ha.site.remote.push_back(address_of(other_site_->host(remote)));
  return ha;
}

void Group::replace_disk(std::size_t member) {
  Disk& disk =
      disks_[member] = {.name = std::string(1, static_cast<char>((options_.site == 0 ? 'A' : 'U') + member)),
                        .retained_entries = options_.retained_entries};
  disk.synced.state.marks.member_id = MemberId::random();
  disk.synced.state.journal_id = JournalId::random();
  highest_held_[member] = {};
}

void Group::start(std::size_t member) {
  if (running_[member]) return;
  simulation_.world.trace("{} starts", disks_[member].name);
  Running& running = *(running_[member] = std::make_unique<Running>(*this, member));
  const std::string& name = disks_[member].name;
  running.program_level = disks_[member].program_level;
  const std::string group = fmt::format("site-{}", site());
  simulation_.network.attach(
      host(member),
      {running.process,
       [&running, &name, group] {
         const JournalState& state = running.log.state();
         return net::Identity{group, name, state.marks.member_id, state.journal_id, running.program_level};
       },
       [&running](std::unique_ptr<net::Link> link) { running.membership->accept(std::move(link)); }});

  zookeeper_.advertise(member, running.claimant.self);
  running.membership.emplace(
      MemberContext{running.claimant, *running.dialer, running.broker, running.counters, settings_of(member),
                    kGiB, simulation_.world.random()},
      Membership::Events{[this, member, &running] { on_change(member, running); }, [] {}});
  running.quorum->observe([&running] { running.membership->on_quorum_change(); });
}

void Group::on_change(std::size_t member, Running& running) {
  const std::string& name = disks_[member].name;
  const MemberStatus status = running.membership->status();
  if (status.warning.find("The clock of") != std::string::npos && !clocks_set_)
    simulation_.world.violate("{} warns of clocks that agree", name);
  const std::size_t backups = status.group.backups.size();
  if (backups > std::exchange(running.backups, backups) && running.was_live && running.broker.paused())
    simulation_.world.violate("{} takes a follower before it has advanced", name);
  running.was_live = status.state == MemberState::kLive;
  if (std::exchange(running.reason, status.reason) == status.reason) return;
  simulation_.world.trace("{} {}: {:.110}", name, name_of(status.state), status.reason);
  if (status.warning.find("were committed here") != std::string::npos &&
      !simulation_.ledger.expects_disasters)
    simulation_.world.violate("{} lost committed entries", name);
}

void Group::crash(std::size_t member) {
  if (!running_[member]) return;
  simulation_.world.trace("{} ends", disks_[member].name);
  running_[member].reset();
  simulation_.network.detach(host(member));
}

void Group::stop(std::size_t member) {
  Running* running = running_[member].get();
  if (running == nullptr || std::exchange(running->stopping, true)) return;
  simulation_.world.trace("{} is told to stop", disks_[member].name);
  running->process->post(
      [this, running, member] { running->membership->stop([this, member] { crash(member); }); });
}

void Group::freeze(std::size_t member) {
  if (!running_[member]) return;
  simulation_.world.trace("{} freezes", disks_[member].name);
  running_[member]->process->freeze();
}

void Group::thaw(std::size_t member) {
  if (!running_[member] || !running_[member]->process->frozen()) return;
  simulation_.world.trace("{} thaws", disks_[member].name);
  running_[member]->process->thaw();
}

void Group::break_service(std::size_t member, unsigned percent) {
  if (running_[member]) running_[member]->broker.failing_starts_percent = percent;
}

void Group::slow_service(std::size_t member, Duration loading_time) {
  if (running_[member]) running_[member]->broker.loading_time = loading_time;
}

void Group::fail_service_check(std::size_t member, std::string failure) {
  if (running_[member]) running_[member]->broker.check_failure = std::move(failure);
}

void Group::set_clock_error(std::size_t member, Duration error) {
  clocks_set_ = true;
  if (running_[member]) running_[member]->process->clock_error = error;
}

void Group::command(std::size_t member, std::function<void(Membership&)> command) {
  Running* running = running_[member].get();
  if (running == nullptr) return;
  running->process->post([this, running, command = std::move(command)] {
    try {
      command(*running->membership);
    } catch (const Error& error) {
      simulation_.world.trace("a command is refused: {:.100}", error.what());
    }
  });
}

void Group::switchover(std::size_t member, const std::string& to, const Done& done) {
  command(member, [this, to, done](Membership& membership) {
    membership.switchover(to, [this, done](const std::string& error) {
      simulation_.world.trace("switchover ended: {}", error);
      if (done) done(error);
    });
  });
}

void Group::repair_record(std::size_t member) {
  command(member, [this](Membership& membership) {
    membership.repair_record(
        [this](const std::string& error) { simulation_.world.trace("repair ended: {}", error); });
  });
}

std::shared_ptr<std::optional<message::SiteReply>> Group::site_command(std::size_t member,
                                                                       const message::SiteRequest& request) {
  const auto reply = std::make_shared<std::optional<message::SiteReply>>();
  simulation_.world.trace("{} gets site command {}", disks_[member].name, static_cast<int>(request.kind));
  command(member, [this, request, reply](Membership& membership) {
    membership.site_command(request, [this, reply](const message::SiteReply& given) {
      simulation_.world.trace("the site command ended: {:.100}", given.error);
      *reply = given;
    });
  });
  return reply;
}

void Group::upgrade(std::size_t member) {
  if (disks_[member].program_level == kHighestFeatureLevel) return;
  simulation_.world.trace("{} is upgraded", disks_[member].name);
  disks_[member].program_level = kHighestFeatureLevel;
  stop(member);
}

void Group::finish_upgrade(std::size_t member) {
  Running* running = running_[member].get();
  if (running == nullptr || running->program_level < kHighestFeatureLevel) return;
  running->process->post([this, running, member] {
    if (running->membership->upgrade_status().finished()) return;
    try {
      running->membership->finish_upgrade();
    } catch (const Error&) {
      return;  // It is not live, or a member still runs the first release.
    }
    simulation_.world.trace("{} raises the feature level", disks_[member].name);
    simulation_.world.on_delicate_moment();
  });
}

void Group::force(std::size_t member) {
  Running tool(*this, member);
  std::optional<Advance> advance;
  bool forced = false;
  tool.quorum->read([&](const QuorumRead& read) {
    advance.emplace(tool.claimant, read.view.value(), AdvanceOptions{Cause::kForced},
                    [&](const std::string& error) { forced = error.empty(); });
  });
  simulation_.world.run_until("the journal is forced", [&] { return forced; });
}

void Group::heal() {
  zookeeper_.heal();
  for (std::size_t member = 0; member < size(); ++member) {
    thaw(member);
    disks_[member].stalled_until = disks_[member].slow_until = disks_[member].full_until = {};
  }
}

void Group::run_until_whole() {
  simulation_.world.run_until("a member serves with a backup in sync", [this, before = promised()] {
    return promises_of(epoch()).confirmed > before && whole();
  });
}

std::optional<MemberStatus> Group::status(std::size_t member) const {
  return running_[member] ? std::optional(running_[member]->membership->status()) : std::nullopt;
}

std::optional<SiteStatus> Group::site_status(std::size_t member) const {
  return running_[member] ? std::optional(running_[member]->membership->site_status()) : std::nullopt;
}

std::size_t Group::copies() const { return serving() ? status(*serving())->copies : 0; }

bool Group::stands_by() const {
  const Promises& promises = promises_of(other_site_->epoch());
  for (std::size_t member = 0; member < size(); ++member) {
    const auto found = status(member);
    const Contents& synced = disks_[member].synced;
    if (!found || found->state != MemberState::kStandby || !found->ready ||
        !promises.are_in(synced, promises.hashes.size()) || synced.lacks_a_message())
      return false;
  }
  return true;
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
    if (found && found->serving) ++live;
    if (found && found->state == MemberState::kInSync) ++in_sync;
  }
  return live == 1 && copies() == 1 + in_sync && copies() >= std::min<std::size_t>(size(), 2);
}

Broker* Group::reachable_broker() {
  if (other_site_ == nullptr) return own_reachable_broker();
  const bool own_first = simulation_.world.chance(50);
  Broker* first = (own_first ? this : other_site_)->own_reachable_broker();
  return first != nullptr ? first : (own_first ? other_site_ : this)->own_reachable_broker();
}

Broker* Group::own_reachable_broker() {
  const std::size_t first = simulation_.world.below(size());
  for (std::size_t i = 0; i < size(); ++i) {
    Running* running = running_[(first + i) % size()].get();
    if (running != nullptr && running->broker.serving() && !running->process->frozen())
      return &running->broker;
  }
  return nullptr;
}

std::size_t Group::message_rows() const {
  return own_message_rows() + (other_site_ != nullptr ? other_site_->own_message_rows() : 0);
}

std::size_t Group::own_message_rows() const {
  std::size_t rows = 0;
  for (std::size_t member = 0; member < size(); ++member) {
    const auto found = status(member);
    if (found && (found->serving || found->state == MemberState::kInSync))
      rows += running_[member]->log.contents().message_rows();
  }
  return rows;
}

bool Group::Promises::are_in(const Contents& contents, std::size_t count) const {
  return count == 0 ||
         (number(contents.state.last) >= count && contents.hash_up_to(LogIndex{count}) == hashes[count - 1]);
}

Group::Promises& Group::promises_of(const Epoch& epoch) const {
  return lineage_->promises[simulation_.ledger.expects_disasters ? epoch : Epoch{}];
}

void Group::on_progress(std::size_t member, Server server, const Progress& progress) {
  const Contents& contents = running_[member]->log.contents();
  Promises& promises = promises_of(contents.state.epoch());
  const std::size_t committed = number(progress.committed);
  if (!promises.are_in(contents, std::min(committed, promises.hashes.size())))
    return simulation_.world.violate("{} commits other entries than were committed before",
                                     disks_[member].name);
  while (promises.hashes.size() < committed) {
    const LogIndex index{promises.hashes.size() + 1};
    simulation_.world.note(promises.hashes.emplace_back(contents.hash_up_to(index)));
    simulation_.ledger.on_committed(server, index, contents.entry(index));
  }

  const auto header = contents.get(Table::kState, HeaderRow::kKey);
  const FeatureLevel level = header ? HeaderRow::decode(*header).value().level : FeatureLevel::k1;
  if (committed == promises.hashes.size() && level < std::exchange(lineage_->feature_level, level))
    simulation_.world.violate("{} has lowered the feature level", disks_[member].name);

  const std::size_t confirmed = number(progress.confirmed);
  if (confirmed <= promises.confirmed) return;
  const std::size_t copies = std::ranges::count_if(
      disks_, [&](const Disk& disk) { return promises.are_in(disk.synced, confirmed); });
  if (copies < options_.min_copies)
    simulation_.world.violate("{} acknowledges on too few synced copies", disks_[member].name);
  promises.confirmed = confirmed;
  simulation_.ledger.on_confirmed(site(), progress.confirmed);
}

// If storing `held` left `pending` behind, a stale read of the record could match that `pending`, and the
// member would then put its `held` back to it.
void Group::check_marks(std::size_t member) {
  const Disk& disk = disks_[member];
  const Marks& marks = disk.synced.state.marks;
  const Sequence held = sequence_of(marks.held);
  if (marks.pending && marks.pending->sequence <= held)
    simulation_.world.violate("{}'s pending is not above its held", disk.name);
  if (held < std::exchange(highest_held_[member], held))
    simulation_.world.violate("{}'s held has gone back", disk.name);
}

void Group::check_eligible(std::size_t member, const Record& record) {
  const Disk& disk = disks_[member];
  const Version& current = record.activation.version;
  const Marks& marks = disk.synced.state.marks;
  // This does not call eligible(), so that a bug there cannot hide itself.
  const bool carried =
      marks.held == record.carried.version && std::ranges::count(record.carried.members, marks.member_id) > 0;
  if (disk.synced.state.journal_id != record.journal_id ||
      (marks.held != current && marks.pending != current && !carried))
    return;
  if (disk.damaged_under == current) return;
  const Promises& promises = promises_of(record.activation.epoch);
  if (!promises.are_in(disk.synced, promises.hashes.size()))
    simulation_.world.violate("{} is eligible, but lacks a committed entry", disk.name);
  if (std::exchange(checked_whole_[member], current) != current && disk.synced.lacks_a_message())
    simulation_.world.violate("{} is eligible, but lacks the body of a message", disk.name);
}

void Group::check() {
  const auto serves = [](const Group& group) {
    return group.zookeeper_.record() && group.zookeeper_.record()->serving();
  };
  if (other_site_ != nullptr && !simulation_.ledger.expects_disasters && serves(*this) &&
      serves(*other_site_))
    simulation_.world.violate("the records of both sites say that they serve");
  for (std::size_t member = 0; member < size(); ++member) {
    check_marks(member);
    if (running_[member] && running_[member]->broker.serving()) {
      const MemoryBudget& memory = running_[member]->broker.queues().memory();
      if (memory.used() > memory.limit())
        simulation_.world.violate("{} is over its memory budget", disks_[member].name);
    }
    if (const Disk& disk = disks_[member]; disk.synced.state.feature_level() > disk.program_level)
      simulation_.world.violate("{} has a journal that its program cannot read", disk.name);
    if (zookeeper_.record()) check_eligible(member, *zookeeper_.record());
  }
}

}  // namespace baton::sim
