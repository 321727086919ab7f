#include "member/member.h"

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "journal/journal.h"
#include "member/membership.h"
#include "member/open_quorum.h"
#include "member/standalone.h"

namespace baton {

class Member::Impl {
 public:
  Impl(Scheduler& loop, MemberOptions options, net::Dialer& dialer, Service& service, Events events)
      : loop_(loop),
        options_(std::move(options)),
        dialer_(dialer),
        service_(service),
        events_(std::move(events)),
        journal_(loop,
                 {options_.data_dir, options_.journal.log_retention, options_.journal.saved_retention,
                  options_.min_free_disk},
                 {[this] { on_opened(); }, [this](const std::string& cause) { on_failed(cause); }}) {}

  MemberStatus status() const {
    MemberStatus status = membership_ ? membership_->status() : standalone_ ? standalone_->status() : closed_;
    status.add_warning(warning_);
    return status;
  }

  std::optional<UpgradeStatus> upgrade_status() {
    if (standalone_) return standalone_->upgrade_status();
    if (membership_ && !journal_.log().state().empty()) return membership_->upgrade_status();
    return std::nullopt;
  }

  void stop(Task stopped) {
    if (std::exchange(stopped_, std::move(stopped))) return;
    reopen_timer_.reset();
    closed_ = {MemberState::kStopping, "Closing the journal."};
    const Task finish = lifetime_.guard([this] { finish_stopping(); });
    if (membership_) {
      membership_->stop(finish);
    } else if (standalone_) {
      standalone_->stop(finish);
    } else {
      loop_.post(finish);
    }
    on_change();
  }

 private:
  friend class Member;

  static constexpr Duration kFirstReopenDelay = 2s;
  static constexpr Duration kLongestReopenDelay = 30s;

  void on_opened() {
    if (stopped_) return;
    const JournalState& state = journal_.log().state();
    if (!options_.ha && (state.marks.in_group || state.marks.pending)) {
      return events_.on_fatal(fmt::format(
          "{} holds a group's journal, which must not be served alone. Restore the [ha] settings, "
          "or run `baton journal detach` to make it a standalone broker's for good.",
          options_.data_dir.string()));
    }
    const bool first = !opened_at_;
    opened_at_ = loop_.now();
    if (options_.ha) {
      join(state.marks.member_id);
    } else {
      standalone_.emplace(loop_, journal_.log(), service_, options_.name, counters_,
                          ServiceRunner::Events{[this] { on_change(); }, events_.on_fatal});
    }
    if (first) events_.on_opened();
    advertise(false);
    on_change();
  }

  void join(const MemberId& member_id) {
    const config::HaSettings& ha = *options_.ha;
    if (!quorum_) {
      quorum_ = open_quorum(loop_, ha);
      quorum_->observe([this] {
        if (membership_) membership_->on_quorum_change();
      });
    }
    self_ = {member_id, options_.name, {options_.endpoints.member, options_.endpoints.admin}};
    membership_.emplace(MemberContext{{loop_, journal_.log(), *quorum_, self_, ha.site.name},
                                      dialer_,
                                      service_,
                                      counters_,
                                      ha,
                                      options_.journal.checkpoint_rate,
                                      process_,
                                      options_.client_addresses},
                        Membership::Events{[this] { on_change(); }, [this] { advertise(false); }});
  }

  // The outcome of a failed write is unknown, so the role ends and the journal is read afresh from the disk.
  void on_failed(const std::string& cause) {
    if (!opened_at_ && !stopped_) return events_.on_fatal(cause);
    const bool was_open = membership_ || standalone_;
    advertise(false);
    membership_.reset();
    standalone_.reset();
    if (stopped_) return loop_.post(lifetime_.guard([this] { finish_stopping(); }));

    if (was_open && loop_.now() - *opened_at_ > 2 * kLongestReopenDelay) reopen_delay_ = kFirstReopenDelay;
    closed_ = {.state = MemberState::kWaiting,
               .reason = "The journal has failed, and this member keeps trying to open it again: " + cause,
               .warning = cause};
    reopen_timer_ = loop_.after(reopen_delay_, [this] { journal_.reopen(); });
    reopen_delay_ = std::min(2 * reopen_delay_, kLongestReopenDelay);
    on_change();
  }

