#include "broker/queues/queues.h"

#include <utility>

#include "broker/queues/components.h"
#include "broker/queues/restore.h"

namespace baton::queues {

Queues::Queues(Scheduler& loop, Store& store, config::BrokerSettings settings, SelectorCompiler compile,
               Task loaded, std::function<void(const std::string& cause)> failed)
    : components_(std::make_unique<Components>(loop, store, std::move(settings), std::move(compile))) {
  components_->context.disk_reader.scan_all_state(
      state_key(StateRow::kHeader), state_key(StateRow::kDuplicateId),
      [this, loaded = std::move(loaded), failed = std::move(failed)](const std::vector<Row>& rows) {
        try {
          restore(rows, *components_);
        } catch (const Error& error) {
          return failed(error.what());
        }
        loaded();
      });
}

Queues::~Queues() = default;

void Queues::stop_deliveries() { components_->context.deliveries_stopped = true; }

bool Queues::has_unsettled() const {
  for (const auto& [name, queue] : components_->catalog.queues()) {
    for (const auto& [number, subqueue] : queue->subqueues())
      if (!subqueue.held().empty()) return true;
  }
  return false;
}

void Queues::quiesce() { components_->context.batcher.close(); }

MemoryBudget& Queues::memory() { return components_->context.memory; }

AddressKind Queues::kind_of(const std::string& address, AddressKind asked) const {
  return components_->addresses.kind_of(components_->addresses.look_up(address), asked);
}

bool Queues::has_address(std::string_view address) const {
  return !components_->catalog.bindings().on(address).queues.empty() || has_topic(address);
}

bool Queues::has(std::string_view name) const {
  const QualifiedName parts = split_name(name);
  return parts.queue.empty() ? has_address(name) : components_->catalog.find(parts) != nullptr;
}

bool Queues::was_taken_away(std::string_view address) const {
  return components_->addresses.was_taken_away(address);
}

bool Queues::exists(std::string_view name, AddressKind asked, bool sending) const {
  return components_->addresses.exists(components_->addresses.look_up(name), asked, sending);
}

bool Queues::has_topic(std::string_view name) const {
  return components_->catalog.find_topic(name) != nullptr;
}

std::vector<std::string> Queues::names_on(std::string_view address, std::size_t most) const {
  const Bindings::Binding& binding = components_->catalog.bindings().on(address);
  std::vector<std::string> names;
  for (const Bindings::Queues* bound : {&binding.queues, &binding.subscriptions})
    for (auto queue = bound->begin(); queue != bound->end() && names.size() < most; ++queue)
      names.push_back((*queue)->definition().name);
  return names;
}

const config::QueueSettings& Queues::settings() const { return components_->context.settings.queues; }

void Queues::change_settings(const config::BrokerSettings& settings) {
  Context& context = components_->context;
  if (std::exchange(context.settings, settings).queues == settings.queues) return;
  Policies policies(settings.queues);
  for (const auto& [pattern, policy] : context.policies.all()) policies.set(pattern, policy);
  context.policies = std::move(policies);
  rules_.when_in_force([] {});
}

std::optional<QueueStatus> Queues::find(const std::string& name) const {
  if (const Queue* queue = components_->catalog.find_any(name)) return queue->status();
  if (const Definition* topic = components_->catalog.find_topic(name)) return topic_status(*topic);
  return std::nullopt;
}

FeatureLevel Queues::feature_level() const { return components_->context.batcher.feature_level(); }

void Queues::raise_feature_level(FeatureLevel level) {
  components_->context.batcher.raise_feature_level(level);
}

void Queues::when_committed(Task task) { components_->context.batcher.when_committed(std::move(task)); }

void Queues::when_confirmed(Task task) { components_->context.batcher.when_confirmed(std::move(task)); }

}  // namespace baton::queues
