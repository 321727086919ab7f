#include "broker/admin/queue_routes.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/parse.h"
#include "broker/admin/listing.h"
#include "broker/admin/policy_json.h"
#include "broker/admin/queue_json.h"
#include "broker/admin/queue_requests.h"
#include "broker/message/address.h"
#include "broker/queues/queues.h"

namespace baton::admin {
namespace {

using queues::QueueFigures;
using queues::Queues;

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

struct ListedQueue {
  QueueFigures figures;
  QueueHistory::Rates rates;
};

template <std::uint64_t QueueFigures::* kField>
double figure_of(const ListedQueue& queue) {
  return static_cast<double>(queue.figures.*kField);
}

std::vector<SortKey<ListedQueue>> queue_sort_keys() {
  return {{.name = "name", .text = [](const ListedQueue& queue) { return queue.figures.name; }},
          {"depth", figure_of<&QueueFigures::depth>},
          {"growth", [](const ListedQueue& queue) { return queue.rates.growth(); }},
          {"in_flight", figure_of<&QueueFigures::in_flight>},
          {"scheduled", figure_of<&QueueFigures::scheduled>},
          {"bytes", figure_of<&QueueFigures::bytes>},
          {"consumers", figure_of<&QueueFigures::consumers>},
          {"oldest_age", [](const ListedQueue& queue) { return in_seconds(queue.figures.oldest_age); }},
          {"in_rate", [](const ListedQueue& queue) { return queue.rates.in; }},
          {"out_rate", [](const ListedQueue& queue) { return queue.rates.out; }}};
}

void list_queues(const QueueWatch& watch, const Request& request, const Reply& reply) {
  Listing listing(request);
  const auto kind = request.text("kind");
  if (kind && kind != "queue" && kind != "topic" && kind != "subscription")
    throw UsageError("kind is queue, topic or subscription, not \"{:.100}\"", *kind);
  const Instant now = watch.loop().now();
  std::vector<ListedQueue> all;
  const auto add = [&](const QueueFigures& queue) {
    // Whoever knows the name of a temporary address may send to it.
    const bool hidden = queue.address.starts_with(kTemporaryPrefix) &&
                        !request.allows(config::Right::kAdminister, queue.address);
    if (!hidden && (!kind || kind == name_of(queue.kind)) &&
        (listing.passes(queue.name) || listing.passes(queue.address)))
      all.push_back({queue, watch.history().rates(queue.id, {queue.depth, queue.counters.added}, now)});
    return true;
  };
  const queues::Administration& administration = watch.queues().administration();
  administration.visit_queues("", add);
  const auto queue_count = std::ssize(all);
  administration.visit_topics(add);
  std::ranges::inplace_merge(all, all.begin() + queue_count, {},
                             [](const ListedQueue& queue) { return queue.figures.name; });

  std::vector<std::pair<queues::QueueStatus, QueueHistory::Rates>> shown;
  for (const ListedQueue* queue : listing.choose(all, queue_sort_keys()))
    shown.emplace_back(administration.status_of(queue->figures), queue->rates);
  const std::size_t size = shown.size();
  listing.answer(reply, size, [listed = std::move(shown)](std::size_t index) {
    return queue_json(listed[index].first, listed[index].second);
  });
}

void answer_history(const QueueWatch& watch, const std::vector<QueueHistory::Point>& points,
                    const Reply& reply) {
  reply.ok(
      {{"since", format_time(watch.since())}, {"samples", history_json(points, watch.loop().wall_time())}});
}

void show_history(const QueueWatch& watch, const Request& request, const Reply& reply) {
  const auto queue = named_queue(watch.queues(), request);
  if (queue.kind == queues::QueueKind::kTopic) return answer_history(watch, {}, reply);
  answer_history(watch,
                 watch.history().points(queue.id, {queue.depth, queue.counters.added}, watch.loop().now()),
                 reply);
}

void show_history_of_all(const QueueWatch& watch, const Request& /*request*/, const Reply& reply) {
  answer_history(watch, watch.history().points_of_all(watch.loop().now()), reply);
}

void show_queue(const QueueWatch& watch, const Request& request, const Reply& reply) {
  Queues& queues = watch.queues();
  const auto queue = named_queue(queues, request);
  Json json = queue_json(
      queue, watch.history().rates(queue.id, {queue.depth, queue.counters.added}, watch.loop().now()));
  json["policy"] =
      queue.kind == queues::QueueKind::kTopic ? Json() : policy_json(config::as_change(queue.policy), false);
  json["policy_sources"] = Json::object();
  for (const auto& [field, source] : queues.administration().policy_sources(queue.name))
    if (!config::find_policy_field(field)->is_for_addresses()) json["policy_sources"][field] = source;
  for (const auto& [name, right] : {std::pair{"browse", config::Right::kBrowse},
                                    {"send", config::Right::kSend},
                                    {"delete", config::Right::kDelete},
                                    {"administer", config::Right::kAdminister}})
    json["may"][name] = has_right(request, right, queue.address);
  Json& clients = json["clients"] = Json::array();
  for (const auto& consumer : queues.administration().consumers(queue.name))
    clients.push_back(consumer_json(consumer));
  reply.ok(json);
}

void update_queue(const QueueWatch& watch, const Request& request, const Reply& reply) {
  Queues& queues = watch.queues();
  const std::string name = permitted_queue(queues, request);
  const queues::PolicyChange policy = permitted_policy(queues, request);
  const auto unset = unset_in(request);
  const auto answer = [reply, name] { reply.ok({{"name", name}, {"created", false}}); };
  // Nothing to change. This also lets a PUT be repeated on a topic, which has no policy.
  if (policy == queues::PolicyChange{} && unset.empty()) return queues.when_committed(answer);
  queues.administration().change_policy(name, policy, answer, unset);
}

void create_queue(const QueueWatch& watch, const Request& request, const Reply& reply) {
  Queues& queues = watch.queues();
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
    return update_queue(watch, request, reply);
  }
  require_right(request, config::Right::kCreate, split_name(name).address);
  const auto kind = queue ? AddressKind::kQueue : AddressKind::kAny;
  queues.administration().create(
      name, topic ? AddressKind::kTopic : kind,
      {permitted_policy(queues, request), selector, request.text("no_local").value_or(""),
       request.boolean("shared").value_or(true)},
      [reply, name] { reply.ok({{"name", name}, {"created", true}}); });
}

void delete_queue(const QueueWatch& watch, const Request& request, const Reply& reply) {
  Queues& queues = watch.queues();
  const std::string name = permitted_queue(queues, request, config::Right::kDelete);
  queues.administration().remove(name, answer_count(reply, name, "deleted"));
}

template <bool kPaused>
void set_queue_paused(const QueueWatch& watch, const Request& request, const Reply& reply) {
  Queues& queues = watch.queues();
  const std::string name = permitted_queue(queues, request);
  queues.administration().set_paused(name, kPaused,
                                     [reply, name] { reply.ok({{"name", name}, {"paused", kPaused}}); });
}

}  // namespace