  void finish_stopping() {
    if (std::exchange(finished_, true)) return;
    membership_.reset();
    standalone_.reset();
    if (quorum_) quorum_->advertise(std::nullopt);
    loop_.post(stopped_);
  }

  // The client addresses are in the registry only while they take connections.
  void advertise(bool serving) {
    if (!quorum_ || finished_) return;
    Registration registration = self_;
    if (serving) registration.endpoints = options_.endpoints;
    if (std::exchange(advertised_, registration) != registration) quorum_->advertise(registration);
  }

  // Logs the advice that only a live member can give. Returns whether any advice has changed.
  bool report_upgrade() {
    const auto upgrade = upgrade_status();
    const std::string advice = upgrade ? upgrade->advice() : "";
    if (std::exchange(reported_advice_, advice) == advice) return false;
    if (upgrade && !upgrade->roster.empty() && !advice.empty()) log::info("{}", advice);
    return true;
  }

  void on_change() {
    const MemberStatus now = status();
    const bool upgrade_changed = report_upgrade();
    const auto shown = [](const MemberStatus& s) {
      std::vector<std::tuple<MemberId, bool, bool>> backups;
      backups.reserve(s.group.backups.size());
      for (const auto& backup : s.group.backups)
        backups.emplace_back(backup.member_id, backup.in_sync, backup.can_take_over);
      return std::tuple(s.state, s.reason, s.serving, s.backup_in_sync, s.warning, s.backup_can_take_over,
                        s.ready, backups);
    };
    if (shown(now) == shown(reported_) && !upgrade_changed) return;
    if (now.state != reported_.state || now.reason != reported_.reason) {
      log::at(now.warning.empty() ? log::Level::kInfo : log::Level::kWarning, "{}: {}", name_of(now.state),
              now.reason);
    }
    if (now.warning != reported_.warning && now.reason.find(now.warning) == std::string::npos)
      log::warning("{}", now.warning);
    reported_ = now;
    advertise(now.serving);
    if (events_.on_change) events_.on_change();
  }

  Scheduler& loop_;
  MemberOptions options_;
  net::Dialer& dialer_;
  Service& service_;
  Events events_;
  std::uint64_t process_ = random_number();
  MemberCounters counters_;
  std::string warning_;
  Journal journal_;
  std::unique_ptr<WatchedQuorum> quorum_;
  Registration self_;
  std::optional<Registration> advertised_;
  // One of these two exists while the journal is open.
  std::optional<Membership> membership_;
  std::optional<Standalone> standalone_;

