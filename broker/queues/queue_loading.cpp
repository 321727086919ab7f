#include <algorithm>
#include <utility>

#include "broker/queues/queue.h"
#include "broker/queues/unreadable.h"

// How a queue reads its messages back from the disk.
namespace baton::queues {
namespace {

constexpr std::size_t kPageRows = 1024;

}  // namespace

void Queue::load(Place place) {
  // The commit of a purge runs the dispatcher, which asks again.
  if (erased_ || context_.batcher.committed() < purged_) return;
  if (!loads_.try_emplace(place, context_.batcher.committed()).second) return;
  const Span span = lanes_.at(place.lane).hole_from(place.sequence);
  context_.loader.scan(
      {.table = Table::kMessages,
       .from = message_key(definition_.id, place),
       .to = message_key(definition_.id, {place.lane, span.to}),
       .max_rows = dispatcher_.has_readers() ? kPageRows : 1,
       .max_bytes = context_.cache.page_bytes(context_.loader.waiting())},
      loads_lifetime_.guard([this, place, span](Rows found) { on_rows(place, span, std::move(found)); }));
}

void Queue::read_ahead() {
  for (const auto& [number, lane] : lanes_)
    if (const auto head = lane.unknown_head()) load({number, *head});
}

void Queue::on_rows(Place place, Span span, Rows found) {
  if (found.more) span.to = last_number(found.rows.back().key) + 1;
  Lane::Page page;
  std::vector<std::string> body_keys;
  std::uint64_t body_bytes = 0;
  const std::uint64_t max_body_bytes = context_.cache.page_bytes(context_.loader.waiting());
  for (Row& row : found.rows) {
    const std::uint64_t sequence = last_number(row.key);
    if (body_bytes >= max_body_bytes) {
      span.to = sequence;
      break;
    }
    if (const auto reference = decode_reference(row.value)) {
      page.emplace_back(sequence, Slot{.body_id = reference->body_id});
      body_keys.push_back(body_key(reference->body_id));
      body_bytes += reference->size;
    } else {
      page.emplace_back(sequence,
                        Slot{std::make_shared<Message>(message_in(definition_.name, std::move(row)))});
    }
  }
  if (body_keys.empty()) return on_page(place, span, std::move(page));
  context_.loader.get(
      Table::kMessages, std::move(body_keys),
      loads_lifetime_.guard([this, place, span, page = std::move(page)](Tables::Values bodies) mutable {
        auto body = bodies.begin();
        for (auto& [sequence, slot] : page) {
          if (slot.body_id == 0) continue;
          Row row{body_key(slot.body_id), std::move(*body++).value_or("")};
          slot.message = std::make_shared<Message>(message_in(definition_.name, std::move(row)));
        }
        on_page(place, span, std::move(page));
      }));
}

void Queue::on_page(Place place, Span span, Lane::Page page) {
  cache_.make_room();
  lanes_.at(place.lane).fill(span, std::move(page));
  loads_.erase(place);
  forget_removals();
  dispatcher_.deliver_now();
}

void Queue::forget_removals() {
  Batch unseen = context_.batcher.committed();
  for (const auto& [place, committed] : loads_) unseen = std::min(unseen, committed);
  for (auto& [number, lane] : lanes_) lane.forget_removals(unseen);
}

std::string Queue::key_of_held(Place place) const {
  const std::uint64_t body_id = find_held(place)->body_id;
  return body_id != 0 ? body_key(body_id) : message_key(definition_.id, place);
}

// Reads a held message again. Its removal and what `then` does with it are in one entry.
void Queue::remove_and_pass(Pass pass) {
  passes_.push_back(std::move(pass));
  if (passes_.size() == 1) pass_next();
}

bool Queue::has_room_for(const Pass& pass) const {
  const std::uint64_t bytes = find_held(pass.place)->size;
  return pass.cause ? can_forward(bytes, *pass.cause)
                    : context_.disk.takes_move(DiskBudget::Move::kToConsumers, bytes);
}

// A page's worth at a time, and only while the journal keeps up: a consumer may have held gigabytes.
void Queue::pass_next() {
  if (definition_.deleted) return;
  // A dead message must not hold up the redeliveries behind it. Its mark keeps it from consumers.
  for (; !passes_.empty() && passes_.front().cause && !has_room_for(passes_.front()); passes_.pop_front()) {
    put_back(passes_.front().place);
    sweep_soon();
  }
  if (passes_.empty()) return;
  if (context_.batcher.congested())
    return context_.progress_waiters.add(lifetime_.guard([this] { pass_next(); }));
  if (!has_room_for(passes_.front())) {
    return context_.disk.when_move_fits(DiskBudget::Move::kToConsumers,
                                        find_held(passes_.front().place)->size,
                                        lifetime_.guard([this] { pass_next(); }));
  }
  std::vector<std::string> keys;
  std::uint64_t bytes = 0;
  const std::uint64_t max_bytes = context_.cache.page_bytes(context_.loader.waiting());
  for (auto pass = passes_.begin(); pass != passes_.end() && bytes < max_bytes && keys.size() < kPageRows;
       ++pass) {
    keys.push_back(key_of_held(pass->place));
    bytes += find_held(pass->place)->size;
  }
  context_.loader.get(Table::kMessages, std::move(keys), lifetime_.guard([this](Tables::Values values) {
    if (definition_.deleted) return;
    for (auto value = values.begin(); value != values.end() && has_room_for(passes_.front()); ++value)
      pass_one(std::move(*value).value_or(""));
    context_.batcher.split_if_large();
    pass_next();
  }));
}

void Queue::pass_one(std::string value) {
  const Pass pass = std::move(passes_.front());
  passes_.pop_front();
  Message message = message_in(definition_.name, {key_of_held(pass.place), std::move(value)});
  remove(pass.place);
  if (message.unreadable) {
    forward(std::move(message), DeadCause::kUnreadable);
  } else {
    pass.then(std::move(message));
  }
}

}  // namespace baton::queues
