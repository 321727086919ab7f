#include "broker/queues/shared_bodies.h"

#include <cstdlib>
#include <utility>
#include <vector>

#include "broker/queues/stored.h"

namespace baton::queues {
namespace {

constexpr Duration kCollectionDelay = 20ms;
constexpr std::size_t kCollectionBytes = 64 * kKiB;
// Reading a smaller body again costs little more than making it findable in memory when it is published.
constexpr std::uint64_t kRememberedBodyBytes = 4 * kKiB;
// No body has this ID. It is written only from feature level 2.
constexpr std::uint64_t kGained = 0;

void put_number(Changes& changes, const std::string& key, std::uint64_t number) {
  std::string value;
  put_varint(value, number);
  changes.put(key, value);
}

void put_references(Changes& changes, std::uint64_t body_id, std::uint64_t references, std::uint64_t parts) {
  std::string value;
  put_varint(value, references);
  if (parts > 0) put_varint(value, parts);
  changes.put(state_key(StateRow::kReferences, body_id), value);
}

}  // namespace

void SharedBodies::start(std::uint64_t first_uncollected) {
  first_uncollected_ = first_uncollected;
  collect_soon();
}

StoredMessage SharedBodies::share_moved(Message message, std::uint64_t rows, Reference body) {
  if (body.body_id == 0 || !rows_can_have_heads()) return share(std::move(message), rows, true);
  note(body.body_id, static_cast<std::int64_t>(rows));
  const bool head_only = message.size() != body.size;
  return {std::make_shared<Message>(std::move(message)), body, true, head_only};
}

StoredMessage SharedBodies::share(Message message, std::uint64_t rows, bool likely_to_move) {
  const std::uint64_t size = message.payload.size();
  const bool huge = message.parts || size >= kHugeBodyBytes;
  const bool large = rows_can_have_heads() && (huge || size >= kLargeBodyBytes);
  const bool even_for_one = large && (likely_to_move || huge);
  // A schedule needs the head in its own rows.
  const bool own_head = large || message.scheduled();
  if (rows < (even_for_one ? 1U : 2U) || (own_head && !rows_can_have_heads()))
    return {std::make_shared<Message>(std::move(message))};

  const Reference body = store(message, rows);
  if (body.size >= kRememberedBodyBytes) in_memory_.remember(body.body_id, message);
  return {std::make_shared<Message>(std::move(message)), body, own_head};
}

Reference SharedBodies::store(Message& message, std::uint64_t references) {
  const Reference body{message.parts ? message.parts->id : batcher_.new_id(), message.size()};
  batcher_.changes().insert(body_key(body.body_id), body_head(message), message.payload);
  if (message.parts) {
    parts_.on_body_stored(body.body_id);
    // Copies of a stored message may stay in memory for long, and may be dropped on another thread.
    Parts without_hold = *message.parts;
    without_hold.hold.reset();
    message.parts = std::make_shared<Parts>(std::move(without_hold));
  }
  if (references > 1 || message.parts)
    put_references(batcher_.changes(), body.body_id, references, message.parts ? message.parts->count : 0);
  return body;
}

void SharedBodies::note(std::uint64_t body_id, std::int64_t change) {
  if (notes_.empty()) {
    // The ID is taken now, since the header that records it may be written before this row.
    batcher_.before_append([this, row_id = batcher_.new_id()] { write_notes(row_id); });
    batcher_.after_commit([this] { collect_soon(); });
  }
  // A move removes one reference and then adds one, which cancel out here.
  if (notes_.empty() || notes_.back().body_id != body_id) notes_.push_back({body_id});
  notes_.back().change += change;
}

// The row has a body's ID for each reference that it lost, and kGained and the ID for each that it gained.
void SharedBodies::write_notes(std::uint64_t row_id) {
  std::string row;
  for (const auto [body_id, change] : std::exchange(notes_, {})) {
    for (std::int64_t left = std::abs(change); left > 0; --left) {
      if (change > 0) put_varint(row, kGained);
      put_varint(row, body_id);
    }
  }
  if (!row.empty()) batcher_.changes().put(state_key(StateRow::kReleased, row_id), row);
}

void SharedBodies::collect_soon() {
  if (round_) {
    another_round_ = true;
    return;
  }
  round_ = loop_.after(kCollectionDelay, [this] {
    another_round_ = false;
    disk_.scan_state({.from = state_key(StateRow::kReleased, first_uncollected_),
                      .to = state_key(StateRow::kReferences),
                      .max_bytes = kCollectionBytes},
                     [this](Rows notes) { collect(std::move(notes)); });
  });
}

void SharedBodies::collect(Rows notes) {
  if (notes.rows.empty()) return end_round();
  another_round_ = another_round_ || notes.more;
  std::map<std::uint64_t, std::int64_t> changes;
  for (const Row& row : notes.rows) {
    for (ByteReader ids(row.value); !ids.rest().empty();) {
      if (const std::uint64_t id = ids.varint(); id == kGained) {
        ++changes[ids.varint()];
      } else {
        --changes[id];
      }
    }
  }
  std::vector<std::string> keys;
  keys.reserve(changes.size());
  for (const auto& [id, change] : changes) keys.push_back(state_key(StateRow::kReferences, id));

  disk_.get_state(std::move(keys), [this, changes = std::move(changes),
                                    rows = std::move(notes.rows)](const Tables::Values& counts) {
    apply(changes, counts);
    for (const Row& row : rows) batcher_.changes().erase(row.key);
    first_uncollected_ = last_number(rows.back().key) + 1;
    put_number(batcher_.changes(), state_key(StateRow::kCollected), first_uncollected_);
    // The next round must read the counts that this one wrote.
    batcher_.after_commit([this] { end_round(); });
  });
}

void SharedBodies::apply(const std::map<std::uint64_t, std::int64_t>& changes, const Tables::Values& counts) {
  Changes& batch = batcher_.changes();
  auto next_count = counts.begin();
  for (const auto& [id, change] : changes) {
    const std::optional<std::string>& stored = *next_count++;
    ByteReader row(stored ? std::string_view(*stored) : std::string_view());
    const std::int64_t count = (stored ? static_cast<std::int64_t>(row.varint()) : 1) + change;
    const std::uint64_t parts = row.rest().empty() ? 0 : row.varint();
    if (count > 0) {
      put_references(batch, id, static_cast<std::uint64_t>(count), parts);
    } else {
      if (stored) batch.erase(state_key(StateRow::kReferences, id));
      batch.remove(body_key(id));
      if (parts > 0) parts_.on_body_removed(id, parts);
    }
  }
}

void SharedBodies::end_round() {
  round_.reset();
  if (another_round_) collect_soon();
}

}  // namespace baton::queues