  MemberStatus closed_{MemberState::kStarting, "Opening the journal."};
  MemberStatus reported_ = closed_;
  std::string reported_advice_;
  std::optional<Instant> opened_at_;
  Duration reopen_delay_ = kFirstReopenDelay;
  Handle reopen_timer_;
  Task stopped_;
  bool finished_ = false;
  Lifetime lifetime_;
};

Member::Member(Scheduler& loop, MemberOptions options, net::Dialer& dialer, Service& service, Events events)
    : impl_(std::make_unique<Impl>(loop, std::move(options), dialer, service, std::move(events))) {}

Member::~Member() = default;

void Member::accept(std::unique_ptr<net::Link> link) {
  if (impl_->membership_) impl_->membership_->accept(std::move(link));
}

std::string Member::switchover(const std::string& to, Done done) {
  if (!impl_->options_.ha || impl_->options_.ha->standalone())
    throw Error("a standalone broker has no backup");
  if (!impl_->membership_) throw Error("this member is not live");
  return impl_->membership_->switchover(to, std::move(done));
}

void Member::repair_record(Done done) {
  if (!impl_->options_.ha || impl_->options_.ha->standalone())
    throw Error("a standalone broker has no record in ZooKeeper");
  if (!impl_->membership_) throw Error("this member is not live");
  impl_->membership_->repair_record(std::move(done));
}

void Member::site_command(const message::SiteRequest& request, std::function<void(message::SiteReply)> done) {
  if (!site_status()) throw Error("this member has no [ha.site], so there is no other site");
  if (!impl_->membership_) throw Error("this member's journal is not open. `baton status` says why");
  impl_->membership_->site_command(request, std::move(done));
}

std::optional<SiteStatus> Member::site_status() const {
  const auto& ha = impl_->options_.ha;
  if (!ha || ha->site.name.empty()) return std::nullopt;
  if (impl_->membership_) return impl_->membership_->site_status();
  return SiteStatus{.name = ha->site.name, .reason = status().reason};
}

void Member::finish_upgrade() {
  const auto before = upgrade_status();
  if (!before) throw Error("this member is not live");
  if (impl_->membership_) {
    impl_->membership_->finish_upgrade();
  } else {
    impl_->standalone_->finish_upgrade();
  }
  if (before->finished()) return;
  log::info("Raising the feature level from {} to {}.", number(before->level), number(kHighestFeatureLevel));
  impl_->on_change();
}

void Member::forget(const std::string& name) {
  if (!impl_->options_.ha) throw Error("a standalone broker has no other members");
  if (!impl_->membership_) throw Error("this member is not live");
  impl_->membership_->forget(name);
}

void Member::stop(Task stopped) { impl_->stop(std::move(stopped)); }

void Member::backup(const std::filesystem::path& directory, Done done) {
  impl_->journal_.backup(directory, std::move(done));
}

void Member::verify(Done done, RowVisitor visit) {
  impl_->journal_.verify(std::move(done), std::move(visit));
}

bool Member::change_settings(const config::HaSettings& ha, const config::JournalSettings& journal,
                             Done on_verdict) {
  impl_->options_.ha = ha;
  impl_->options_.journal = journal;
  if (impl_->membership_) impl_->membership_->change_settings(ha, journal.checkpoint_rate);
  if (impl_->quorum_) impl_->quorum_->change_secrets(ha.zookeeper_secrets(), std::move(on_verdict));
  return zookeeper_secrets() != ha.zookeeper_secrets();
}

Secrets Member::zookeeper_secrets() const {
  if (impl_->quorum_) return impl_->quorum_->secrets();
  return impl_->options_.ha ? impl_->options_.ha->zookeeper_secrets() : Secrets{};
}

void Member::set_warning(const std::string& warning) {
  if (std::exchange(impl_->warning_, warning) != warning) impl_->on_change();
}

Tables& Member::tables() { return impl_->journal_.log().tables(); }

MemberStatus Member::status() const { return impl_->status(); }

std::optional<UpgradeStatus> Member::upgrade_status() const { return impl_->upgrade_status(); }

net::Identity Member::identity() const {
  const MemberOptions& options = impl_->options_;
  return {options.ha ? options.ha->group : "", options.name, journal_state().marks.member_id,
          journal_state().journal_id};
}

const JournalState& Member::journal_state() const { return impl_->journal_.log().state(); }

DiskSpace Member::disk_space() const { return impl_->journal_.log().tables().disk_space(); }

const MemberCounters& Member::counters() const {
  impl_->counters_.sync_latency = impl_->journal_.sync_latency();
  return impl_->counters_;
}

Quorum* Member::quorum() const { return impl_->quorum_.get(); }

const std::optional<QuorumView>& Member::quorum_view() const {
  static const std::optional<QuorumView> none;
  return impl_->quorum_ ? impl_->quorum_->view() : none;
}

std::optional<Registration> Member::live_hint() const {
  const MemberStatus now = status();
  const auto& view = quorum_view();
  if (!view || now.serving) return std::nullopt;
  // A follower's link names the live member more reliably than ZooKeeper's last answer does.
  for (const Registration& member : view->members) {
    const bool following = now.state == MemberState::kSyncing || now.state == MemberState::kInSync;
    if (following && member.member_id == now.partner->member_id) return member;
  }
  if (view->holder && view->holder->member_id != journal_state().marks.member_id) return view->holder;
  return std::nullopt;
}

}  // namespace baton
