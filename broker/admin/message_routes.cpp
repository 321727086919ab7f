#include "broker/admin/message_routes.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "base/ids.h"
#include "broker/admin/message_json.h"
#include "broker/admin/queue_requests.h"
#include "broker/message/codec.h"

namespace baton::admin {
namespace {

using queues::Browsed;
using queues::MessageState;
using queues::Queues;

constexpr std::uint64_t kDefaultBrowseLimit = 20;
constexpr std::uint64_t kMaxBrowseLimit = 10'000;
constexpr std::uint64_t kDefaultBrowseBodyBytes = 4 * kKiB;

queues::BrowseOptions browse_options_in(const Request& request) {
  queues::BrowseOptions options{
      .offset = request.number("offset").value_or(0),
      .holder = request.filled_text("consumer").value_or(request.filled_text("connection").value_or(""))};
  if (options.offset > kMaxBrowseLimit)
    throw UsageError("offset must be at most {}; use a selector to go further", kMaxBrowseLimit);
  const std::string state = request.text("state").value_or(options.holder.empty() ? "waiting" : "in-flight");
  const auto known = {MessageState::kWaiting, MessageState::kScheduled, MessageState::kInFlight};
  const auto* found = std::ranges::find(known, state, state_name);
  if (found == known.end())
    throw UsageError("state is waiting, scheduled or in-flight, not \"{:.100}\"", state);
  options.state = *found;
  if (!options.holder.empty() && options.state != MessageState::kInFlight)
    throw UsageError("only messages that are in-flight have a consumer and a connection");
  return options;
}

void browse_queue(Queues& queues, const Request& request, const Reply& reply) {
  const std::string name = permitted_queue(queues, request, config::Right::kBrowse);
  queues::Selection selection = selection_in(request);
  if (!request.has("limit")) selection.limit = kDefaultBrowseLimit;
  if (selection.limit > kMaxBrowseLimit) throw UsageError("limit must be at most {}", kMaxBrowseLimit);
  const std::uint64_t body_bytes = request.bytes("max_body_bytes").value_or(kDefaultBrowseBodyBytes);
  if (body_bytes > kMiB) throw UsageError("max_body_bytes must be at most 1MiB");
  const auto answer = [reply, body_bytes](const std::vector<Browsed>& found) {
    reply.ok_list(found.size(),
                  [found, body_bytes](std::size_t index) { return message_json(found[index], body_bytes); });
  };
  queues.administration().browse(name, selection, answer, browse_options_in(request));
}

// One of the three ways to take messages out of a queue.
struct Removal {
  const char* field;         // Of the count in the answer.
  const char* why_it_stays;  // For a single message that is there, and was not taken.
  std::function<void(const queues::Selection&, queues::Administration::Count)> run;
};

// Finds out afterwards why nothing was removed, so that looking and removing need not be one step.
void explain_miss(Queues& queues, const std::string& name, const queues::Selection& selection,
                  const Reply& reply, const char* why_it_stays) {
  const auto explain = [reply, name, why_it_stays](const std::vector<Browsed>& found) {
    if (found.empty())
      return reply.fail(Failure::kNotFound, fmt::format("that message is not in \"{}\" under that ID: it has "
                                                        "been consumed, moved or deleted, or has become due",
                                                        name));
    if (found.front().state != MessageState::kInFlight) return reply.fail(Failure::kConflict, why_it_stays);
    const auto& holder = found.front().holder;
    reply.fail(Failure::kConflict,
               holder
                   ? fmt::format("a consumer holds that message; `baton connection close {}` gives it back",
                                 connection_of(holder->consumer))
                   : "a transaction holds that message; see `baton transaction list`");
  };
  const auto queue = queues.find(name);
  if (!queue || queue->kind == queues::QueueKind::kTopic) return explain({});
  queues.administration().browse(name, selection, explain);
}

void remove_messages(Queues& queues, const std::string& name, const Request& request, const Reply& reply,
                     const Removal& removal) {
  const auto id = request.text("id");
  if (!id) return removal.run(selection_in(request), answer_count(reply, name, removal.field));
  const queues::Selection selection{.limit = 1, .only = queues::MessagePlace::parse(*id)};
  if (!selection.only)
    throw UsageError(
        "\"{:.100}\" is not a message's place in its queue, such as 12-8-345. A browse shows that as its ID, "
        "beside the sender's message ID",
        *id);
  removal.run(selection, [&queues, name, selection, reply, removal](std::uint64_t count) {
    count > 0 ? answer_count(reply, name, removal.field)(count)
              : explain_miss(queues, name, selection, reply, removal.why_it_stays);
  });
}

void purge_messages(Queues& queues, const Request& request, const Reply& reply) {
  const std::string name = permitted_queue(queues, request);
  remove_messages(
      queues, name, request, reply,
      {request.has("id") ? "deleted" : "purged", "a consumer held that message just then; try again",
       std::bind_front(&queues::Administration::purge, &queues.administration(), name)});
}

void move_messages(Queues& queues, const Request& request, const Reply& reply) {
  const std::string name = permitted_queue(queues, request);
  const std::string to = request.required("to");
  require_right_to_fill(queues, request, to);
  remove_messages(
      queues, name, request, reply,
      {"moved", "the message stays: the target's selector does not take it, or the disk has no room for it",
       std::bind_front(&queues::Administration::move, &queues.administration(), name, to)});
}

void retry_messages(Queues& queues, const Request& request, const Reply& reply) {
  const std::string name = permitted_queue(queues, request);
  remove_messages(
      queues, name, request, reply,
      {"retried", "the message stays: it is no dead letter, or no queue that it came from takes it now",
       std::bind_front(&queues::Administration::retry, &queues.administration(), name)});
}

Buffer text_payload(const std::string& id, const Request& request) {
  namespace encode = amqp::encode;
  using amqp::Descriptor;
  std::string properties;
  std::set<std::string> names;
  for (const std::string& property : request.texts("properties")) {
    const std::size_t equals = property.find('=');
    if (equals == 0 || equals == std::string::npos)
      throw UsageError("a property is NAME=VALUE, not \"{:.100}\"", property);
    if (!names.insert(property.substr(0, equals)).second)
      throw UsageError("the property {:.100} is given twice", property.substr(0, equals));
    properties += encode::string(property.substr(0, equals)) + encode::string(property.substr(equals + 1));
  }
  return Buffer(encode::described(Descriptor::kHeader, encode::list({encode::kTrue})) +
                encode::described(Descriptor::kProperties, encode::list({encode::string(id)})) +
                encode::described(Descriptor::kApplicationProperties,
                                  encode::map(properties, static_cast<std::uint32_t>(2 * names.size()))) +
                encode::described(Descriptor::kValue, encode::string(request.required("body"))));
}

void send_message(Queues& queues, WallTime now, const Request& request, const Reply& reply) {
  const queues::QueueStatus queue = named_queue(queues, request);
  require_right(request, config::Right::kSend, queue.address);
  const std::string id = "ID:" + Uuid::random().text();
  Message message = parse_message(text_payload(id, request), now);
  if (!message.duplicate_id.empty()) throw UsageError("a test message takes no duplicate ID");
  message.address = queue.name == queue.address ? queue.name : queue.address + "::" + queue.name;
  message.kind = queue.kind == queues::QueueKind::kQueue ? AddressKind::kQueue : AddressKind::kTopic;
  queues::Publishing& publishing = queues.publishing();
  if (publishing.holds_back(message.address, message.kind))
    throw Refused(Refused::Why::kLimit, "'{}' is full, and holds its producers back", queue.name);
  // The send itself would still fit, and make it look as if producers could send.
  if (queues.administration().statistics().disk_full)
    throw Refused(Refused::Why::kLimit, "a full disk holds producers back; `baton status` says what to do");
  publishing.publish(std::move(message), "",
                     [reply, name = queue.name, id] { reply.ok({{"name", name}, {"message_id", id}}); });
}

}  // namespace

void add_message_routes(RouteTable& routes, Scheduler& loop,
                        const std::function<queues::Queues&()>& live_queues) {
  using Handler = std::function<void(Queues&, const Request&, const Reply&)>;
  const auto add = [&](const char* method, const std::string& path, std::vector<std::string> fields,
                       const Handler& handle) {
    routes.add_refusing({method, "/api/queues/{name}" + path, Scope::kGroup, Need::kLogin, std::move(fields),
                         [live_queues, handle](const Request& request, const Reply& reply) {
                           handle(live_queues(), request, reply);
                         }});
  };
  add("GET", "/messages",
      {"selector", "limit", "max_body_bytes", "state", "offset", "consumer", "connection"}, browse_queue);
  add("POST", "/messages", {"body", "properties"},
      [&loop](Queues& queues, const Request& request, const Reply& reply) {
        send_message(queues, loop.wall_time(), request, reply);
      });
  add("POST", "/purge", {"selector", "limit"}, purge_messages);
  add("POST", "/move", {"to", "selector", "limit"}, move_messages);
  add("POST", "/retry", {"selector", "limit"}, retry_messages);
  add("DELETE", "/messages/{id}", {}, purge_messages);
  add("POST", "/messages/{id}/move", {"to"}, move_messages);
  add("POST", "/messages/{id}/retry", {}, retry_messages);
}

}  // namespace baton::admin
