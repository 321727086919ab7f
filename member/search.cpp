#include "member/search.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "member/reasons.h"

namespace baton {

Search::Search(const MemberContext& context, const Options& options, Events events)
    : context_(context),
      cause_(options.cause),
      hold_off_until_(context.loop().now() + options.hold_off),
      hurry_until_(context.loop().now() + context.ha.failure_timeout),
      first_in_line_until_(context.loop().now() + context.ha.failure_timeout / 2),
      events_(std::move(events)),
      situation_(situation_of(context.ha, context.process)) {
  situation_.restarted = options.restarted;
  situation_.abandoned = options.abandoned;
  situation_.demotion = options.demotion;
  situation_.met_epoch = options.met_epoch;
  situation_.first_in_line = options.first_in_line;
  if (options.promotion) {
    check_and_advance(options.promotion->view, options.promotion->epoch);
  } else if (options.delay == Duration{}) {
    begin_pass();
  } else {
    timer_ = context_.loop().after(options.delay, [this] { begin_pass(); });
  }
}

void Search::on_quorum_change() {
  changed_while_reading_ = reading_;
  const bool resting = !in_pass_ && delay_ > kFirstDelay;
  delay_ = {};
  if (resting) end_pass();
  // A pass that only waits for a silent peer must not miss that another member has gone live.
  if (in_pass_ && !advancing_ && !reading_) begin_pass();
}

void Search::begin_pass() {
  in_pass_ = awaiting_answers_ = true;
  timer_ = context_.loop().after(kPassTimeout, [this] {
    awaiting_answers_ = false;
    consider();
  });
  std::erase_if(situation_.peers, [](const Peer& peer) { return peer.answer.has_value(); });
  situation_.read.reset();
  if (!std::exchange(reading_, true)) {
    context_.quorum().read(lifetime_.guard([this](QuorumRead read) { on_read(std::move(read)); }));
  }
  for (const Address& address : context_.ha.peers) ask(address, std::nullopt);
  for (Peer& remote : situation_.remotes) ask_remote(remote);
}

void Search::on_read(QuorumRead read) {
  reading_ = false;
  // ZooKeeper may have answered this read before the change, so another pass is needed.
  if (std::exchange(changed_while_reading_, false))
    context_.loop().post(lifetime_.guard([this] { on_quorum_change(); }));
  if (!read.view) {
    // A peer that this member yields to may be cut off from ZooKeeper too. Its time to advance starts anew
    // once ZooKeeper is back.
    yielding_since_.reset();
  } else {
    std::vector<Registration> known = read.view->members;
    if (read.view->holder) known.insert(known.begin(), *read.view->holder);
    for (const Registration& member : known) {
      const auto& address = member.endpoints.member;
      if (address && address != context_.claimant.self.endpoints.member) ask(*address, member.member_id);
    }
  }
  situation_.read = std::move(read);
  consider();
}

void Search::ask(const Address& address, const std::optional<MemberId>& member_id) {
  const auto find = [this, address] {
    return std::find_if(situation_.peers.begin(), situation_.peers.end(),
                        [&](const Peer& peer) { return peer.address == address; });
  };
  if (find() != situation_.peers.end() || (member_id && situation_.peers.size() >= kMaxPeers)) return;
  situation_.peers.push_back({address, !member_id});
  probes_[address] =
      probe(context_.loop(), context_.dialer, address, {context_.ha.group, member_id},
            context_.ha.failure_timeout, [this, find](ProbeAnswer answer, std::unique_ptr<net::Link> link) {
              const auto peer = find();
              peer->answer = std::move(answer);
              probes_.erase(peer->address);
              consider(&*peer, std::move(link));
            });
}

void Search::ask_remote(Peer& remote) {
  if (remote_probes_.contains(remote.address)) return;
  remote_probes_[remote.address] = probe(
      context_.loop(), context_.dialer, remote.address, {context_.ha.group}, context_.ha.failure_timeout,
      [this, &remote](ProbeAnswer answer, std::unique_ptr<net::Link> link) {
        remote.answer = std::move(answer);
        remote_probes_.erase(remote.address);
        consider(&remote, std::move(link));
      });
}

void Search::consider(const Peer* answered, std::unique_ptr<net::Link> link) {
  if (advancing_) return;
  if (context_.loop().now() >= hurry_until_) situation_.abandoned.reset();
  if (context_.loop().now() >= first_in_line_until_) situation_.first_in_line.reset();
  situation_.stalled = context_.log().stalled_for();
  situation_.yielded_in_vain =
      yielding_since_ && context_.loop().now() - *yielding_since_ >= 2 * context_.ha.session_timeout;
  NextStep step = next_step(context_.log().state(), situation_);
  if (step.kind == NextStep::Kind::kYield && !yielding_since_) yielding_since_ = context_.loop().now();
  if (step.kind == NextStep::Kind::kFollow && &situation_.peers[*step.live] == answered)
    return std::exchange(events_.on_found_live, nullptr)(std::move(link));
  if (step.kind == NextStep::Kind::kStandBy) {
    Peer& source = situation_.remotes[*step.live_remote];
    // Its answer may have come before ZooKeeper's, and its link is then gone. No pass begins meanwhile.
    if (&source != answered) return hold_pass_for(source);
    return std::exchange(events_.on_found_source, nullptr)(std::move(link),
                                                           std::string(source.answer->status->site.name));
  }
  if (step.kind == NextStep::Kind::kStepDown) return step_down(step.step_down);
  if (step.kind == NextStep::Kind::kPromote) {
    cause_ = Cause::kSiteSwitchover;
    return check_and_advance(*situation_.read->view, step.epoch);
  }
  if (step.kind == NextStep::Kind::kAdvance) {
    if (context_.loop().now() >= hold_off_until_)
      return check_and_advance(*situation_.read->view, std::nullopt);
    step.reason = reason::leaving_role_to_another();
    step.imminent = true;
  }
  if (in_pass_ || situation_.read) explain(step);
}

void Search::hold_pass_for(Peer& remote) {
  in_pass_ = true;
  awaiting_answers_ = false;
  timer_.reset();
  ask_remote(remote);
}

void Search::explain(const NextStep& step) {
  const bool complete = situation_.read && probes_.empty();
  const bool settled = complete || !awaiting_answers_ || step.live;
  if (in_pass_ && step.kind != NextStep::Kind::kUndecided && (settled || step.imminent)) end_pass();
  if (!settled || step.reason.empty() || (step.kind == NextStep::Kind::kUndecided && explained_)) return;
  explained_ = true;
  const Peer* live = step.live          ? &situation_.peers[*step.live]
                     : step.live_remote ? &situation_.remotes[*step.live_remote]
                                        : nullptr;
  events_.on_waiting(step.reason, live != nullptr ? live->answer->name : "");
}

void Search::step_down(const StepDown& step_down) {
  in_pass_ = advancing_ = true;
  timer_.reset();
  context_.quorum().claim(
      step_down_claim(context_.claimant, *situation_.read->view, step_down),
      lifetime_.guard([this](const ClaimResult& result) {
        if (result.outcome != ClaimOutcome::kWon && delay_ >= kLongestDelay)
          events_.on_waiting(
              fmt::format("This site must not serve, but this member could not write that to the record: {}.",
                          result.error),
              "");
        situation_.read.reset();
        advancing_ = false;
        end_pass();
      }));
}

void Search::check_and_advance(const QuorumView& view, const std::optional<Epoch>& promotion) {
  in_pass_ = advancing_ = true;
  timer_.reset();
  // A member that cannot serve must not make a healthy one stale.
  context_.service.check(context_.log().tables(),
                         lifetime_.guard([this, view, promotion](const std::string& error) {
                           if (!error.empty()) return give_up("cannot serve: " + error);
                           promotion ? cut_and_promote(view, *promotion) : advance(view, std::nullopt);
                         }));
}

void Search::cut_and_promote(const QuorumView& view, const Epoch& epoch) {
  const JournalState& state = context_.log().state();
  const auto whole = state.whole_point();
  if (!whole) return give_up("has no whole copy of the journal");
  context_.log().follow(state.journal_id, whole->index,
                        lifetime_.guard([this, view, epoch] { advance(view, epoch); }));
}

void Search::advance(const QuorumView& view, const std::optional<Epoch>& promotion) {
  const auto previous = view.record ? std::optional(view.record->activation) : std::nullopt;
  const AdvanceOptions options{.cause = previous ? cause_ : Cause::kFirstStart,
                               .new_journal_level = level_for_new_journal(situation_.peers),
                               .promotion = promotion};
  advance_.emplace(context_.claimant, view, options, [this, previous](const std::string& error) {
    if (!error.empty()) return give_up("could not write the record: " + error);
    std::exchange(events_.on_advanced, nullptr)(advance_->record().lock, previous);
  });
}

void Search::give_up(const std::string& failure) {
  const std::string reason = fmt::format("This journal is current, but this member {}.", failure);
  // Losing a race now and then is normal.
  delay_ >= kLongestDelay ? events_.on_waiting(reason, "") : log::debug("{}", reason);
  events_.on_gave_up(failure);
  situation_.read.reset();
  advance_.reset();
  advancing_ = false;
  end_pass();
}

void Search::end_pass() {
  in_pass_ = false;
  // No event says that the first in line has had its time.
  const auto deferral_left = std::chrono::ceil<Duration>(first_in_line_until_ - context_.loop().now());
  const Duration delay = defers() ? std::clamp(deferral_left, Duration{}, delay_) : delay_;
  timer_ = context_.loop().after(delay, [this] { begin_pass(); });
  delay_ = std::clamp(2 * delay_, kFirstDelay, kLongestDelay);
}

}  // namespace baton
