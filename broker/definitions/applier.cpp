#include "broker/definitions/applier.h"

#include <utility>

#include "base/log.h"
#include "broker/queues/format_check.h"

namespace baton::definitions {

using queues::QueueKind;
using Status = Applier::Result::Status;

struct Applier::Run {
  Options options;
  std::function<void(const Result&)> done;
  Result result;
  std::size_t next = 0;

  void fail(const Change& change, const Error& error) {
    result.status = Status::kFailed;
    result.error = fmt::format("cannot {} {}.\"{}\": {}. The changes before it have been made",
                               name_of(change.action), name_of(change.section), change.name, error.what());
  }
};

std::shared_ptr<const Snapshot> Applier::snapshot() const {
  auto now = std::make_shared<Snapshot>();
  Definitions& all = now->definitions;
  now->settings = queues_.settings();
  all.policies = queues_.rules().policies().all();
  all.diverts = queues_.rules().diverts();
  all.accounts = accounts_.current();
  for (const auto& [queue, depth] : queues_.administration().definitions()) {
    if (queue.kind == QueueKind::kTopic) {
      all.topics[queue.name].auto_created = queue.auto_created;
      continue;
    }
    const bool subscription = queue.kind == QueueKind::kSubscription;
    const std::string name =
        subscription || queue.name != queue.address ? queue.address + "::" + queue.name : queue.name;
    (subscription ? all.subscriptions : all.queues)[name] = {
        queue.policy, queue.selector, queue.ignored_sender, queue.shared || !subscription,
        queue.auto_created};
    now->depths[{subscription ? Section::kSubscriptions : Section::kQueues, name}] = depth;
  }
  for (const gateway::GatewayStatus& gateway : gateways_.list()) {
    all.gateways[gateway.record.settings.name] = gateway.record.settings;
    now->depths[{Section::kGateways, gateway.record.settings.name}] = gateway.backlog;
  }
  return now;
}

void Applier::write_out(std::function<void(const std::string&)> done) {
  const auto text = std::make_shared<std::string>();
  off_loop_([text, now = snapshot()] { *text = text_of(now->definitions); },
            [text, done = std::move(done)] { done(*text); });
}

void Applier::apply(std::function<Definitions()> read, Options options,
                    std::function<void(const Result&)> done) {
  queues::require_feature_level(queues_.feature_level(), FeatureLevel::k2, "applying definitions");
  if (std::exchange(busy_, true)) throw Error("other definitions are being applied: try again");
  const auto result = std::make_shared<Result>();
  const auto plan = [result, read = std::move(read), now = snapshot(), prune = options.prune] {
    try {
      result->plan = std::make_shared<Plan>(make_plan(*now, read(), prune));
    } catch (const Error& error) {
      *result = {Status::kInvalid, error.what()};
    }
  };
  off_loop_(plan, [this, result, options, done = std::move(done)] {
    if (result->plan && !options.dry_run)
      result->status =
          result->plan->messages() > 0 && !options.delete_messages ? Status::kNeedsConsent : Status::kApplied;
    if (result->status != Status::kApplied) {
      busy_ = false;
      return done(*result);
    }
    queues_.rules().in_one_entry([this, run = std::make_shared<Run>(Run{options, done, *result})] {
      if (step(*run)) return true;
      queues_.when_committed([this, run] { finish(run); });
      return false;
    });
  });
}

// Returns whether there is more to do.
bool Applier::step(Run& run) {
  constexpr int kChangesPerStep = 128;
  const std::vector<Change>& changes = run.result.plan->changes;
  for (int made = 0; made < kChangesPerStep && run.next < changes.size(); ++made) {
    const Change& change = changes[run.next++];
    try {
      if (change.section != Section::kGateways && change.action != Change::Action::kTrim) make(change, run);
    } catch (const Error& error) {
      run.fail(change, error);
      return false;
    }
  }
  return run.next < changes.size();
}

void Applier::make(const Change& change, const Run& run) {
  const Definitions& wanted = run.result.plan->wanted;
  const std::string& name = change.name;
  const bool deletes = change.action == Change::Action::kDelete;
  queues::Rules& rules = queues_.rules();
  switch (change.section) {
    case Section::kPolicies:
      return deletes ? rules.remove_policy(name) : rules.set_policy(name, wanted.policies.at(name));
    case Section::kDiverts:
      return deletes ? rules.remove_divert(name) : rules.set_divert(name, wanted.diverts.at(name));
    case Section::kUsers:
      return deletes ? accounts_.remove_user(name) : accounts_.set_user(name, wanted.accounts.users.at(name));
    case Section::kRights:
      return deletes ? accounts_.remove_rights(name)
                     : accounts_.set_rights(name, wanted.accounts.rights.at(name));
    case Section::kGateways:
      if (deletes && !run.options.delete_messages &&
          gateways_.find(name).value_or(gateway::GatewayStatus{}).backlog > 0)
        throw Error("messages have come since the plan was made");
      if (deletes) return gateways_.remove(name, [] {});
      if (change.action == Change::Action::kChange) return gateways_.change(wanted.gateways.at(name), [] {});
      return gateways_.create(wanted.gateways.at(name), false, [] {});
    default:
      return make_queue(change, run);
  }
}

void Applier::make_queue(const Change& change, const Run& run) {
  const Definitions& wanted = run.result.plan->wanted;
  const std::string& name = change.name;
  queues::Administration& administration = queues_.administration();
  const bool topic = change.section == Section::kTopics;
  if (change.action != Change::Action::kDelete) {
    if (topic) return administration.define(name, QueueKind::kTopic, wanted.topics.at(name));
    if (change.section == Section::kQueues)
      return administration.define(name, QueueKind::kQueue, wanted.queues.at(name));
    return administration.define(name, QueueKind::kSubscription, wanted.subscriptions.at(name));
  }
  if (topic && !queues_.has_topic(name)) return;
  if (!run.options.delete_messages && administration.holds_messages(name, topic))
    throw Error("it has messages that the plan did not count. Apply the file again");
  administration.remove(
      name, [](std::uint64_t /*messages*/) {}, topic ? AddressKind::kTopic : AddressKind::kAny);
}

void Applier::finish(const std::shared_ptr<Run>& run) {
  const std::vector<Change>& changes = run->result.plan->changes;
  for (const Change& change : changes) {
    try {
      if (change.section == Section::kGateways && run->result.status == Status::kApplied) make(change, *run);
    } catch (const Error& error) {
      run->fail(change, error);
    }
  }
  if (!changes.empty() && run->result.status == Status::kApplied)
    log::info("Applied definitions, with {} changes", changes.size());
  accounts_.when_in_force([this, run] {
    queues_.rules().when_in_force([this, run] {
      busy_ = false;
      run->done(run->result);
    });
  });
}

}  // namespace baton::definitions
