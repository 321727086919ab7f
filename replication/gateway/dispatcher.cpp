#include "replication/gateway/dispatcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "replication/gateway/pinning.h"
#include "replication/gateway/receiver_link.h"

namespace baton::gateway {

LinkDispatcher::LinkDispatcher(Scheduler& loop, net::Dialer& dialer) : loop_(loop), dialer_(dialer) {}

LinkDispatcher::~LinkDispatcher() = default;

void LinkDispatcher::connect(Target target, Events events) {
  disconnect();
  target_ = std::move(target);
  events_ = std::move(events);
  while (links_.size() < target_.receivers.size())
    links_.push_back(std::make_unique<ReceiverLink>(loop_, dialer_));
  dial_next(target_.delay);
}

void LinkDispatcher::disconnect() {
  for (const auto& link : links_) link->disconnect();
  search_ = {};
  connected_ = nullptr;
}

void LinkDispatcher::send(std::vector<OutgoingMessage> batch) {
  if (connected_ != nullptr) connected_->send(batch);
}

void LinkDispatcher::dial_next(Duration delay) {
  const std::size_t count = target_.receivers.size();
  dial(search_.dialled++, delay);
  const Duration head_start = std::min(kHeadStart, kAllDialledWithin / static_cast<Duration::rep>(count));
  search_.head_start =
      search_.dialled == count ? nullptr : loop_.after(delay + head_start, [this] { dial_next(0ms); });
}

void LinkDispatcher::dial(std::size_t index, Duration delay) {
  Events events = events_;
  events.on_failed = [this, index](const std::string& cause, const std::optional<net::Identity>& met) {
    if (met) search_.met = met;
    on_failed(index, cause);
  };
  events.on_met_copy = [this, index](const net::Identity& met, const Duration& /*ago*/) {
    on_met_copy(index, met);
  };
  events.on_connected = [this, index](const net::Identity& receiver, const Report& report,
                                      const Found& /*found*/) { on_connected(index, receiver, report); };
  links_[index]->connect(target_.receivers[index], delay, target_, std::move(events));
}

void LinkDispatcher::on_connected(std::size_t index, const net::Identity& receiver, const Report& report) {
  const Found found{target_.receivers[index], search_.copy.has_value()};
  search_ = {};
  connected_ = links_[index].get();
  for (const auto& link : links_) {
    if (link.get() != connected_) link->disconnect();
  }
  // The handler is copied, because it may call connect(), which replaces it.
  std::function(events_.on_connected)(receiver, report, found);
}

void LinkDispatcher::on_met_copy(std::size_t index, const net::Identity& met) {
  if (!search_.copy) {
    search_.copy = met;
    search_.copy_met_at = loop_.now();
    // The sender may go on with the copy after this time, and a silent address must not delay that.
    search_.copy_deadline = loop_.after(Pinning::kWaitBeforeCopy, [this] { give_up(); });
  }
  on_failed(index, {});
}

void LinkDispatcher::on_failed(std::size_t index, const std::string& cause) {
  const bool first_failure = search_.failures.insert_or_assign(index, cause).second;
  if (search_.failures.size() == target_.receivers.size()) return give_up();
  dial(index, kRedialDelay);
  if (first_failure && search_.dialled < target_.receivers.size()) dial_next(0ms);
}

void LinkDispatcher::give_up() {
  const Search search = std::exchange(search_, {});
  const Events events = std::exchange(events_, {});
  disconnect();
  if (search.copy) return events.on_met_copy(*search.copy, elapsed(search.copy_met_at, loop_.now()));
  if (search.failures.size() == 1) return events.on_failed(search.failures.at(0), search.met);
  std::string causes;
  for (const auto& [index, cause] : search.failures)
    causes += fmt::format("{}at {}, {}", causes.empty() ? "" : "; ", target_.receivers[index].text(), cause);
  events.on_failed(causes, search.met);
}

}  // namespace baton::gateway
