#include "member/advance_check.h"

#include <algorithm>
#include <utility>

#include "member/reasons.h"
#include "quorum/eligibility.h"

namespace baton {

AdvanceCheck::AdvanceCheck(const MemberContext& context, Task on_verdict)
    : context_(context), on_verdict_(std::move(on_verdict)) {
  begin();
  timer_ = context_.loop().after(context_.ha.failure_timeout / 2, [this] {
    hindrance_ = "it still waits for an answer from ZooKeeper or from its disk";
    on_verdict_();
  });
}

void AdvanceCheck::on_quorum_change() {
  check_again_ = checking_;
  if (!checking_) begin();
}

void AdvanceCheck::begin() {
  checking_ = true;
  timer_.reset();
  context_.quorum().read(lifetime_.guard([this](const QuorumRead& read) { on_read(read); }));
}

void AdvanceCheck::on_read(const QuorumRead& read) {
  if (!read.view) return finish(read.error);
  view_ = read.view;
  const JournalState& state = context_.log().state();
  if (!view_->record) return finish(reason::no_record_at(context_.ha.zookeeper));
  if (!is_current(state, *view_->record))
    return finish(reason::other_record_at(context_.ha.zookeeper, state, *view_->record));
  context_.quorum().rehearse(*view_->record,
                             lifetime_.guard([this](const std::string& error) { on_rehearsed(error); }));
}

void AdvanceCheck::on_rehearsed(const std::string& error) {
  if (!error.empty()) return finish(error);
  context_.service.check(context_.log().tables(),
                         lifetime_.guard([this](const std::string& failure) { finish(failure); }));
}

void AdvanceCheck::finish(const std::string& hindrance) {
  hindrance_ = hindrance;
  passed_ = hindrance.empty();
  checking_ = false;
  const Duration timeout = context_.ha.session_timeout;
  timer_ = context_.loop().after(passed_ ? kSessionTimeoutsBetweenChecks * timeout : retry_delay_,
                                 [this] { begin(); });
  retry_delay_ = passed_ ? kFirstRetryDelay : std::min(2 * retry_delay_, timeout);
  if (std::exchange(check_again_, false)) begin();
  on_verdict_();
}

}  // namespace baton
