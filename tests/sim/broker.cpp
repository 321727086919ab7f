#include "tests/sim/broker.h"

#include <utility>

#include "base/assert.h"
#include "broker/message/payload.h"
#include "broker/queues/backlogs.h"
#include "broker/queues/format_check.h"
#include "tests/sim/connection.h"
#include "tests/sim/gateway_transport.h"

namespace baton::sim {

// Reports the store's progress before its observer can act on it.
class Broker::WatchedStore final : public Store {
 public:
  WatchedStore(Store& store, Task report) : store_(store), report_(std::move(report)) {}

  LogIndex append(Changes changes) override { return store_.append(std::move(changes)); }
  [[nodiscard]] const Progress& progress() const override { return store_.progress(); }
  void observe(Task on_progress) override {
    report_();
    store_.observe([report = report_, on_progress = std::move(on_progress)] {
      report();
      on_progress();
    });
  }
  Tables& tables() override { return store_.tables(); }
  [[nodiscard]] JournalId journal_id() const override { return store_.journal_id(); }

 private:
  Store& store_;
  Task report_;
};

Broker::Broker(Simulation& simulation, Process& process, const Log& log, Options options)
    : simulation_(simulation),
      process_(process),
      log_(log),
      options_(std::move(options)),
      gateways_(process,
                std::make_unique<GatewayTransport>(simulation.world, simulation.network, options_.host),
                [&log]() -> const JournalState& { return log.state(); }) {}

Broker::~Broker() = default;

bool Broker::paused() const { return queues_ && store_->progress().paused; }

void Broker::check(Tables& tables, Done done) {
  queues::check_format(tables, [done = std::move(done), failure = check_failure](const std::string& error) {
    done(error.empty() ? failure : error);
  });
}

void Broker::start(Store& store, Task serving, std::function<void(const std::string&)> failed) {
  BATON_ASSERT(!queues_ && store.progress().committed == store.progress().appended);
  server_ = {options_.site, sequence_of(log_.state().marks.held)};
  store_ = std::make_unique<WatchedStore>(store, [this, &store] {
    if (!store.progress().paused) options_.on_progress(server_, store.progress());
  });
  // The product has no reason to fail here but the one that on_loaded() makes up.
  const auto broken = [this](const std::string& cause) {
    simulation_.world.violate("a start failed: {}", cause);
  };
  queues_ = std::make_unique<queues::Queues>(
      process_, *store_, options_.settings, compile_selector,
      starting_.guard([this, serving, failed, broken] {
        const Task loaded = [this, serving, failed] { on_loaded(serving, failed); };
        const Task slowly = [this, loaded] { loading_ = process_.after(loading_time, loaded); };
        gateways_.start(*store_, *queues_, loading_time > Duration{} ? slowly : loaded, broken);
      }),
      broken);
}

void Broker::on_loaded(const Task& serving, const std::function<void(const std::string&)>& failed) {
  if (simulation_.world.chance(failing_starts_percent)) {
    queues_->backlogs().write({}, [] {});  // A start that fails may have written.
    return failed("its queues are damaged");
  }
  clients_ = std::make_unique<session::Clients>(process_, *queues_, options_.settings.limits);
  serving_ = true;
  serving();
}

std::weak_ptr<Connection> Broker::connect() {
  const auto place = connections_.emplace(connections_.end());
  *place = std::make_shared<Connection>(simulation_, *this, [this, place] { connections_.erase(place); });
  return *place;
}

void Broker::stop_taking_work() {
  serving_ = false;
  starting_.renew();
  loading_.reset();
  gateways_.stop();
}

void Broker::quiesce() {
  stop_taking_work();
  if (!clients_) return queues_.reset();
  queues_->quiesce();
}

void Broker::stop() {
  stop_taking_work();
  connections_.clear();
  clients_.reset();
  queues_.reset();
}

}  // namespace baton::sim
