#include "broker/queues/policies.h"

#include <algorithm>

#include "base/pattern.h"
#include "broker/message/address.h"
#include "broker/message/refused.h"
#include "broker/queues/format_check.h"

namespace baton::queues {
namespace {

// Baton's own queues must keep their messages whatever a wide pattern says.
bool is_batons_own(const Definition& queue) {
  return queue.name == kParkingQueue || queue.name == kUnreadableQueue ||
         queue.name.starts_with("baton.import.") || queue.name.starts_with("baton.unmatched.");
}

config::QueuePolicy without_losses(config::QueuePolicy policy) {
  apply_change(policy, {.when_full = "hold",
                        .last_value_key = "",
                        .ring_size = 0,
                        .non_destructive = false,
                        .exclusive = false,
                        .max_consumers = 0,
                        .auto_delete = false,
                        .max_hold_time = 0ms});
  return policy;
}

void replace_all(std::string& text, std::string_view placeholder, std::string_view value) {
  for (auto at = text.find(placeholder); at != std::string::npos;
       at = text.find(placeholder, at + value.size()))
    text.replace(at, placeholder.size(), value);
}

std::string target_for(const Definition& queue, std::string target, const char* shared_target) {
  // A bare "{queue}" is no template: only the first release accepted it, as a queue's name.
  if (!config::is_template(target) || !config::target_problem(target).empty()) return target;
  // Their names never come again, so queues for them would pile up.
  if (queue.temporary) return shared_target;
  // Without this, DLQ.q would have DLQ.DLQ.q, and so on.
  const QualifiedName parts = split_name(target);
  const std::string_view form = queue_in(target);
  const std::string_view prefix = form.substr(0, form.find('{'));
  const std::string_view suffix = form.substr(form.rfind('}') + 1);
  const bool has_form = queue.name.starts_with(prefix) && queue.name.ends_with(suffix);
  if (has_form && (parts.queue.empty() || parts.address == queue.address)) return queue.name;

  replace_all(target, "{queue}", queue.name);
  replace_all(target, "{address}", queue.address);
  const std::string_view name = queue_in(target);
  const bool usable =
      name.size() <= kMaxNameBytes && !is_pattern(name) && name.find("::") == std::string_view::npos;
  return usable ? target : shared_target;
}

}  // namespace

Policies::Policies(const config::QueueSettings& settings) : defaults_(settings.policy) {
  defaults_.auto_create = settings.auto_create;
  defaults_.default_kind = settings.topic_by_default ? "topic" : "queue";
}

void Policies::set(const std::string& pattern, const PolicyChange& policy) {
  erase(pattern);
  index_[pattern] = &*all_.emplace(pattern, policy).first;
  if (policy.auto_delete == true) ++deleting_;
}

void Policies::erase(const std::string& pattern) {
  const auto found = all_.find(pattern);
  if (found == all_.end()) return;
  if (found->second.auto_delete == true) --deleting_;
  index_.erase(pattern);
  all_.erase(found);
}

std::vector<const Policies::ByPattern::value_type*> Policies::matching(std::string_view address) const {
  std::vector<const ByPattern::value_type*> found;
  index_.for_each_match(address, [&](const auto* entry) { found.push_back(entry); });
  std::ranges::sort(found, [](const auto* a, const auto* b) { return is_more_specific(b->first, a->first); });
  return found;
}

config::QueuePolicy Policies::for_address(std::string_view address) const {
  config::QueuePolicy policy = defaults_;
  for (const auto* entry : matching(address)) apply_change(policy, entry->second);
  return policy;
}

config::QueuePolicy Policies::for_queue(const Definition& queue) const {
  if (queue.deleted) return {};
  const bool own = queue.kind == QueueKind::kBacklog || is_batons_own(queue);
  config::QueuePolicy policy = own ? without_losses(defaults_) : for_address(queue.address);
  apply_change(policy, queue.policy);
  policy.dead_letter_queue = target_for(queue, std::move(policy.dead_letter_queue), "DLQ");
  policy.expiry_queue = target_for(queue, std::move(policy.expiry_queue), "ExpiryQueue");
  return policy;
}

std::map<std::string, std::string> Policies::sources(const Definition& queue) const {
  std::map<std::string, std::string> sources;
  const auto patterns = is_batons_own(queue) ? decltype(matching("")){} : matching(queue.address);
  for (const config::PolicyField& field : config::policy_fields()) {
    std::string& source = sources[std::string(field.name)] = "settings";
    for (const auto* entry : patterns)
      if (field.is_set(entry->second)) source = "pattern " + entry->first;
    if (field.is_set(queue.policy)) source = "queue";
  }
  return sources;
}

bool Policies::takes_dead_letters(const Definition& queue) const {
  const config::QueuePolicy policy = for_queue(queue);
  return is_batons_own(queue) || queue_in(policy.dead_letter_queue) == queue.name ||
         queue_in(policy.expiry_queue) == queue.name;
}

void check_policy(const PolicyChange& policy, bool for_pattern, FeatureLevel level) {
  for (const config::PolicyField& field : config::policy_fields().subspan(config::kPolicyFieldsAtLevel1)) {
    if (!field.is_set(policy)) continue;
    if (field.is_for_addresses() && !for_pattern)
      throw Refused(Refused::Why::kInvalid, "{} is not for one queue: use `baton policy set`", field.name);
    require_feature_level(level, FeatureLevel::k2, field.name);
  }
  for (const auto& target : {policy.dead_letter_queue, policy.expiry_queue}) {
    if (const std::string problem = config::target_problem(target.value_or("")); !problem.empty())
      throw Refused(Refused::Why::kInvalid, "{}", problem);
    if (target && (config::is_template(*target) || split_name(*target).address != *target))
      require_feature_level(level, FeatureLevel::k2, fmt::format("the name '{}'", *target));
    if (target && is_temporary(*target))
      throw Refused(Refused::Why::kInvalid, "'{}' is the name of a temporary address", *target);
  }
}

}  // namespace baton::queues
