#include "broker/admin/queue_routes.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/parse.h"
#include "broker/admin/message_json.h"
#include "broker/admin/policy_json.h"
#include "broker/admin/queue_json.h"
#include "broker/message/address.h"
#include "broker/queues/queues.h"

namespace baton::admin {
namespace {

using queues::Queues;
using Why = Refused::Why;

constexpr std::uint64_t kDefaultBrowseLimit = 20;
constexpr std::uint64_t kMaxBrowseLimit = 10'000;
constexpr std::uint64_t kDefaultBrowseBodyBytes = 4 * kKiB;

// The queue that the path names.
queues::QueueStatus named_queue(const Queues& queues, const Request& request) {
  const std::string name = request.required("name");
  if (auto queue = queues.find(name)) return std::move(*queue);
  throw Refused(Why::kNotFound, "there is no queue \"{}\"{}", name,
                did_you_mean(name, queues.administration().names_around(name)));
}

// Rights are checked on the address, which for a subscription is its topic. The right to administer includes
// the rights to send and to receive.
void require_right(const Request& request, config::Right right, std::string_view address) {
  if (request.allows(right, address) || request.allows(config::Right::kAdminister, address)) return;
  throw Refused(Why::kForbidden, "you may not {} \"{}\"", config::verb_of(right), address);
}

void require_right_to_fill(const Queues& queues, const Request& request, const std::string& name) {
  const auto queue = queues.find(name);
  require_right(request, config::Right::kSend, queue ? queue->address : split_name(name).address);
}

// The name of the queue in the path, if the user has that right to it.
std::string permitted_queue(const Queues& queues, const Request& request,
                            config::Right right = config::Right::kAdminister) {
  const auto queue = named_queue(queues, request);
  require_right(request, right, queue.address);
  return queue.name;
}

queues::PolicyChange permitted_policy(const Queues& queues, const Request& request) {
  const queues::PolicyChange policy = policy_in(request);
  // Without this check, a user could reach any queue by naming it as a dead-letter or expiry queue.
  for (const auto& target : {policy.dead_letter_queue, policy.expiry_queue}) {
    if (target && config::is_template(*target)) require_right(request, config::Right::kAdminister, "#");
    if (target && !target->empty()) require_right_to_fill(queues, request, std::string(queue_in(*target)));
    if (target && queue_in(*target) != *target) require_right_to_fill(queues, request, *target);
  }
  return policy;
}

queues::Selection selection_in(const Request& request) {
  queues::Selection selection{request.text("selector").value_or("")};
  // An empty selector is more likely an unset variable in a script than a wish to purge or move everything.
  if (request.has("selector") && trimmed(selection.selector).empty())
    throw UsageError("the selector is empty; leave it out to take every message");
  selection.limit = request.number("limit").value_or(selection.limit);
  if (selection.limit == 0) throw UsageError("limit must be at least 1");
  return selection;
}

queues::Administration::Count answer_count(const Reply& reply, const std::string& name, const char* field) {
  return [reply, name, field](std::uint64_t messages) { reply.ok({{"name", name}, {field, messages}}); };
}

void list_queues(Queues& queues, const Request& request, const Reply& reply) {
  auto all = queues.administration().list();
  // Whoever knows the name of a temporary address may send to it.
  std::erase_if(all, [&](const queues::QueueStatus& queue) {
    return queue.address.starts_with(kTemporaryPrefix) &&
           !request.allows(config::Right::kAdminister, queue.address);
  });
  const std::size_t size = all.size();
  reply.ok_list(size, [listed = std::move(all)](std::size_t index) { return queue_json(listed[index]); });
}

void show_queue(Queues& queues, const Request& request, const Reply& reply) {
  const auto queue = named_queue(queues, request);
  Json json = queue_json(queue);
  json["policy"] =
      queue.kind == queues::QueueKind::kTopic ? Json() : policy_json(config::as_change(queue.policy), false);
  json["policy_sources"] = Json::object();
  for (const auto& [field, source] : queues.administration().policy_sources(queue.name))
    if (!config::find_policy_field(field)->is_for_addresses()) json["policy_sources"][field] = source;
  Json& clients = json["clients"] = Json::array();
  for (const auto& consumer : queues.administration().consumers(queue.name))
    clients.push_back(consumer_json(consumer));
  reply.ok(json);
}

void update_queue(Queues& queues, const Request& request, const Reply& reply) {
  const std::string name = permitted_queue(queues, request);
  const queues::PolicyChange policy = permitted_policy(queues, request);
  const auto unset = unset_in(request);
  const auto answer = [reply, name] { reply.ok({{"name", name}, {"created", false}}); };
  // Nothing to change. This also lets a PUT be repeated on a topic, which has no policy.
  if (policy == queues::PolicyChange{} && unset.empty()) return queues.when_committed(answer);
  queues.administration().change_policy(name, policy, answer, unset);
}

void create_queue(Queues& queues, const Request& request, const Reply& reply) {
  const std::string name = request.required("name");
  const bool topic = request.boolean("topic").value_or(false);
  const bool queue = request.boolean("queue").value_or(false);
  if (topic && queue) throw UsageError("it cannot be both a queue and a topic");
  const std::string selector = selection_in(request).selector;
  if (const auto existing = queues.find(name)) {
    const bool same = existing->kind == queues::QueueKind::kSubscription
                          ? name != existing->name
                          : topic == (existing->kind == queues::QueueKind::kTopic);
    if (!same) throw Error("\"{}\" already exists, as a {}", name, name_of(existing->kind));
    if (request.has("selector") && selector != existing->selector) {
      require_right(request, config::Right::kAdminister, existing->address);
      throw Error("\"{}\" already exists with {}; delete it first to change that", name,
                  existing->selector.empty() ? "no selector"
                                             : fmt::format("the selector \"{}\"", existing->selector));
    }
    return update_queue(queues, request, reply);
  }
  require_right(request, config::Right::kCreate, split_name(name).address);
  const auto kind = queue ? AddressKind::kQueue : AddressKind::kAny;
  queues.administration().create(
      name, topic ? AddressKind::kTopic : kind,
      {permitted_policy(queues, request), selector, request.text("no_local").value_or(""),
       request.boolean("shared").value_or(true)},
      [reply, name] { reply.ok({{"name", name}, {"created", true}}); });
}

void delete_queue(Queues& queues, const Request& request, const Reply& reply) {
  const std::string name = permitted_queue(queues, request, config::Right::kDelete);
  queues.administration().remove(name, answer_count(reply, name, "deleted"));
}

void browse_queue(Queues& queues, const Request& request, const Reply& reply) {
  const std::string name = permitted_queue(queues, request, config::Right::kBrowse);
  queues::Selection selection = selection_in(request);
  if (!request.has("limit")) selection.limit = kDefaultBrowseLimit;
  if (selection.limit > kMaxBrowseLimit) throw UsageError("limit must be at most {}", kMaxBrowseLimit);
  const std::uint64_t body_bytes = request.bytes("max_body_bytes").value_or(kDefaultBrowseBodyBytes);
  if (body_bytes > kMiB) throw UsageError("max_body_bytes must be at most 1MiB");
  queues.administration().browse(name, selection,
                                 [reply, body_bytes](const std::vector<queues::Delivery>& found) {
                                   reply.ok_list(found.size(), [found, body_bytes](std::size_t index) {
                                     return message_json(found[index], body_bytes);
                                   });
                                 });
}

void purge_queue(Queues& queues, const Request& request, const Reply& reply) {
  const std::string name = permitted_queue(queues, request);
  queues.administration().purge(name, selection_in(request), answer_count(reply, name, "purged"));
}

void move_messages(Queues& queues, const Request& request, const Reply& reply) {
  const std::string name = permitted_queue(queues, request);
  const std::string to = request.required("to");
  require_right_to_fill(queues, request, to);
  queues.administration().move(name, to, selection_in(request), answer_count(reply, name, "moved"));
}

void retry_messages(Queues& queues, const Request& request, const Reply& reply) {
  const std::string name = permitted_queue(queues, request);
  queues.administration().retry(name, selection_in(request), answer_count(reply, name, "retried"));
}

template <bool kPaused>
void set_queue_paused(Queues& queues, const Request& request, const Reply& reply) {
  const std::string name = permitted_queue(queues, request);
  queues.administration().set_paused(name, kPaused,
                                     [reply, name] { reply.ok({{"name", name}, {"paused", kPaused}}); });
}

}  // namespace

void add_queue_routes(RouteTable& routes, std::function<queues::Queues&()> live_queues) {
  const auto add = [&](const char* method, const std::string& path, std::vector<std::string> fields,
                       void (*handle)(Queues&, const Request&, const Reply&)) {
    routes.add_refusing({method, "/api/queues" + path, Scope::kGroup, Need::kLogin, std::move(fields),
                         [live_queues, handle](const Request& request, const Reply& reply) {
                           handle(live_queues(), request, reply);
                         }});
  };
  std::vector<std::string> policy = policy_field_names(false);
  add("GET", "", {}, list_queues);
  add("GET", "/{name}", {}, show_queue);
  add("PATCH", "/{name}", policy, update_queue);
  policy.insert(policy.end(), {"topic", "queue", "selector", "no_local", "shared"});
  add("PUT", "/{name}", policy, create_queue);
  add("DELETE", "/{name}", {}, delete_queue);
  add("GET", "/{name}/messages", {"selector", "limit", "max_body_bytes"}, browse_queue);
  add("POST", "/{name}/purge", {"selector", "limit"}, purge_queue);
  add("POST", "/{name}/move", {"to", "selector", "limit"}, move_messages);
  add("POST", "/{name}/retry", {"selector", "limit"}, retry_messages);
  add("POST", "/{name}/pause", {}, set_queue_paused<true>);
  add("POST", "/{name}/resume", {}, set_queue_paused<false>);
}

}  // namespace baton::admin
