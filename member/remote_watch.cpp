#include "member/remote_watch.h"

#include <utility>

#include "member/reasons.h"
#include "member/site_reasons.h"

namespace baton {

RemoteWatch::RemoteWatch(const MemberContext& context, Events events)
    : context_(context), events_(std::move(events)) {
  if (!context_.ha.site.remote.empty()) ask_all();
}

void RemoteWatch::ask_all() {
  timer_ = context_.loop().after(kInterval, [this] { ask_all(); });
  for (const Address& address : context_.ha.site.remote) {
    if (probes_.contains(address)) continue;
    probes_[address] =
        probe(context_.loop(), context_.dialer, address, {context_.ha.group}, context_.ha.failure_timeout,
              [this, address](const ProbeAnswer& answer, std::unique_ptr<net::Link> /*link*/) {
                probes_.erase(address);
                on_answer(address, answer);
              });
  }
}

void RemoteWatch::on_answer(const Address& address, const ProbeAnswer& answer) {
  const JournalState& state = context_.log().state();
  const std::string before = warning();
  const auto& status = answer.status;
  warnings_.erase(address);
  if (!status) {
    if (answer.failure == net::DialFailure::kRejected || answer.failure == net::DialFailure::kWrongPeer)
      warnings_[address] = reason::refused(address, answer.cause);
  } else if (status->site.name == context_.ha.site.name) {
    warnings_[address] = reason::remote_is_own_site(address, status->site.name);
  } else if (status->journal_id == state.journal_id && status->site.epoch > state.epoch()) {
    events_.on_higher_epoch(status->site.epoch);
  } else if (status->live && status->journal_id != state.journal_id) {
    warnings_[address] = reason::remote_serves_other_journal(answer.name);
  }
  if (warning() != before) events_.on_change();
}

}  // namespace baton
