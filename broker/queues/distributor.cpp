#include "broker/queues/distributor.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "broker/queues/holdings.h"
#include "broker/queues/queue.h"

namespace baton::queues {
namespace {

// One unit of work is a reader's turn, a message looked at, or a KiB that a selector may have to read.
constexpr int kWorkPerPass = 2048;
constexpr int kMessagesPerTurn = 32;
constexpr std::size_t kManyWaitingMoves = 1024;
constexpr std::size_t kMaxBarred = 65'536;
// The limit on barred messages, and on spans to look at again, while the delivery quota is used up.
constexpr std::size_t kLimitWithoutQuota = 16;
// A consumer that settles in batches needs more messages before it settles a suspect.
constexpr Duration kLongestWaitForSuspect = 1s;

}  // namespace

struct Distributor::Reader {
  std::uint64_t id = 0;
  Consumer* consumer = nullptr;  // Null once it is detached.
  ReaderOptions options;
  std::map<std::uint8_t, Cursor> cursors;
  std::set<Place> barred;
  Holdings holdings;
  std::optional<Line::iterator> place_in_line;  // In line_ or idle_.
  std::optional<std::uint64_t> idle_at;         // It is in idle_ while this equals recalls_.
  std::optional<Place> suspect;                 // A suspect that it holds.
  Handle held_back;                             // While set, it gets nothing after the suspect.
  bool awaits_room = false;
  bool awaits_trimming = false;
  bool draining = false;
  bool dismissed = false;
  MemoryQuota::Charge charge;

  [[nodiscard]] bool consumes() const { return !options.browse && !options.sweep; }

  void count_memory() {
    std::uint64_t entries = barred.size();
    for (const auto& [number, cursor] : cursors) entries += cursor.revisit_count();
    charge.resize(entries * (kMapNodeBytes + sizeof(Span)));
  }

  void dismiss() {
    dismissed = true;
    held_back.reset();
    charge.resize(0);
  }
};

class Distributor::ReaderFeed final : public Feed {
 public:
  ReaderFeed(Distributor& distributor, ReaderPtr reader)
      : distributor_(distributor), reader_(std::move(reader)) {}
  ~ReaderFeed() override {
    reader_->consumer = nullptr;
    if (!reader_->dismissed) distributor_.detach(*reader_);
  }

  void wake() override {
    if (!reader_->dismissed) distributor_.line_up_when_trimmed(reader_, false);
  }
  void drain() override {
    if (!reader_->dismissed) distributor_.line_up_when_trimmed(reader_, true);
  }
  void bar(Receipt receipt) override {
    if (reader_->dismissed) return;
    std::set<Place>& barred = reader_->barred;
    if (barred.size() >= distributor_.limit_within_quota(kMaxBarred)) barred.erase(barred.begin());
    barred.insert({receipt.subqueue, receipt.sequence});
    reader_->count_memory();
  }
  [[nodiscard]] std::string queue_name() const override {
    return reader_->dismissed ? "" : distributor_.queue_.definition().name;
  }
  [[nodiscard]] Holding holding() const override {
    return reader_->dismissed ? Holding{} : distributor_.holding_of(*reader_);
  }