void add_queue_routes(RouteTable& routes, const std::function<const QueueWatch&()>& live_watch) {
  const auto add = [&](const char* method, const std::string& path, std::vector<std::string> fields,
                       void (*handle)(const QueueWatch&, const Request&, const Reply&)) {
    routes.add_refusing({method, "/api" + path, Scope::kGroup, Need::kLogin, std::move(fields),
                         [live_watch, handle](const Request& request, const Reply& reply) {
                           handle(live_watch(), request, reply);
                         }});
  };
  std::vector<std::string> policy = policy_field_names(false);
  add("GET", "/history", {}, show_history_of_all);
  add("GET", "/queues", Listing::fields_with({"kind"}), list_queues);
  add("GET", "/queues/{name}", {}, show_queue);
  add("GET", "/queues/{name}/history", {}, show_history);
  add("PATCH", "/queues/{name}", policy, update_queue);
  policy.insert(policy.end(), {"topic", "queue", "selector", "no_local", "shared"});
  add("PUT", "/queues/{name}", policy, create_queue);
  add("DELETE", "/queues/{name}", {}, delete_queue);
  add("POST", "/queues/{name}/pause", {}, set_queue_paused<true>);
  add("POST", "/queues/{name}/resume", {}, set_queue_paused<false>);
}

}  // namespace baton::admin
