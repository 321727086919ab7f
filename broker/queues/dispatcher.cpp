#include "broker/queues/dispatcher.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "broker/queues/cursor.h"
#include "broker/queues/queue.h"

namespace baton::queues {
namespace {

// Work is counted in messages looked at, and in their kibibytes where a selector may read those.
constexpr int kWorkPerPass = 1024;
constexpr int kMessagesPerTurn = 32;
constexpr std::size_t kMaxBarred = 65'536;

}  // namespace

struct Dispatcher::Reader {
  std::uint64_t id = 0;
  Consumer* consumer = nullptr;  // Null once it is detached.
  ReaderOptions options;
  std::map<std::uint8_t, Cursor> cursors;
  std::set<Place> barred;
  bool in_line = false;
  bool draining = false;
  bool dismissed = false;

  [[nodiscard]] bool consumes() const { return !options.browse && !options.sweep; }
};

class Dispatcher::ReaderFeed final : public Feed {
 public:
  ReaderFeed(Dispatcher& dispatcher, ReaderPtr reader)
      : dispatcher_(dispatcher), reader_(std::move(reader)) {}
  ~ReaderFeed() override {
    reader_->consumer = nullptr;
    if (!reader_->dismissed) dispatcher_.detach(reader_);
  }

  void wake() override {
    if (!reader_->dismissed) dispatcher_.line_up(reader_, false);
  }
  void drain() override {
    if (!reader_->dismissed) dispatcher_.line_up(reader_, true);
  }
  void bar(Receipt receipt) override {
    reader_->barred.insert({receipt.lane, receipt.sequence});
    if (reader_->barred.size() > kMaxBarred) reader_->barred.erase(reader_->barred.begin());
  }

