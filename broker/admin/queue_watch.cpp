#include "broker/admin/queue_watch.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "broker/message/address.h"
#include "broker/queues/queues.h"

namespace baton::admin {
namespace {

Problem full_queue_problem(const queues::QueueFigures& queue) {
  const std::string name(queue.name);
  const char* effect = queue.when_full == "hold"     ? "Producers are held back"
                       : queue.when_full == "refuse" ? "Sends are refused"
                                                     : "New messages are dropped";
  return {"queue-full", queue.when_full == "drop" ? Severity::kWarning : Severity::kCritical, name,
          fmt::format("{}: {} is full at a depth of {} ({}), and has {}.", effect, name, queue.depth,
                      format_bytes(queue.bytes),
                      queue.consumers == 0 ? "no consumer" : "consumers that do not keep up"),
          fmt::format("Start more consumers, or raise its limit with `baton queue update {}` and "
                      "--max-messages or --max-bytes.",
                      shell_word(name))};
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
  dead_letters_ = std::move(pass.dead_letters);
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
  if (queue.longest_stuck >= kStuck)
    add({"consumer-stuck", Severity::kWarning, std::string(queue.name),
         fmt::format("A consumer of {} has not settled its oldest message for {}.", queue.name,
                     format_duration(queue.longest_stuck)),
         fmt::format("Find it with `baton connection list --queue {}`. `baton connection close ID` gives its "
                     "messages to the others, and the policy max_hold_time does that by itself.",
                     shell_word(queue.name))});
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
  if (queue.counters.dead_letters_taken > 0) look_for_dead_letters(queue);
}

void QueueWatch::look_for_dead_letters(const queues::QueueFigures& queue) {
  DeadLetters& seen = pass_.dead_letters[queue.id] = dead_letters_[queue.id];
  if (seen.taken != queue.counters.dead_letters_taken)
    seen = {queue.counters.dead_letters_taken, loop_.now()};
  if (elapsed(seen.last_at, loop_.now()) >= kDeadLettersRemembered) return;
  add({"dead-letters", Severity::kWarning, std::string(queue.name),
       fmt::format("{} is growing: it has taken dead letters in the last {}, and its depth is {}.",
                   queue.name, format_duration(kDeadLettersRemembered), queue.depth),
       fmt::format("`baton queue browse {0}` shows where each came from, and why. Mend the consumer, and run "
                   "`baton queue retry {0}`.",
                   shell_word(queue.name))});
}

}  // namespace baton::admin
