#include "member/search.h"

#include <algorithm>
#include <utility>

#include "base/log.h"

namespace baton {

Search::Search(const MemberContext& context, Options options, Events events)
    : context_(context),
      cause_(options.cause),
      hold_off_until_(context.loop().now() + options.hold_off),
      hurry_until_(context.loop().now() + context.ha.failure_timeout),
      events_(std::move(events)),
      situation_{context.ha.group,           context.process,   context.primary(),
                 context.ha.failure_timeout, options.restarted, options.abandoned} {
  if (options.delay == Duration{}) {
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
              consider(peer - situation_.peers.begin(), std::move(link));
            });
}

void Search::consider(std::optional<std::size_t> answered, std::unique_ptr<net::Link> link) {
  if (advancing_) return;
  if (context_.loop().now() >= hurry_until_) situation_.abandoned.reset();
  situation_.stalled = context_.log().stalled_for();
  situation_.yielded_in_vain =
      yielding_since_ && context_.loop().now() - *yielding_since_ >= 2 * context_.ha.session_timeout;
  NextStep step = next_step(context_.log().state(), situation_);
  if (step.kind == NextStep::Kind::kYield && !yielding_since_) yielding_since_ = context_.loop().now();
  if (step.kind == NextStep::Kind::kFollow && step.live == answered) {
    return std::exchange(events_.on_found_live, nullptr)(std::move(link));
  }
  if (step.kind == NextStep::Kind::kAdvance) {
    if (context_.loop().now() >= hold_off_until_) return check_and_advance();
    step.reason = "This member has handed over, and waits for its backup to go live.";
  }
  if (!in_pass_) return;

  const bool complete = situation_.read && probes_.empty();
  if (!complete && awaiting_answers_ && !step.live) return;
  if (step.kind != NextStep::Kind::kUndecided) end_pass();
  if (step.reason.empty() || (step.kind == NextStep::Kind::kUndecided && explained_)) return;
  explained_ = true;
  events_.on_waiting(step.reason, step.live ? situation_.peers[*step.live].answer->name : "");
}

void Search::check_and_advance() {
  in_pass_ = advancing_ = true;
  timer_.reset();
  // A member that cannot serve must not make a healthy one stale.
  context_.service.check(context_.log().tables(),
                         lifetime_.guard([this, view = *situation_.read->view](const std::string& error) {
                           error.empty() ? advance(view) : give_up("cannot serve: " + error);
                         }));
}

void Search::advance(const QuorumView& view) {
  const auto previous = view.record ? std::optional(view.record->activation) : std::nullopt;
  advance_.emplace(
      context_.claimant, view, previous ? cause_ : Cause::kFirstStart,
      [this, previous](const std::string& error) {
        if (!error.empty()) return give_up("could not write the record: " + error);
        std::exchange(events_.on_advanced, nullptr)(advance_->lock(), previous);
      },
      level_for_new_journal(situation_.peers));
}

void Search::give_up(const std::string& failure) {
  const std::string reason = fmt::format("This journal is current, but this member {}.", failure);
  // Losing a race now and then is normal.
  delay_ >= kLongestDelay ? events_.on_waiting(reason, "") : log::debug("{}", reason);
  situation_.read.reset();
  advance_.reset();
  advancing_ = false;
  end_pass();
}

void Search::end_pass() {
  in_pass_ = false;
  timer_ = context_.loop().after(delay_, [this] { begin_pass(); });
  delay_ = std::clamp(2 * delay_, kFirstDelay, kLongestDelay);
}

}  // namespace baton
