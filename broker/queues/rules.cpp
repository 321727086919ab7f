#include "broker/queues/rules.h"

#include <utility>

#include "broker/message/address.h"
#include "broker/message/refused.h"
#include "broker/queues/components.h"
#include "broker/queues/format_check.h"
#include "config/right.h"

namespace baton::queues {
namespace {

// Estimates, with the nodes of a PatternIndex.
constexpr std::uint64_t kPatternPolicyBytes = 1024;
constexpr std::uint64_t kDivertBytes = 1024;

}  // namespace

const Policies& Rules::policies() const { return components_.context.policies; }

DivertsByName Rules::diverts() const { return components_.diverts.all(); }

void Rules::count(const std::string& pattern, int change) {
  MemoryQuota::Charge& charge = components_.rules_charge;
  charge.resize(charge.bytes() + change * (kPatternPolicyBytes + 3 * pattern.size()));
}

void Rules::count(const Divert& divert, int change) {
  MemoryQuota::Charge& charge = components_.rules_charge;
  charge.resize(charge.bytes() + change * (kDivertBytes + 3 * divert.from.size() + divert.to.size()));
}

void Rules::restore_policy(const std::string& pattern, const PolicyChange& policy) {
  if (!policies().all().contains(pattern)) count(pattern, 1);
  components_.context.policies.set(pattern, policy);
}

void Rules::set_policy(const std::string& pattern, const PolicyChange& policy) {
  Context& context = components_.context;
  require_feature_level(context.batcher.feature_level(), FeatureLevel::k2, "a policy for a pattern");
  check_plain_name(pattern);
  if (const std::string problem = config::pattern_problem(pattern); !problem.empty())
    throw Refused(Refused::Why::kInvalid, "{}", problem);
  check_policy(policy, true, context.batcher.feature_level());
  if (!policies().all().contains(pattern)) {
    if (policies().all().size() >= kMaxPolicies)
      throw Refused(Refused::Why::kLimit, "there are already {} policies", kMaxPolicies);
    context.check_definitions_quota(kPatternPolicyBytes);
  }
  restore_policy(pattern, policy);
  context.batcher.changes().put(state_key(StateRow::kPolicy) + pattern, encode_policy(policy));
}

void Rules::remove_policy(const std::string& pattern) {
  if (!policies().all().contains(pattern))
    throw Refused(Refused::Why::kNotFound, "there is no policy for '{}'", pattern);
  count(pattern, -1);
  components_.context.policies.erase(pattern);
  components_.context.batcher.changes().erase(state_key(StateRow::kPolicy) + pattern);
}

void Rules::restore_divert(const std::string& name, const Divert& divert) {
  Filter filter = components_.context.filter_for(divert.selector);
  if (const Divert* old = components_.diverts.find(name)) count(*old, -1);
  count(divert, 1);
  components_.diverts.set(name, divert, std::move(filter));
}

void Rules::set_divert(const std::string& name, const Divert& divert) {
  Context& context = components_.context;
  require_feature_level(context.batcher.feature_level(), FeatureLevel::k2, "a divert");
  check_divert(name, divert);
  if (components_.diverts.find(name) == nullptr && components_.diverts.size() >= kMaxDiverts)
    throw Refused(Refused::Why::kLimit, "there are already {} diverts", kMaxDiverts);
  context.check_definitions_quota(kDivertBytes);
  restore_divert(name, divert);
  context.batcher.changes().put(state_key(StateRow::kDivert) + name, encode_divert(divert));
  context.room_changed = true;
}

void Rules::remove_divert(const std::string& name) {
  const Divert* divert = components_.diverts.find(name);
  if (divert == nullptr) throw Refused(Refused::Why::kNotFound, "there is no divert '{}'", name);
  count(*divert, -1);
  components_.diverts.erase(name);
  components_.context.batcher.changes().erase(state_key(StateRow::kDivert) + name);
  components_.context.room_changed = true;
}

void Rules::when_in_force(const Task& done) {
  if (policies().deletes_any()) components_.auto_delete.start();
  refresh_from("", done);
}

void Rules::refresh_from(const std::string& name, const Task& done) {
  constexpr int kQueuesPerStep = 256;
  Catalog& catalog = components_.catalog;
  auto next = catalog.queues().lower_bound(name);
  for (int step = 0; step < kQueuesPerStep && next != catalog.queues().end(); ++step, ++next)
    catalog.refresh_policy(*next->second);
  if (next == catalog.queues().end()) return components_.context.batcher.when_committed(done);
  components_.context.slicer.post([this, rest = next->first, done] { refresh_from(rest, done); });
}

void Rules::in_one_entry(std::function<bool()> step) {
  components_.context.batcher.do_in_steps(std::move(step));
}

}  // namespace baton::queues
