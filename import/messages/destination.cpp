#include "import/messages/destination.h"

#include <algorithm>
#include <utility>

#include "base/parse.h"
#include "broker/message/payload.h"
#include "import/messages/payloads.h"

namespace baton::message_import {
namespace {

constexpr std::string_view kAsidePrefix = "baton.unmatched.";

bool is_own(const SourceQueue& source) { return source.name.starts_with(kOwnPrefix); }

// What a queue has gained. The count of departed messages begins again when a member goes live.
std::uint64_t gain(Tally before, Tally now) {
  const std::uint64_t departed = now.departed - (now.departed >= before.departed ? before.departed : 0);
  return now.depth + departed - std::min(before.depth, now.depth + departed);
}

}  // namespace

Destination::Destination(net::EventLoop& loop, const Options& options, std::uint64_t identity,
                         const SourceQueues& sources, bool source_shrinks)
    : options_(options),
      progress_queue_(fmt::format("{}{:016x}", kOwnPrefix, identity)),
      queues_(options),
      writer_(loop, options, queues_, progress_queue_) {
  check_choice(sources);
  // Queues come first: on an address that has only a topic, Baton takes a new queue for a subscription.
  for (const bool multicast : {false, true})
    for (const auto& [name, source] : sources)
      if (source.multicast == multicast && options.wants(name) && !source.internal() && !source.transient &&
          !is_own(source))
        add_route(source);
  if (!options.append) check_no_other_import(sources);
  progress_ = writer_.open();
  for (const auto& [name, route] : routes_) {
    // An export still has the messages that an earlier run has imported.
    const std::uint64_t listed = sources.at(name).messages;
    const std::uint64_t coming = listed - (source_shrinks ? 0 : std::min(listed, imported(name)));
    try {
      if (coming > 0) queues_.check_keeps(route.queue, coming);
    } catch (const Error& error) {
      writer_.close();
      throw Error("cannot import the queue \"{}\": {}", name, error.what());
    }
  }
}

void Destination::check_choice(const SourceQueues& sources) const {
  for (const std::string& chosen : options_.queues) {
    if (sources.contains(chosen)) continue;
    std::vector<std::string> names;
    for (const auto& [name, source] : sources) names.push_back(name);
    throw UsageError("the source has no queue \"{}\"{}", chosen, did_you_mean(chosen, names));
  }
}

// An export and its broker hold the same messages, as do two exports, but each has a progress of its own.
void Destination::check_no_other_import(const SourceQueues& sources) const {
  const auto& all = queues_.all();
  const auto other = all.lower_bound(std::string(kOwnPrefix));
  if (all.contains(progress_queue_) || other == all.end() || !other->first.starts_with(kOwnPrefix)) return;
  for (const auto& [name, route] : routes_)
    if (route.queue.tally.depth > 0 && sources.at(name).messages > 0)
      throw Error(
          "\"{}\" already holds messages, and {} shows an import from another source or another "
          "export. If these are other messages, pass --append",
          route.queue.name, other->first);
}

void Destination::add_route(const SourceQueue& source) {
  try {
    const TargetQueue queue = queues_.counterpart_of(source);
    routes_[source.name] = {queue, queue.selector.empty() ? Filter() : compile_selector(queue.selector)};
  } catch (const Error& error) {
    if (source.messages > 0) throw Error("cannot import the queue \"{}\": {}", source.name, error.what());
    options_.on_note(fmt::format("Skipped the empty queue \"{}\": {}", source.name, error.what()));
  }
}

std::uint64_t Destination::imported(const std::string& queue) const {
  const auto found = progress_.queues.find(queue);
  return found == progress_.queues.end() ? 0 : found->second.imported;
}

std::uint64_t Destination::imported() const {
  std::uint64_t sum = 0;
  for (const auto& [name, queue] : progress_.queues) sum += takes(name) ? queue.imported : 0;
  return sum;
}

void Destination::add(std::string payload, const std::vector<std::string>& queues) {
  Copies& copies = batch_.emplace_back(Copies{std::move(payload)});
  std::optional<Message> parsed;
  for (const std::string& name : queues) {
    Route& route = routes_.at(name);
    QueueProgress& counts = progress_.queues[name];
    if (counts.imported++ == 0) counts.before = route.queue.tally;
    if (route.filter && !parsed) parsed = parse_message(Buffer(std::string(copies.payload)), wall_now());
    if (route.filter) parsed->address = route.queue.qualified();
    // Baton would accept and drop a message that the queue's selector does not pick.
    const bool picked = !route.filter || route.filter(*parsed, 0);
    if (!picked && route.aside.empty())
      route.aside = queues_.own_queue(std::string(kAsidePrefix) + route.queue.name).qualified();
    counts.set_aside += picked ? 0 : 1;
    copies.addresses.push_back(picked ? route.queue.qualified() : route.aside);
  }
  batch_messages_ += queues.size();
  batch_bytes_ += queues.size() * copies.payload.size();
}

void Destination::commit() {
  writer_.commit(std::exchange(batch_, {}), progress_);
  imported_now_ += std::exchange(batch_messages_, 0);
  batch_bytes_ = 0;
}

QueueCounts Destination::compare(const SourceQueue& source) const {
  QueueCounts counts{.source_name = source.name, .at_source = source.messages};
  if (!takes(source.name)) {
    counts.problem = source.internal()  ? "not imported: it is one of Artemis's own queues"
                     : source.transient ? "not imported: it ends with its consumer"
                                        : "not imported: it was empty or missing when this run began";
    return counts;
  }
  counts.name = routes_.at(source.name).queue.name;
  if (const auto found = progress_.queues.find(source.name);
      found != progress_.queues.end() && found->second.imported > 0) {
    counts.imported = found->second.imported;
    counts.set_aside = found->second.set_aside;
    counts.arrived = gain(found->second.before, queues_.at(counts.name).tally);
  }
  if (counts.imported < counts.at_source) {
    counts.problem = fmt::format("{} left in Artemis{}", counts.at_source - counts.imported,
                                 source.paused           ? ", where the queue is paused"
                                 : source.delivering > 0 ? ", held by a consumer or a prepared XA transaction"
                                                         : "");
  } else if (counts.arrived + counts.set_aside < counts.imported) {
    counts.problem =
        fmt::format("{} missing in Baton, unless consumed before a restart or failover, or purged",
                    counts.imported - counts.set_aside - counts.arrived);
  } else if (counts.set_aside > 0) {
    counts.problem =
        fmt::format("{} fail its selector, and are in {}{}", counts.set_aside, kAsidePrefix, counts.name);
  }
  return counts;
}

Summary Destination::finish(const SourceQueues& sources) {
  writer_.close();
  if (writer_.renamed() > 0)
    options_.on_note(fmt::format(
        "Baton had seen some duplicate IDs before, so {} messages have theirs in the property {}.",
        writer_.renamed(), kRenamedDuplicateId));
  queues_.refresh();
  Summary summary{.imported_now = imported_now_, .progress_queue = progress_queue_};
  for (const auto& [name, source] : sources) {
    // Of Artemis's own queues, only those of a cluster hold applications' messages.
    const bool matters =
        !is_own(source) && (!source.internal() || name.starts_with("$.artemis.internal.sf."));
    if (options_.wants(name) && matters && source.messages > 0) summary.queues.push_back(compare(source));
  }
  return summary;
}

}  // namespace baton::message_import
