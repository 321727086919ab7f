#include "broker/queues/shared_bodies.h"

#include <utility>
#include <vector>

#include "broker/queues/stored.h"

namespace baton::queues {
namespace {

constexpr Duration kCollectionDelay = 20ms;
constexpr std::size_t kCollectionBytes = 64 * kKiB;

void put_number(Changes& changes, const std::string& key, std::uint64_t number) {
  std::string value;
  put_varint(value, number);
  changes.put(key, value);
}

}  // namespace

void SharedBodies::start(std::uint64_t first_uncollected) {
  first_uncollected_ = first_uncollected;
  collect_soon();
}

std::uint64_t SharedBodies::store(const Message& message, std::uint64_t references) {
  const std::uint64_t id = batcher_.new_id();
  batcher_.changes().insert(body_key(id), message_head(message, false), message.payload);
  put_number(batcher_.changes(), state_key(StateRow::kReferences, id), references);
  return id;
}

void SharedBodies::release(std::uint64_t body_id) {
  if (released_.empty()) {
    // The ID is taken now, since the header that records it may be written before this row.
    batcher_.before_append([this, id = batcher_.new_id()] {
      batcher_.changes().put(state_key(StateRow::kReleased, id), std::exchange(released_, {}));
    });
    batcher_.after_commit([this] { collect_soon(); });
  }
  put_varint(released_, body_id);
}

void SharedBodies::collect_soon() {
  if (round_) {
    another_round_ = true;
    return;
  }
  round_ = loop_.after(kCollectionDelay, [this] {
    another_round_ = false;
    loader_.scan({.from = state_key(StateRow::kReleased, first_uncollected_),
                  .to = state_key(StateRow::kReferences),
                  .max_bytes = kCollectionBytes},
                 [this](Rows released) { collect(std::move(released)); });
  });
}

void SharedBodies::collect(Rows released) {
  if (released.rows.empty()) return end_round();
  another_round_ = another_round_ || released.more;
  std::map<std::uint64_t, std::uint64_t> lost;
  for (const Row& row : released.rows)
    for (ByteReader ids(row.value); !ids.rest().empty();) ++lost[ids.varint()];
  std::vector<std::string> keys;
  keys.reserve(lost.size());
  for (const auto& [id, references] : lost) keys.push_back(state_key(StateRow::kReferences, id));

  loader_.get(Table::kState, std::move(keys),
              [this, lost = std::move(lost), rows = std::move(released.rows)](const Tables::Values& counts) {
                count_down(lost, counts);
                for (const Row& row : rows) batcher_.changes().erase(row.key);
                first_uncollected_ = last_number(rows.back().key) + 1;
                put_number(batcher_.changes(), state_key(StateRow::kCollected), first_uncollected_);
                // The next round must read the counts that this one wrote.
                batcher_.after_commit([this] { end_round(); });
              });
}

void SharedBodies::count_down(const std::map<std::uint64_t, std::uint64_t>& lost,
                              const Tables::Values& counts) {
  Changes& changes = batcher_.changes();
  auto stored = counts.begin();
  for (const auto& [id, references] : lost) {
    const std::uint64_t count = ByteReader((stored++)->value_or("")).varint();
    if (count > references) {
      put_number(changes, state_key(StateRow::kReferences, id), count - references);
    } else {
      changes.erase(state_key(StateRow::kReferences, id));
      changes.remove(body_key(id));
    }
  }
}

void SharedBodies::end_round() {
  round_.reset();
  if (another_round_) collect_soon();
}

}  // namespace baton::queues
