#include "broker/queues/browser.h"

#include <algorithm>
#include <utility>

#include "broker/queues/administration.h"

namespace baton::queues {
namespace {

// A browse goes on up to this size even while memory is short.
constexpr std::size_t kBrowseBytesWithoutMemory = 64 * kKiB;
constexpr std::size_t kBrowsedRowsPerRead = 128;
constexpr int kHeldLookedAtPerTurn = 4096;

// In the order of delivery: the highest subqueue first.
std::optional<Place> first_held_from(Queue& queue, Place from) {
  for (auto next = queue.subqueues().lower_bound(from.subqueue); next != queue.subqueues().end(); ++next) {
    const auto& [number, subqueue] = *next;
    if (const auto sequence = subqueue.held().first_from(number == from.subqueue ? from.sequence : 0))
      return Place{number, *sequence};
  }
  return std::nullopt;
}

}  // namespace

Browser::Browser(Components& components, const Queue& queue, const Selection& selection,
                 BrowseOptions options, Done done)
    : components_(components),
      queue_id_(queue.definition().id),
      selection_(selection),
      options_(std::move(options)),
      filter_(components.context.filter_for(selection.selector)),
      done_(std::move(done)) {}

void Browser::start(Task on_ended) {
  on_ended_ = std::move(on_ended);
  Queue& source = *queue();
  Place place{kSubqueues, 0};
  DuePlace due;
  if (const auto& only = selection_.only) {
    const bool scheduled = std::holds_alternative<DuePlace>(only->place);
    if (only->owner != (scheduled ? source.schedule().tally().id : queue_id_)) return finish();
    if (scheduled) {
      due = std::get<DuePlace>(only->place);
      options_.state = MessageState::kScheduled;
    } else {
      place = std::get<Place>(only->place);
      options_.state = source.find_held(place) != nullptr ? MessageState::kInFlight : MessageState::kWaiting;
    }
  }
  if (options_.state == MessageState::kWaiting) return sweep_waiting(source);
  if (options_.state == MessageState::kInFlight) return read_in_flight(place);
  // Until the commit, the disk lacks what has just been scheduled.
  components_.context.batcher.when_committed([this, due] { read_scheduled(due); });
}

void Browser::sweep_waiting(Queue& queue) {
  components_.sweeps.start(
      queue.distributor(),
      {.filter = filter_,
       .browse = true,
       .only = selection_.only ? std::optional(std::get<Place>(selection_.only->place)) : std::nullopt,
       .visit =
           [this](const Delivery& seen) {
             const Receipt& at = seen.receipt;
             return keep(
                 {seen.message, seen.failed_deliveries, {at.queue_id, Place{at.subqueue, at.sequence}}});
           },
       .done = [this](std::uint64_t /*visited*/) { answer(); }});
}

void Browser::read_scheduled(DuePlace from) {
  if (queue() == nullptr || queue()->schedule().tally().count == 0) return finish();
  const ScheduleTally& tally = queue()->schedule().tally();
  if (selection_.only && selection_.only->owner != tally.id) return finish();
  const std::string first = scheduled_key(tally.id, selection_.only ? from : std::max(from, tally.first));
  components_.context.disk_reader.scan_messages(
      {.from = first,
       .to = selection_.only ? first + '\0' : scheduled_key(tally.id + 1, {}),
       .max_rows = kBrowsedRowsPerRead},
      std::min(tally.bytes, components_.context.largest_row()),
      [this, id = tally.id](const LoadedRows& found) {
        std::vector<Browsed> known;
        known.reserve(found.rows.size());
        for (const LoadedRow& row : found.rows)
          known.push_back({.place = {id, due_place(row.key)}, .state = MessageState::kScheduled});
        show_rows(found.rows, std::move(known), [this] { finish(); });
      });
}

bool Browser::is_wanted(const ReaderOptions* holder) const {
  return options_.holder.empty() || (holder != nullptr && holder->goes_by(options_.holder));
}

void Browser::read_in_flight(Place from) {
  Queue* source = queue();
  if (source == nullptr) return finish();
  Context& context = components_.context;
  std::vector<std::string> keys;
  std::vector<Browsed> known;
  std::uint64_t bytes = 0;
  std::optional<Place> next = first_held_from(*source, from);
  for (int left = selection_.only ? 1 : kHeldLookedAtPerTurn;
       next && left > 0 && keys.size() < kBrowsedRowsPerRead && bytes < kMiB; --left) {
    const Held& held = *source->find_held(*next);
    if (const ReaderOptions* reader = source->distributor().find_reader(held.reader_id); is_wanted(reader)) {
      keys.push_back(message_key(queue_id_, *next));
      bytes += held.size;
      known.push_back({nullptr, held.failed_deliveries, {queue_id_, *next}, MessageState::kInFlight});
      if (reader != nullptr)
        known.back().holder = {reader->id, reader->client, elapsed(held.taken_at, context.loop.now())};
    }
    next = first_held_from(*source, {next->subqueue, next->sequence + 1});
  }
  const Task go_on = [this, next] { next && !selection_.only ? read_in_flight(*next) : finish(); };
  if (keys.empty()) return context.slicer.post(go_on);
  context.disk_reader.get_messages(std::move(keys), bytes, [this, known, go_on](const LoadedRows& found) {
    show_rows(found.rows, known, go_on);
  });
}

// `known` has what is known of each row besides its message. `without_rows` comes if none of them exists.
void Browser::show_rows(const std::vector<LoadedRow>& rows, std::vector<Browsed> known,
                        const Task& without_rows) {
  std::vector<LoadedRow> present;
  std::vector<Browsed> browsed;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].value.empty()) continue;  // It has been acknowledged meanwhile.
    present.push_back(rows[i]);
    browsed.push_back(std::move(known[i]));
  }
  if (present.empty()) return without_rows();
  // The page may end before the rows do. The others are then read again, so that they hold no memory
  // meanwhile.
  components_.context.decoder.decode("", std::move(present), Need::kPayloads, kMiB,
                                     [this, browsed = std::move(browsed)](const Page& page) {
                                       for (std::size_t i = 0; i < page.size(); ++i) {
                                         const StoredMessage& stored = page[i].second;
                                         Browsed each = browsed[i];
                                         each.message = stored.message;
                                         if (each.state == MessageState::kScheduled)
                                           each.failed_deliveries = stored.message->failed_deliveries;
                                         // A shared body may go between the two reads, when its last message
                                         // is acknowledged.
                                         if (stored.shared() && stored.message->unreadable) continue;
                                         if (filter_ && !filter_(*each.message, each.failed_deliveries))
                                           continue;
                                         if (!keep(std::move(each))) return finish();
                                       }
                                       go_on_after(browsed[page.size() - 1].place);
                                     });
}

void Browser::go_on_after(const MessagePlace& last) {
  if (selection_.only) return finish();
  if (const auto* due = std::get_if<DuePlace>(&last.place))
    return read_scheduled({due->due, due->sequence + 1});
  const Place place = std::get<Place>(last.place);
  read_in_flight({place.subqueue, place.sequence + 1});
}

bool Browser::keep(Browsed browsed) {
  if (options_.offset > 0) {
    --options_.offset;
    return true;
  }
  bytes_ += sizeof(Message) + browsed.message->payload.size();
  found_.push_back(std::move(browsed));
  // Without the last test, many browses could together hold the memory that their next reads wait for.
  return found_.size() < selection_.limit && bytes_ < Administration::kMaxBrowseBytes &&
         (bytes_ < kBrowseBytesWithoutMemory ||
          components_.context.memory.has_room(MemoryBudget::For::kProducers));
}

void Browser::answer() {
  done_(std::move(found_));
  std::exchange(on_ended_, {})();
}

void Browser::finish() {
  components_.context.slicer.post([this] { answer(); });
}

}  // namespace baton::queues
