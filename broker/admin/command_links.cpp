#include "broker/admin/command_links.h"

#include <algorithm>
#include <utility>

namespace baton::admin {
namespace {

std::pair<MemberId, Address> destination_of(const Registration& member) {
  return {member.member_id, member.endpoints.member.value_or(Address{})};
}

bool lists(const std::vector<Registration>& registry, const Registration& member) {
  return std::ranges::find(registry, destination_of(member), destination_of) != registry.end();
}

}  // namespace

CommandLinks::CommandLinks(Scheduler& loop, net::Dialer& dialer, const GroupView& group_view,
                           std::string group, Duration timeout)
    : loop_(loop), dialer_(dialer), group_view_(group_view), group_(std::move(group)), timeout_(timeout) {
  tick();
}

void CommandLinks::send(const Registration& to, Call call, std::function<void(CallOutcome)> done) {
  auto connection = std::ranges::find_if(connections_, [&](const Connection& open) {
    return !open.retired && destination_of(open.peer) == destination_of(to);
  });
  if (connection == connections_.end()) {
    const auto backoff = backoffs_.find(destination_of(to));
    if (backoff != backoffs_.end() && loop_.now() < backoff->second.until)
      return finish(std::move(done), NotSent{backoff->second.cause});
    connection = dial(to);
  }
  if (connection->calls.size() >= kMaxCallsPerLink)
    return finish(std::move(done), NotSent{"too many commands are waiting for it"});

  if (connection->calls.empty()) connection->busy_since = loop_.now();
  if (connection->link) connection->link->send(encode(CallFrame{last_id_ + 1, call}));
  connection->calls.emplace(++last_id_, Pending{std::move(call), std::move(done)});
}

CommandLinks::Slot CommandLinks::dial(const Registration& to) {
  const auto connection = connections_.insert(connections_.end(), Connection{to});
  connection->dial =
      dialer_.dial(*to.endpoints.member, net::Purpose::kCommand, {group_, to.member_id}, timeout_,
                   [this, connection](net::DialResult result) { on_dialled(connection, std::move(result)); });
  return connection;
}

void CommandLinks::on_dialled(Slot connection, net::DialResult result) {
  if (!result.link) {
    Backoff& backoff = backoffs_[destination_of(connection->peer)];
    backoff.length = std::clamp(2 * backoff.length, kFirstBackoff, kMaxBackoff);
    backoff.until = loop_.now() + backoff.length;
    backoff.cause = result.cause;
    return close(connection, result.cause);
  }
  backoffs_.erase(destination_of(connection->peer));
  connection->link = std::move(result.link);
  connection->busy_since = loop_.now();
  connection->link->receive({[this, connection](std::string_view bytes) { on_frame(connection, bytes); },
                             [this, connection](const std::string& cause) { close(connection, cause); }});
  for (const auto& [id, pending] : connection->calls)
    connection->link->send(encode(CallFrame{id, pending.call}));
}

void CommandLinks::on_frame(Slot connection, std::string_view bytes) {
  auto response = decode_response(bytes);
  if (response && std::holds_alternative<StillWorking>(response->result)) return;
  if (!response || !connection->calls.contains(response->id))
    return close(connection, "it sent a malformed answer");

  auto done = std::move(connection->calls.extract(response->id).mapped().done);
  if (auto* answer = std::get_if<Answer>(&response->result)) {
    finish(std::move(done), std::move(*answer));
  } else {
    finish(std::move(done), std::get<NotLive>(response->result));
  }
  if (connection->retired && connection->calls.empty()) connections_.erase(connection);
}

void CommandLinks::close(Slot connection, const std::string& cause) {
  const CallOutcome outcome = connection->link ? CallOutcome{Unanswered{cause}} : CallOutcome{NotSent{cause}};
  for (auto& [id, pending] : connection->calls) finish(std::move(pending.done), outcome);
  connections_.erase(connection);
}

void CommandLinks::finish(std::function<void(CallOutcome)> done, CallOutcome outcome) {
  loop_.post(lifetime_.guard([tell = std::move(done), result = std::move(outcome)] { tell(result); }));
}

void CommandLinks::tick() {
  timer_ = loop_.after(kTick, [this] { tick(); });
  follow_registry();
  for (auto next = connections_.begin(); next != connections_.end();) {
    const auto connection = next++;
    if (!connection->link) continue;
    const Duration silence =
        elapsed(std::max(connection->busy_since, connection->link->last_heard()), loop_.now());
    // Idle links are closed, because a command sent over a link that has died unnoticed would have an unknown
    // outcome.
    const bool unused = connection->calls.empty() && (connection->retired || silence >= kMaxIdle);
    if (unused || (!connection->calls.empty() && silence >= timeout_))
      close(connection, "it was silent for " + format_duration(silence));
  }
  std::erase_if(backoffs_, [this](const auto& entry) { return loop_.now() > entry.second.until + kMaxIdle; });
}

void CommandLinks::follow_registry() {
  auto registry = group_view_.registry();
  if (!registry) return;
  // The link to a member that has left, moved or restarted is retired, so that the next call dials it again.
  for (Connection& connection : connections_)
    if (!lists(*registry, connection.peer) || !lists(registry_, connection.peer)) connection.retired = true;
  for (const Registration& member : *registry)
    if (!lists(registry_, member)) backoffs_.erase(destination_of(member));
  registry_ = std::move(*registry);
}

}  // namespace baton::admin
