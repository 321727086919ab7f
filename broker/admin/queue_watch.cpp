#include "broker/admin/queue_watch.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "broker/admin/message_json.h"
#include "broker/message/address.h"
#include "broker/queues/queues.h"

namespace baton::admin {
namespace {

// Why the queue does not drain, and what would make it.
std::pair<std::string, std::string> hindrance_of(const queues::QueueFigures& queue) {
  const std::string word = shell_word(queue.name);
  if (queue.paused) return {"it is paused", fmt::format("Run `baton queue resume {}`", word)};
  if (queue.scheduled == queue.depth) return {"none of its messages is due yet", "Wait for them"};
  if (queue.consumers == 0) return {"it has no consumer", "Start a consumer"};
  if (queue.in_flight + queue.scheduled < queue.depth)
    return {"its consumers do not keep up", "Start more consumers"};
  return {"its consumers hold every message that is due",
          fmt::format("Look for a stuck one with `baton connection list --queue {}`", word)};
}

Problem full_queue_problem(const queues::QueueFigures& queue) {
  const std::string name(queue.name);
  const char* effect = queue.when_full == "hold"     ? "Producers are held back"
                       : queue.when_full == "refuse" ? "Sends are refused"
                                                     : "New messages are dropped";
  const auto [hindrance, remedy] = hindrance_of(queue);
  return {
      "queue-full", queue.when_full == "drop" ? Severity::kWarning : Severity::kCritical, name,
      fmt::format("{}: {} is full at a depth of {} ({}), and {}.", effect, name, queue.depth,
                  format_bytes(queue.bytes), hindrance),
      fmt::format("{}, or raise its limit with `baton queue update {}` and --max-messages or --max-bytes.",
                  remedy, shell_word(name))};
}

}  // namespace

QueueWatch::QueueWatch(Scheduler& loop, queues::Queues& queues)
    : loop_(loop), queues_(queues), since_(loop.wall_time()), history_(loop.now()) {
  begin_pass();
}

void QueueWatch::begin_pass() {
  history_.begin_pass(loop_.now());
  go_on();
}

void QueueWatch::go_on() {
  constexpr int kQueuesPerTurn = 500;
  // The pause between turns keeps this to a small share of a core, however many queues there are.
  constexpr Duration kBetweenTurns = 25ms;
  int left = kQueuesPerTurn;
  queues_.administration().visit_queues(std::string(pass_.last_name), [&](const queues::QueueFigures& queue) {
    look_at(queue);
    if (--left == 0) pass_.last_name = queue.name;
    return left > 0;
  });
  if (left > 0) return end_pass();
  timer_ = loop_.after(kBetweenTurns, [this] { go_on(); });
}

void QueueWatch::end_pass() {
  history_.end_pass();
  Pass pass = std::exchange(pass_, {});
  for (const auto& [kind, count] : pass.counts) {
    if (count <= kMaxProblemsOfAKind) continue;
    pass.problems.push_back(
        {kind, Severity::kWarning, "",
         fmt::format("Further queues with the same problem: {}.", count - kMaxProblemsOfAKind),
         "`baton queue list` shows all queues."});
  }
  problems_ = std::move(pass.problems);
  rises_ = std::move(pass.rises);
  timer_ = loop_.after(kPause, [this] { begin_pass(); });
}

// Beyond the limit, a critical problem takes the place of a lesser one.
void QueueWatch::add(Problem problem) {
  if (++pass_.counts[problem.kind] <= kMaxProblemsOfAKind)
    return pass_.problems.push_back(std::move(problem));
  const auto lesser = std::ranges::find_if(pass_.problems, [&](const Problem& other) {
    return other.kind == problem.kind && other.severity > problem.severity;
  });
  if (lesser != pass_.problems.end()) *lesser = std::move(problem);
}

void QueueWatch::look_at(const queues::QueueFigures& queue) {
  history_.record(queue.id, {queue.depth, queue.counters.added});
  // Every user sees the problems, and whoever knows the name of a temporary address may send to it.
  if (queue.depth == 0 || is_temporary(queue.address)) return;
  if (queue.full) add(full_queue_problem(queue));
  look_for_stuck_consumers(queue);
  if (queue.name == kParkingQueue)
    add({"gateway-parking", Severity::kWarning, "",
         fmt::format("Messages from other sites wait in {}, since they could not be delivered: {}.",
                     queue.name, queue.depth),
         fmt::format(
             "`baton queue browse {0}` shows their addresses. Create those, and run `baton queue retry {0}`.",
             queue.name)});
  if (queue.name == kUnreadableQueue)
    add({"unreadable", Severity::kWarning, std::string(queue.name),
         fmt::format("Stored messages that could not be decoded, and were set aside: {}.", queue.depth),
         fmt::format("Run `baton journal verify` on each member. Save their bytes with `baton receive {}`.",
                     queue.name)});
  look_for_dead_letters(queue);
}

bool QueueWatch::has_risen_lately(Counter counter, std::uint64_t count) {
  if (count == 0) return false;
  Rise& rise = pass_.rises[counter] = rises_[counter];
  if (rise.count != count) rise = {count, loop_.now()};
  return elapsed(rise.at, loop_.now()) < kRemembered;
}

void QueueWatch::look_for_stuck_consumers(const queues::QueueFigures& queue) {
  const std::string name(queue.name);
  const bool closed_some = has_risen_lately({queue.id, "held-too-long"}, queue.counters.held_too_long);
  if (queue.longest_stuck >= kStuck) {
    add({"consumer-stuck", Severity::kWarning, name,
         fmt::format("A consumer of {} has not settled its oldest message for {}.", name,
                     format_duration(queue.longest_stuck)),
         fmt::format("`baton connection show {0}` says who it is, and `baton connection close {0}` gives its "
                     "messages to the others. Then restart that application.",
                     connection_of(queue.stuck_consumer))});
  } else if (closed_some) {
    add({"consumer-stuck", Severity::kWarning, name,
         fmt::format("max_hold_time has closed the connection of a stuck consumer of {} in the last {}. "
                     "Times so far: {}.",
                     name, format_duration(kRemembered), queue.counters.held_too_long),
         "The live member's log names the client. Restart that application, since it takes messages again "
         "when it reconnects."});
  }
}

void QueueWatch::look_for_dead_letters(const queues::QueueFigures& queue) {
  if (!has_risen_lately({queue.id, "dead-letters"}, queue.counters.dead_letters_taken)) return;
  add({"dead-letters", Severity::kWarning, std::string(queue.name),
       fmt::format("{} is growing: it has taken dead letters in the last {}, and its depth is {}.",
                   queue.name, format_duration(kRemembered), queue.depth),
       fmt::format("`baton queue browse {0}` shows where each came from, and why. Mend the consumer, and run "
                   "`baton queue retry {0}`.",
                   shell_word(queue.name))});
}

}  // namespace baton::admin
