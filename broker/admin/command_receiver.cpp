#include "broker/admin/command_receiver.h"

#include <algorithm>
#include <utility>

#include "base/log.h"

namespace baton::admin {

void CommandReceiver::accept(std::unique_ptr<net::Link> link) {
  if (callers_.size() >= kMaxLinks)
    callers_.erase(
        std::ranges::min_element(callers_, {}, [](const Caller& old) { return old.link->last_heard(); }));
  const auto caller = callers_.emplace(callers_.end());
  caller->link = std::move(link);
  caller->link->receive({[this, caller](std::string_view bytes) { on_frame(caller, bytes); },
                         [this, caller](const std::string& /*cause*/) { callers_.erase(caller); }});
}

void CommandReceiver::on_frame(Slot caller, std::string_view bytes) {
  const auto frame = decode_call(bytes);
  if (!frame) {
    log::warning("member {} forwarded a malformed command", caller->link->peer().name);
    callers_.erase(caller);
    return;
  }
  if (report && frame->call.target == kReportTarget)
    return caller->link->send(encode(ResponseFrame{frame->id, Answer{200, report()}}));
  if (++caller->running == 1) schedule_heartbeat(caller);
  admission_.admit(frame->call, caller->lifetime.guard([this, caller, frame](Admission::Verdict verdict) {
    on_verdict(caller, *frame, verdict);
  }));
}

void CommandReceiver::on_verdict(Slot caller, const CallFrame& frame, Admission::Verdict verdict) {
  if (verdict == Admission::Verdict::kBusy) return respond(caller, {frame.id, busy_answer()});
  if (verdict == Admission::Verdict::kNotLive) {
    log::debug("refused a command from member {}: this member is not live", caller->link->peer().name);
    return respond(caller, {frame.id, NotLive{group_view_.live_hint()}});
  }
  const Reply reply(caller->lifetime.guard(
      [this, caller, id = frame.id](Answer answer) { respond(caller, {id, std::move(answer)}); }));
  if (routes_.scope_of(frame.call) != Scope::kGroup)
    return reply.fail(Failure::kNotFound,
                      "the live member does not know this command; it may run an older release");
  routes_.execute(frame.call, admission_.throttled(reply));
}

void CommandReceiver::respond(Slot caller, const ResponseFrame& response) {
  if (--caller->running == 0) caller->heartbeat = nullptr;
  caller->link->send(encode(response));
}

void CommandReceiver::schedule_heartbeat(Slot caller) {
  caller->heartbeat = loop_.after(kHeartbeat, [this, caller] {
    caller->link->send(encode(ResponseFrame{0, StillWorking{}}));
    schedule_heartbeat(caller);
  });
}

}  // namespace baton::admin
