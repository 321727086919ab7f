#include "broker/queues/dispatcher.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "broker/queues/queue.h"

namespace baton::queues {
namespace {

// Work is counted in turns, in messages looked at, and in their kibibytes where a selector may read those.
constexpr int kWorkPerPass = 2048;
constexpr int kMessagesPerTurn = 32;
constexpr std::size_t kMaxBarred = 65'536;
// A consumer that settles in batches needs more messages before it settles a suspect.
constexpr Duration kLongestWaitForSuspect = 1s;

}  // namespace

struct Dispatcher::Reader {
  std::uint64_t id = 0;
  Consumer* consumer = nullptr;  // Null once it is detached.
  ReaderOptions options;
  std::map<std::uint8_t, Cursor> cursors;
  std::set<Place> barred;
  std::uint64_t in_flight = 0;
  std::optional<Line::iterator> place_in_line;  // In line_ or idle_.
  std::optional<std::uint64_t> idle_at;         // It is in idle_ while this equals recalls_.
  std::optional<Place> suspect;                 // That it holds.
  Handle held_back;                             // While set, it gets nothing after the suspect.
  bool awaits_room = false;
  bool draining = false;
  bool dismissed = false;

  [[nodiscard]] bool consumes() const { return !options.browse && !options.sweep; }

  void dismiss() {
    dismissed = true;
    held_back.reset();
  }
};

class Dispatcher::ReaderFeed final : public Feed {
 public:
  ReaderFeed(Dispatcher& dispatcher, ReaderPtr reader)
      : dispatcher_(dispatcher), reader_(std::move(reader)) {}
  ~ReaderFeed() override {
    reader_->consumer = nullptr;
    if (!reader_->dismissed) dispatcher_.detach(*reader_);
  }

  void wake() override {
    if (!reader_->dismissed) dispatcher_.line_up(reader_, false);
  }
  void drain() override {
    if (!reader_->dismissed) dispatcher_.line_up(reader_, true);
  }
  void bar(Receipt receipt) override {
    reader_->barred.insert({receipt.subqueue, receipt.sequence});
    if (reader_->barred.size() > kMaxBarred) reader_->barred.erase(reader_->barred.begin());
  }

