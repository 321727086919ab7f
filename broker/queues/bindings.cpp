#include "broker/queues/bindings.h"

#include <algorithm>

#include "broker/message/address.h"

namespace baton::queues {

void Bindings::add(Queue& queue) {
  const Definition& definition = queue.definition();
  if (definition.kind == QueueKind::kBacklog) {
    for (const std::string& pattern : definition.patterns) backlogs_[pattern].push_back(&queue);
    return;
  }
  const bool subscription = definition.kind == QueueKind::kSubscription;
  Binding& binding = by_address_[definition.address];
  (subscription ? binding.subscriptions : binding.queues).push_back(&queue);
  if (is_pattern(definition.address))
    (subscription ? wildcard_subscriptions_ : wildcard_queues_)[definition.address] = &binding;
}

void Bindings::remove(Queue& queue) {
  const Definition& definition = queue.definition();
  if (definition.kind == QueueKind::kBacklog) {
    for (const std::string& pattern : definition.patterns) {
      std::erase(backlogs_[pattern], &queue);
      if (backlogs_[pattern].empty()) backlogs_.erase(pattern);
    }
    return;
  }
  const bool subscription = definition.kind == QueueKind::kSubscription;
  const auto binding = by_address_.find(definition.address);
  Queues& peers = subscription ? binding->second.subscriptions : binding->second.queues;
  // From the back, where a topic's subscriptions are removed when it is deleted.
  peers.erase(std::prev(std::find(peers.rbegin(), peers.rend(), &queue).base()));
  if (peers.empty() && is_pattern(definition.address))
    (subscription ? wildcard_subscriptions_ : wildcard_queues_).erase(definition.address);
  if (binding->second.queues.empty() && binding->second.subscriptions.empty()) by_address_.erase(binding);
}

const Bindings::Binding& Bindings::on(std::string_view address) const {
  static const Binding kNone;
  const auto found = by_address_.find(address);
  return found == by_address_.end() ? kNone : found->second;
}

void Bindings::Binding::add_queues(Pick pick, Queues& out, const Message* message) const {
  if (pick == Pick::kAll) return void(out.insert(out.end(), queues.begin(), queues.end()));
  for (std::size_t left = queues.size(); left > 0; --left) {
    Queue* queue = queues[turn++ % queues.size()];
    if (left == 1 || message == nullptr || queue->takes(*message)) return out.push_back(queue);
  }
}

void Bindings::add_wildcard_queues(std::string_view address, Pick pick, Queues& out, const Message* message) {
  if (is_temporary(address)) return;
  wildcard_queues_.for_each_match(address,
                                  [&](Binding* binding) { binding->add_queues(pick, out, message); });
}

void Bindings::add_wildcard_subscriptions(std::string_view address, Queues& out) {
  if (is_temporary(address)) return;
  wildcard_subscriptions_.for_each_match(address, [&](const Binding* binding) {
    out.insert(out.end(), binding->subscriptions.begin(), binding->subscriptions.end());
  });
}

void Bindings::add_backlogs(std::string_view address, Queues& out) {
  if (address.empty() || is_temporary(address)) return;
  const auto first = static_cast<std::ptrdiff_t>(out.size());
  backlogs_.for_each_match(address, [&](const Queues& backlogs) {
    // Several patterns of one backlog may match.
    for (Queue* backlog : backlogs)
      if (std::find(out.begin() + first, out.end(), backlog) == out.end()) out.push_back(backlog);
  });
}

}  // namespace baton::queues
