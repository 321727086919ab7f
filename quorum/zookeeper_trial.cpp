#include "quorum/zookeeper_trial.h"

#include <utility>

namespace baton::zk {

Trial::Trial(Scheduler& loop, const Layout& layout, std::string servers, Secrets secrets, Duration timeout,
             Layout::Done on_verdict)
    : loop_(loop),
      layout_(layout),
      on_verdict_(std::move(on_verdict)),
      connection_(
          std::make_unique<Connection>(loop, std::move(servers), std::move(secrets), timeout,
                                       Connection::Events{[this](bool /*resumed*/) { read(); },
                                                          [this] { await_connection(); }, [] {}, [] {}})) {
  await_connection();
}

void Trial::await_connection() {
  passed_ = false;
  reading_.renew();
  timer_ = loop_.after(kConnectionWait, [this] { on_verdict_(connection_->failure()); });
}

void Trial::read() {
  timer_.reset();
  layout_.read(*connection_->session(), std::nullopt, reading_.guard([this](const QuorumRead& answer) {
    passed_ = answer.view.has_value();
    if (!passed_) timer_ = loop_.after(kRetryDelay, [this] { read(); });
    on_verdict_(answer.error);
  }));
}

}  // namespace baton::zk