 private:
  Distributor& distributor_;  // May be gone once the reader is dismissed.
  ReaderPtr reader_;
};

Distributor::Distributor(Context& context, DeadLetters& dead_letters, Queue& queue)
    : context_(context),
      dead_letters_(dead_letters),
      queue_(queue),
      revisits_charge_(context.delivery_quota),
      groups_(context.groups_quota, [this](std::uint8_t subqueue, Span span) { revisit(subqueue, span); }) {}

Distributor::~Distributor() {
  for (const auto& [id, reader] : readers_) reader->dismiss();
}

std::unique_ptr<Feed> Distributor::attach(Consumer& consumer, ReaderOptions options) {
  auto reader = std::make_shared<Reader>(Reader{++last_reader_id_, &consumer, std::move(options)});
  reader->charge = MemoryQuota::Charge(context_.delivery_quota);
  if (reader->options.sweep) {
    for (std::uint8_t number = 0; number < kSubqueues; ++number) reader->cursors[number].end = 0;
    for (const auto& [number, subqueue] : queue_.subqueues())
      if (!reader->options.only) reader->cursors[number].end = subqueue.next_sequence();
    if (const auto only = reader->options.only)
      reader->cursors[only->subqueue] = Cursor::only(only->sequence);
  }
  if (reader->consumes()) ++consumer_count_;
  if (reader->options.priority != 0) ++with_priority_;
  readers_.emplace(reader->id, reader);
  if (!holdings_timer_) watch_holdings();
  return std::make_unique<ReaderFeed>(*this, std::move(reader));
}

void Distributor::detach(Reader& reader) {
  leave_line(reader);
  reader.dismiss();
  readers_.erase(reader.id);
  if (reader.consumes()) --consumer_count_;
  if (reader.options.priority != 0) --with_priority_;
  if (exclusive_reader_ == reader.id) {
    exclusive_reader_ = 0;
    wake();
  }
  groups_.free_all_of(reader.id);
  if (readers_.empty()) revisits_.clear();
  count_revisits();
  if (reader.options.on_detached) reader.options.on_detached();
}

void Distributor::dismiss_all() {
  for (const auto& [id, reader] : std::exchange(readers_, {})) {
    leave_line(*reader);
    reader->dismiss();
    context_.batcher.when_committed([dismissed = reader] {
      if (dismissed->consumer != nullptr) dismissed->consumer->on_queue_deleted();
    });
  }
  consumer_count_ = 0;
}

void Distributor::set_draining(Reader& reader, bool draining) {
  if (std::exchange(reader.draining, draining) == draining || !reader.place_in_line) return;
  draining ? ++draining_ : --draining_;
}

void Distributor::line_up_when_trimmed(const ReaderPtr& reader, bool drain) {
  Trimming* trimming = queue_.trimming();
  if (trimming == nullptr || reader->options.trims || reader->place_in_line || trimming->lag() == 0)
    return line_up(reader, drain);
  if (drain) set_draining(*reader, true);
  if (std::exchange(reader->awaits_trimming, true)) return;
  trimming->when_trimmed([this, reader] {
    reader->awaits_trimming = false;
    if (!reader->dismissed) line_up(reader, false);
  });
}

Distributor::Line::iterator Distributor::end_of_line_for(const Reader& reader) {
  auto end = line_.end();
  for (; end != line_.begin() && (*std::prev(end))->options.priority < reader.options.priority; --end)
    --work_left_;
  return end;
}

bool Distributor::copies(const Reader& reader) const {
  return reader.options.browse || (queue_.policy().non_destructive && !reader.options.sweep);
}

void Distributor::line_up(const ReaderPtr& reader, bool drain) {
  if (reader->idle_at == recalls_) leave_line(*reader);
  if (!reader->place_in_line) {
    reader->place_in_line = line_.insert(end_of_line_for(*reader), reader);
    if (reader->draining) ++draining_;
  }
  if (drain) set_draining(*reader, true);
  deliver_soon();
}

void Distributor::leave_line(Reader& reader) {
  if (!reader.place_in_line) return;
  if (reader.draining) --draining_;
  Line& line = std::exchange(reader.idle_at, std::nullopt) == recalls_ ? idle_ : line_;
  line.erase(*std::exchange(reader.place_in_line, std::nullopt));
}

void Distributor::recall_idle() {
  if (with_priority_ == 0 || idle_.empty()) {
    line_.splice(line_.end(), idle_);
  } else {
    const auto higher = [](const ReaderPtr& a, const ReaderPtr& b) {
      return a->options.priority > b->options.priority;
    };
    idle_.sort(higher);
    line_.merge(idle_, higher);
  }
  ++recalls_;
}

void Distributor::wake() {
  recall_idle();
  deliver_soon();
}

void Distributor::wake_on(Waiters& waiters, bool& awaiting) {
  if (std::exchange(awaiting, true)) return;
  waiters.add(lifetime_.guard([this, &awaiting] {
    awaiting = false;
    wake();
  }));
}

// Closing a client cannot free the memory that these hold, so they must stop before all reads have to wait.
bool Distributor::holds_too_much() const {
  if (queue_.definition().kind != QueueKind::kBacklog) {
    return queue_.failures().waiting_moves() >= kManyWaitingMoves &&
           !context_.memory.has_room(MemoryBudget::For::kProducers);
  }
  // A gateway keeps each payload until the other site has it, which may be down.
  const std::uint64_t share = context_.memory.largest_cache() / context_.backlog_count;
  return !queue_.subqueues().empty() && queue_.subqueues().begin()->second.held_bytes() > share;
}

void Distributor::deliver_now() {
  recall_idle();
  deliver();
}

bool Distributor::has_work() const { return !line_.empty() && (draining_ > 0 || queue_.available() > 0); }

void Distributor::deliver_soon() {
  if (posted_ || !has_work()) return;
  posted_ = true;
  context_.slicer.post(lifetime_.guard([this] {
    posted_ = false;
    deliver();
  }));
}

void Distributor::deliver() {
  now_ = context_.loop.wall_time();
  pass_began_at_ = context_.loop.now();
  // Any call to a consumer may attach or detach readers, so only `reader` is kept across such a call.
  for (work_left_ = kWorkPerPass; has_work(); --work_left_) {
    if (work_left_ <= 0) return deliver_soon();
    const ReaderPtr reader = line_.front();
    if (reader->held_back || !reader->consumer->ready()) {
      leave_line(*reader);
      continue;
    }
    line_.splice(end_of_line_for(*reader), line_, line_.begin());
    const Turn turn = serve(*reader);
    if (turn == Turn::kProgress) continue;
    idle_.splice(idle_.end(), line_, *reader->place_in_line);
    reader->idle_at = recalls_;
    if (turn == Turn::kNothing && reader->draining) {
      set_draining(*reader, false);
      reader->consumer->on_drained();
    }
  }
  queue_.pages().read_ahead();
}

Distributor::Turn Distributor::serve(Reader& reader) {
  if (context_.batcher.halted()) {
    wake_on(context_.progress_waiters, awaiting_progress_);
    return reader.consumes() ? Turn::kNothing : Turn::kWaiting;
  }
  if (reader.consumes() && (queue_.definition().paused || context_.deliveries_stopped)) return Turn::kNothing;
  if (reader.consumes() && queue_.policy().exclusive && exclusive_reader_ != 0 &&
      exclusive_reader_ != reader.id)
    return Turn::kNothing;
  if (reader.consumes() && holds_too_much()) {
    wake_on(context_.room_waiters, awaiting_memory_);
    return Turn::kNothing;
  }
  for (auto& [number, subqueue] : queue_.subqueues()) {
    if (subqueue.available() == 0) continue;
    if (const Turn turn = serve_subqueue(reader, number, subqueue); turn != Turn::kNothing) return turn;
  }
  return Turn::kNothing;
}

Distributor::Turn Distributor::serve_subqueue(Reader& reader, std::uint8_t number, Subqueue& subqueue) {
  Cursor& cursor = reader.cursors[number];
  if (const auto log = revisits_.find(number); log != revisits_.end() && !copies(reader)) {
    cursor.catch_up(log->second, limit_within_quota(Cursor::kMaxRevisits));
    reader.count_memory();
  }
  for (int looked_at = 0; looked_at < kMessagesPerTurn; ++looked_at) {
    const Span span = cursor.next();
    const auto next = subqueue.next(span.from);
    if (!next || next->sequence >= span.to) {
      if (!cursor.revisiting()) return Turn::kNothing;
      cursor.pass(span.to);
      continue;
    }
    const Place place{number, next->sequence};
    if (next->stored == nullptr || (next->stored->head_only && reader.options.need == Need::kPayloads)) {
      if (next->stored != nullptr) subqueue.evict_heads();
      queue_.pages().load(place, reader.options.need);
      return Turn::kWaiting;
    }
    const StoredMessage& stored = *next->stored;
    const auto dead = queue_.failures().dead_cause(place, *stored.message, now_);
    if (context_.batcher.congested() && (dead || reader.options.sweep)) {
      wake_on(context_.progress_waiters, awaiting_progress_);
      return Turn::kWaiting;
    }
    const WithoutRoom without_room = reader.options.without_room;
    const std::uint64_t bytes = context_.bodies.bytes_to_move(
        dead == DeadCause::kUnreadable ? 0 : stored.body.body_id, stored.size());
    const bool stuck = dead && !dead_letters_.has_room(queue_, *dead, bytes);
    const bool moves = !dead && without_room == WithoutRoom::kWaitForLive;
    if ((stuck && without_room == WithoutRoom::kWaitForDead) ||
        (moves && !context_.disk.takes_move(DiskBudget::Move::kAside, bytes)))
      return wait_for_room(reader, bytes);
    if (stuck) queue_.sweep_soon();
    --work_left_;
    if (dead && !stuck) {
      cursor.pass(place.sequence + 1);
      dead_letters_.route(queue_, queue_.remove_dead(place, stored, *dead));
      context_.batcher.split_if_large();
      continue;
    }
    const bool delivered = (!stuck || without_room == WithoutRoom::kTakeDead) && offer(reader, place, stored);
    if (delivered && moves) context_.disk.on_moved(DiskBudget::Move::kAside, bytes);
    if (delivered && !copies(reader)) {
      cursor.pass(place.sequence + 1);
    } else {
      cursor.skip(place.sequence + 1);
      if (!copies(reader)) revisits_.try_emplace(number);
    }
    if (delivered) break;
  }
  return Turn::kProgress;
}

Distributor::Turn Distributor::wait_for_room(Reader& reader, std::uint64_t bytes) {
  if (std::exchange(reader.awaits_room, true)) return Turn::kWaiting;
  context_.disk.when_move_fits(DiskBudget::Move::kAside, bytes, lifetime_.guard([this, id = reader.id] {
    if (const auto found = readers_.find(id); found != readers_.end()) found->second->awaits_room = false;
    wake();
  }));
  return Turn::kWaiting;
}

bool Distributor::offer(Reader& reader, Place place, const StoredMessage& stored) {
  // A sweep may store what it gets.
  MessagePtr seen = reader.options.sweep ? stored.message : queue_.as_seen(stored.message);
  const Message& message = *seen;
  const std::uint32_t failures = queue_.failures().count(place, message);
  if (reader.barred.contains(place)) return false;
  if (reader.options.filter) {
    work_left_ -= static_cast<int>(std::min<std::size_t>(message.payload.size() / kKiB, kMessagesPerTurn));
    if (!reader.options.filter(message, failures)) return false;
  }
  if (!message.group.empty() && reader.consumes() && !copies(reader) && !queue_.fifo_only()) {
    const bool takes_all = !reader.options.filter && reader.barred.empty();
    if (!groups_.claim(message.group, place, reader.id, takes_all)) return false;
    if (message.ends_group) groups_.end(message.group);
  }
  Delivery delivery{std::move(seen), {queue_.definition().id, place.sequence, place.subqueue}, failures};
  if (copies(reader)) {
    delivery.receipt.copy_for = static_cast<std::uint32_t>(reader.id);
  } else {
    queue_.take(place, stored, failures, reader.id, pass_began_at_);
    if (reader.consumes()) reader.holdings.add(pass_began_at_);
  }
  if (reader.consumes()) {
    ++queue_.counters().delivered;
    exclusive_reader_ = queue_.policy().exclusive ? reader.id : 0;
    if (failures > 0 && suspects_ > 0 && !copies(reader)) hold_back_behind(reader, place);
  }
  reader.consumer->deliver(std::move(delivery));
  return true;
}

void Distributor::suspect(std::uint64_t messages) {
  suspects_ = std::min(suspects_ + messages, queue_.depth());
}

void Distributor::hold_back_behind(Reader& reader, Place suspect) {
  --suspects_;
  if (reader.suspect) return;  // It has already held one suspect for longer than the wait.
  reader.suspect = suspect;
  reader.held_back =
      context_.loop.after(kLongestWaitForSuspect, [this, &reader] { stop_holding_back(reader); });
}

void Distributor::stop_holding_back(Reader& reader) {
  reader.held_back.reset();
  line_up(readers_.at(reader.id), false);
}

void Distributor::on_settled(Place place, const Held& held) {
  const auto found = readers_.find(held.reader_id);
  if (found == readers_.end() || !found->second->consumes()) return;
  Reader& reader = *found->second;
  reader.holdings.remove(held.taken_at, context_.loop.now());
  if (reader.suspect != place) return;
  reader.suspect.reset();
  stop_holding_back(reader);
}

void Distributor::offer_again(std::uint64_t reader_id, Place place) {
  const auto found = readers_.find(reader_id);
  if (found == readers_.end()) return;
  Reader& reader = *found->second;
  reader.cursors[place.subqueue].revisit({place.sequence, place.sequence + 1},
                                         limit_within_quota(Cursor::kMaxRevisits));
  reader.count_memory();
  wake();
}

void Distributor::rewind() {
  for (const auto& [id, reader] : readers_)
    if (reader->consumes()) reader->cursors.clear();
}

void Distributor::on_put_back(Place place) { revisit(place.subqueue, {place.sequence, place.sequence + 1}); }

void Distributor::revisit(std::uint8_t subqueue, Span span) {
  if (const auto log = revisits_.find(subqueue); log != revisits_.end()) {
    log->second.add(span, limit_within_quota(RevisitLog::kMaxEntries));
    count_revisits();
  }
  wake();
}

void Distributor::count_revisits() {
  std::uint64_t bytes = 0;
  for (const auto& [number, log] : revisits_) bytes += log.bytes();
  revisits_charge_.resize(bytes);
}

std::size_t Distributor::limit_within_quota(std::size_t limit) const {
  return context_.delivery_quota.has_room() ? limit : kLimitWithoutQuota;
}

std::vector<ConsumerStatus> Distributor::consumers(std::size_t most) const {
  std::vector<ConsumerStatus> consumers;
  for (const auto& [id, reader] : readers_) {
    if (consumers.size() == most) break;
    const ReaderOptions& options = reader->options;
    if (options.sweep) continue;
    const Holding holding = holding_of(*reader);
    consumers.push_back({options.client, options.selector, options.browse, holding.messages, options.id,
                         holding, reader->consumer->prefetch()});
  }
  return consumers;
}

const ReaderOptions* Distributor::find_reader(std::uint64_t reader_id) const {
  const auto found = readers_.find(reader_id);
  return found == readers_.end() ? nullptr : &found->second->options;
}

bool Distributor::has_consumer(std::string_view id) const {
  return std::ranges::any_of(readers_, [id](const auto& entry) { return entry.second->options.goes_by(id); });
}

Holding Distributor::holding_of(const Reader& reader) const {
  const auto oldest = reader.holdings.oldest();
  if (!oldest) return {};
  const Instant now = context_.loop.now();
  return {reader.holdings.size(), elapsed(*oldest, now),
          elapsed(std::max(reader.holdings.stuck_since().value_or(now), context_.stalled_at), now)};
}

void Distributor::find_longest_stuck(QueueFigures& figures) const {
  for (const auto& [id, reader] : readers_) {
    const Duration stuck = holding_of(*reader).stuck.value_or(0ms);
    if (stuck <= figures.longest_stuck) continue;
    figures.longest_stuck = stuck;
    figures.stuck_consumer = reader->options.id;
  }
}

// The timer is set for the first moment at which a consumer could be over the limit, so deliveries need not
// touch it.
void Distributor::watch_holdings() {
  constexpr Duration kShortestWait = 50ms;
  const Duration limit = queue_.policy().max_hold_time;
  if (limit == 0ms || consumer_count_ == 0) return holdings_timer_.reset();
  Duration wait = limit;
  for (const auto& [id, reader] : readers_) {
    const Duration stuck = holding_of(*reader).stuck.value_or(0ms);
    if (stuck < limit) {
      wait = std::min(wait, limit - stuck);
      continue;
    }
    ++queue_.counters().held_too_long;
    context_.slicer.post([overdue = reader, limit] {
      if (!overdue->dismissed) overdue->consumer->on_held_too_long(limit);
    });
  }
  holdings_timer_ = context_.loop.after(std::max(wait, kShortestWait), [this] { watch_holdings(); });
}

}  // namespace baton::queues