 private:
  Dispatcher& dispatcher_;  // May be gone once the reader is dismissed.
  ReaderPtr reader_;
};

Dispatcher::Dispatcher(Context& context, Queue& queue)
    : context_(context),
      queue_(queue),
      groups_([this](std::uint8_t lane, Span span) { revisit(lane, span); }) {}

Dispatcher::~Dispatcher() {
  for (const auto& [id, reader] : readers_) reader->dismiss();
}

std::unique_ptr<Feed> Dispatcher::attach(Consumer& consumer, ReaderOptions options) {
  auto reader = std::make_shared<Reader>(Reader{++last_reader_id_, &consumer, std::move(options)});
  if (reader->options.sweep) {
    for (std::uint8_t number = 0; number < kLanes; ++number) reader->cursors[number].end = 0;
    for (const auto& [number, lane] : queue_.lanes()) reader->cursors[number].end = lane.next_sequence();
  }
  if (reader->consumes()) ++consumer_count_;
  readers_.emplace(reader->id, reader);
  return std::make_unique<ReaderFeed>(*this, std::move(reader));
}

void Dispatcher::detach(Reader& reader) {
  leave_line(reader);
  reader.dismiss();
  readers_.erase(reader.id);
  if (reader.consumes()) --consumer_count_;
  groups_.free_all_of(reader.id);
  if (readers_.empty()) revisits_.clear();
  if (reader.options.on_detached) reader.options.on_detached();
}

void Dispatcher::dismiss_all() {
  for (const auto& [id, reader] : std::exchange(readers_, {})) {
    leave_line(*reader);
    reader->dismiss();
    context_.batcher.when_committed([dismissed = reader] {
      if (dismissed->consumer != nullptr) dismissed->consumer->on_queue_deleted();
    });
  }
  consumer_count_ = 0;
}

void Dispatcher::set_draining(Reader& reader, bool draining) {
  if (std::exchange(reader.draining, draining) == draining || !reader.place_in_line) return;
  draining ? ++draining_ : --draining_;
}

void Dispatcher::line_up(const ReaderPtr& reader, bool drain) {
  if (reader->idle_at == recalls_) leave_line(*reader);
  if (!reader->place_in_line) {
    reader->place_in_line = line_.insert(line_.end(), reader);
    if (reader->draining) ++draining_;
  }
  if (drain) set_draining(*reader, true);
  deliver_soon();
}

void Dispatcher::leave_line(Reader& reader) {
  if (!reader.place_in_line) return;
  if (reader.draining) --draining_;
  Line& line = std::exchange(reader.idle_at, std::nullopt) == recalls_ ? idle_ : line_;
  line.erase(*std::exchange(reader.place_in_line, std::nullopt));
}

void Dispatcher::recall_idle() {
  line_.splice(line_.end(), idle_);
  ++recalls_;
}

void Dispatcher::wake() {
  recall_idle();
  deliver_soon();
}

void Dispatcher::wake_on_progress() {
  if (std::exchange(awaiting_progress_, true)) return;
  context_.progress_waiters.add(lifetime_.guard([this] {
    awaiting_progress_ = false;
    wake();
  }));
}

void Dispatcher::deliver_now() {
  recall_idle();
  deliver();
}

bool Dispatcher::has_work() const { return !line_.empty() && (draining_ > 0 || queue_.available() > 0); }

void Dispatcher::deliver_soon() {
  if (posted_ || !has_work()) return;
  posted_ = true;
  context_.slicer.post(lifetime_.guard([this] {
    posted_ = false;
    deliver();
  }));
}

void Dispatcher::deliver() {
  now_ = context_.loop.wall_time();
  // Consumers may attach and detach in any call to one, so nothing is kept across those but `reader`.
  for (work_left_ = kWorkPerPass; has_work(); --work_left_) {
    if (work_left_ <= 0) return deliver_soon();
    const ReaderPtr reader = line_.front();
    if (reader->held_back || !reader->consumer->ready()) {
      leave_line(*reader);
      continue;
    }
    line_.splice(line_.end(), line_, line_.begin());
    const Turn turn = serve(*reader);
    if (turn == Turn::kProgress) continue;
    idle_.splice(idle_.end(), line_, *reader->place_in_line);
    reader->idle_at = recalls_;
    if (turn == Turn::kNothing && reader->draining) {
      set_draining(*reader, false);
      reader->consumer->on_drained();
    }
  }
  queue_.read_ahead();
}

Dispatcher::Turn Dispatcher::serve(Reader& reader) {
  if (context_.batcher.halted()) {
    wake_on_progress();
    return reader.consumes() ? Turn::kNothing : Turn::kWaiting;
  }
  if (reader.consumes() && queue_.definition().paused) return Turn::kNothing;
  for (auto& [number, lane] : queue_.lanes()) {
    if (lane.available() == 0) continue;
    if (const Turn turn = serve_lane(reader, number, lane); turn != Turn::kNothing) return turn;
  }
  return Turn::kNothing;
}

Dispatcher::Turn Dispatcher::serve_lane(Reader& reader, std::uint8_t number, Lane& lane) {
  Cursor& cursor = reader.cursors[number];
  if (const auto log = revisits_.find(number); log != revisits_.end() && !reader.options.browse)
    cursor.catch_up(log->second);
  for (int looked_at = 0; looked_at < kMessagesPerTurn; ++looked_at) {
    const Span span = cursor.next();
    const auto next = lane.next(span.from);
    if (!next || next->sequence >= span.to) {
      if (!cursor.revisiting()) return Turn::kNothing;
      cursor.pass(span.to);
      continue;
    }
    const Place place{number, next->sequence};
    if (next->slot == nullptr) {
      queue_.load(place);
      return Turn::kWaiting;
    }
    const Message& message = *next->slot->message;
    const auto death = queue_.cause_of_death(place, message, now_);
    if (context_.batcher.congested() && (death || reader.options.sweep)) {
      wake_on_progress();
      return Turn::kWaiting;
    }
    const WithoutRoom without_room = reader.options.without_room;
    const bool stuck = death && !queue_.can_forward(message.payload.size(), *death);
    const bool moves = !death && without_room == WithoutRoom::kWaitForLive;
    if ((stuck && without_room == WithoutRoom::kWaitForDead) ||
        (moves && !context_.disk.takes_move(DiskBudget::Move::kAside, message.payload.size())))
      return wait_for_room(reader, message);
    if (stuck) queue_.sweep_soon();
    --work_left_;
    if (death && !stuck) {
      cursor.pass(place.sequence + 1);
      queue_.remove_dead(place, *next->slot, *death);
      continue;
    }
    const std::uint64_t bytes = message.payload.size();
    const bool delivered =
        (!stuck || without_room == WithoutRoom::kTakeDead) && offer(reader, place, *next->slot);
    if (delivered && moves) context_.disk.on_moved(DiskBudget::Move::kAside, bytes);
    if (delivered && !reader.options.browse) {
      cursor.pass(place.sequence + 1);
    } else {
      cursor.skip(place.sequence + 1);
      if (!reader.options.browse) revisits_.try_emplace(number);
    }
    if (delivered) break;
  }
  return Turn::kProgress;
}

Dispatcher::Turn Dispatcher::wait_for_room(Reader& reader, const Message& message) {
  if (std::exchange(reader.awaits_room, true)) return Turn::kWaiting;
  context_.disk.when_move_fits(DiskBudget::Move::kAside, message.payload.size(),
                               lifetime_.guard([this, id = reader.id] {
                                 if (const auto found = readers_.find(id); found != readers_.end())
                                   found->second->awaits_room = false;
                                 wake();
                               }));
  return Turn::kWaiting;
}

bool Dispatcher::offer(Reader& reader, Place place, const Slot& slot) {
  const Message& message = *slot.message;
  const std::uint32_t failures = queue_.failed_deliveries(place, message);
  if (reader.barred.contains(place)) return false;
  if (reader.options.filter) {
    work_left_ -= static_cast<int>(std::min<std::size_t>(message.payload.size() / kKiB, kMessagesPerTurn));
    if (!reader.options.filter(message, failures)) return false;
  }
  if (!message.group.empty() && reader.consumes() && !queue_.plain()) {
    const bool takes_all = !reader.options.filter && reader.barred.empty();
    if (!groups_.claim(message.group, place, reader.id, takes_all)) return false;
    if (message.ends_group) groups_.end(message.group);
  }
  Delivery delivery{slot.message, {queue_.definition().id, place.sequence, place.lane}, failures};
  if (!reader.options.browse) {
    queue_.take(place, slot, failures, reader.id);
    ++reader.in_flight;
  }
  if (reader.consumes()) {
    ++queue_.counters().delivered;
    if (failures > 0 && suspects_ > 0) hold_back_behind(reader, place);
  }
  reader.consumer->deliver(std::move(delivery));
  return true;
}

void Dispatcher::suspect(std::uint64_t messages) {
  suspects_ = std::min(suspects_ + messages, queue_.depth());
}

void Dispatcher::hold_back_behind(Reader& reader, Place suspect) {
  --suspects_;
  if (reader.suspect) return;  // It has outlasted one wait already.
  reader.suspect = suspect;
  reader.held_back =
      context_.loop.after(kLongestWaitForSuspect, [this, &reader] { stop_holding_back(reader); });
}

void Dispatcher::stop_holding_back(Reader& reader) {
  reader.held_back.reset();
  line_up(readers_.at(reader.id), false);
}

void Dispatcher::on_settled(Place place, std::uint64_t reader_id) {
  const auto found = readers_.find(reader_id);
  if (found == readers_.end()) return;
  Reader& reader = *found->second;
  --reader.in_flight;
  if (reader.suspect != place) return;
  reader.suspect.reset();
  stop_holding_back(reader);
}

void Dispatcher::on_put_back(Place place) { revisit(place.lane, {place.sequence, place.sequence + 1}); }

void Dispatcher::revisit(std::uint8_t lane, Span span) {
  if (const auto log = revisits_.find(lane); log != revisits_.end()) log->second.add(span);
  wake();
}

std::vector<ConsumerStatus> Dispatcher::consumers(std::size_t most) const {
  std::vector<ConsumerStatus> consumers;
  for (const auto& [id, reader] : readers_) {
    if (consumers.size() == most) break;
    const ReaderOptions& options = reader->options;
    if (!options.sweep)
      consumers.push_back({options.client, options.selector, options.browse, reader->in_flight});
  }
  return consumers;
}

}  // namespace baton::queues