 private:
  Dispatcher& dispatcher_;  // May be gone once the reader is dismissed.
  ReaderPtr reader_;
};

Dispatcher::Dispatcher(Context& context, Queue& queue) : context_(context), queue_(queue) {}

Dispatcher::~Dispatcher() {
  for (const ReaderPtr& reader : readers_) reader->dismissed = true;
}

std::unique_ptr<Feed> Dispatcher::attach(Consumer& consumer, ReaderOptions options) {
  auto reader = std::make_shared<Reader>(Reader{++last_reader_id_, &consumer, std::move(options)});
  if (reader->options.sweep) {
    for (std::uint8_t number = 0; number < kLanes; ++number) reader->cursors[number].end = 0;
    for (const auto& [number, lane] : queue_.lanes()) reader->cursors[number].end = lane.next_sequence();
  }
  if (reader->consumes()) ++consumer_count_;
  readers_.push_back(reader);
  return std::make_unique<ReaderFeed>(*this, std::move(reader));
}

void Dispatcher::detach(const ReaderPtr& reader) {
  set_draining(*reader, false);
  std::erase(readers_, reader);
  line_.remove(reader);
  if (reader->consumes()) --consumer_count_;
  if (groups_.free_all_of(reader->id)) revisit_groups(0);
  if (reader->options.on_detached) reader->options.on_detached();
}

void Dispatcher::dismiss_all() {
  line_.clear();
  draining_ = 0;
  consumer_count_ = 0;
  for (const ReaderPtr& reader : std::exchange(readers_, {})) {
    reader->dismissed = true;
    context_.batcher.when_committed([reader] {
      if (reader->consumer != nullptr) reader->consumer->on_queue_deleted();
    });
  }
}

void Dispatcher::set_draining(Reader& reader, bool draining) {
  if (std::exchange(reader.draining, draining) == draining || !reader.in_line) return;
  draining ? ++draining_ : --draining_;
}

void Dispatcher::line_up(const ReaderPtr& reader, bool drain) {
  if (!std::exchange(reader->in_line, true)) {
    line_.push_back(reader);
    if (reader->draining) ++draining_;
  }
  if (drain) set_draining(*reader, true);
  wake();
}

void Dispatcher::wake() {
  if (woken_ || line_.empty() || (draining_ == 0 && queue_.available() == 0)) return;
  woken_ = true;
  context_.loop.post(lifetime_.guard([this] {
    woken_ = false;
    deliver_now();
  }));
}

void Dispatcher::wake_on_progress() {
  if (std::exchange(awaiting_progress_, true)) return;
  context_.progress_waiters.add(lifetime_.guard([this] {
    awaiting_progress_ = false;
    wake();
  }));
}

void Dispatcher::deliver_now() {
  now_ = context_.loop.wall_time();
  work_left_ = kWorkPerPass;
  // Consumers may attach and detach in any call to one, so nothing is kept across those but `reader`.
  for (std::size_t idle = 0; idle < line_.size() && (draining_ > 0 || queue_.available() > 0);) {
    if (work_left_ <= 0) return wake();
    const ReaderPtr reader = line_.front();
    if (!reader->consumer->ready()) {
      line_.pop_front();
      reader->in_line = false;
      if (reader->draining) --draining_;
      continue;
    }
    line_.splice(line_.end(), line_, line_.begin());
    const Turn turn = serve(*reader);
    idle = turn == Turn::kProgress ? 0 : idle + 1;
    if (turn == Turn::kNothing && reader->draining) {
      set_draining(*reader, false);
      idle = 0;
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
  for (int looked_at = 0; looked_at < kMessagesPerTurn; ++looked_at) {
    const bool revisit = !cursor.revisits.empty();
    const std::uint64_t from = revisit ? *cursor.revisits.begin() : cursor.position;
    const auto next = lane.next(from);
    if (revisit && (!next || next->sequence != from)) {
      cursor.revisits.erase(from);
      continue;
    }
    if (!next || next->sequence >= cursor.end) return Turn::kNothing;
    const Place place{number, next->sequence};
    if (next->slot == nullptr) {
      queue_.load(place);
      return Turn::kWaiting;
    }
    const auto death = queue_.cause_of_death(place, *next->slot->message, now_);
    if (context_.batcher.congested() && (death || reader.options.sweep)) {
      wake_on_progress();
      return Turn::kWaiting;
    }

    --work_left_;
    if (revisit) {
      cursor.revisits.erase(from);
    } else {
      cursor.position = place.sequence + 1;
    }
    if (death) {
      queue_.remove_dead(place, *next->slot, *death);
    } else if (offer(reader, place, *next->slot)) {
      break;
    } else {
      cursor.has_skipped = true;
    }
  }
  return Turn::kProgress;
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
    if (!groups_.claim(message.group, reader.id, place.sequence)) {
      reader.cursors[place.lane].skip_group(place.sequence);
      return false;
    }
    if (const auto denied = message.ends_group ? groups_.end(message.group) : std::nullopt)
      revisit_groups(*denied);
  }
  Delivery delivery{slot.message, {queue_.definition().id, place.sequence, place.lane}, failures};
  if (!reader.options.browse) queue_.take(place, slot, failures, reader.id);
  if (reader.consumes()) ++queue_.counters().delivered;
  reader.consumer->deliver(std::move(delivery));
  return true;
}

// A group has become free. Whoever passed over its messages must see those before any later ones.
void Dispatcher::revisit_groups(std::uint64_t from) {
  for (const ReaderPtr& reader : readers_)
    for (auto& [lane, cursor] : reader->cursors) cursor.revisit_groups(from);
  wake();
}

void Dispatcher::on_put_back(Place place) {
  for (const ReaderPtr& reader : readers_)
    if (!reader->options.browse) reader->cursors[place.lane].on_put_back(place.sequence);
  wake();
}

std::vector<ConsumerStatus> Dispatcher::consumers() const {
  std::map<std::uint64_t, std::uint64_t> held_by;
  for (const auto& [number, lane] : queue_.lanes())
    for (const auto& [sequence, held] : lane.held()) ++held_by[held.reader_id];
  std::vector<ConsumerStatus> consumers;
  for (const ReaderPtr& reader : readers_) {
    const ReaderOptions& options = reader->options;
    if (!options.sweep)
      consumers.push_back({options.client, options.selector, options.browse, held_by[reader->id]});
  }
  return consumers;
}

}  // namespace baton::queues
