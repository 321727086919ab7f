#include "broker/queues/last_values.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/digest.h"
#include "broker/message/payload.h"
#include "broker/queues/queue.h"
#include "broker/queues/stored.pb.h"

namespace baton::queues {
namespace {

constexpr std::size_t kIndexedPerPage = 1024;
constexpr std::size_t kDigestBytes = 16;

}  // namespace

void LastValues::restore(std::string_view row) {
  stored::LastValues stored;
  if (!stored.ParseFromString(std::string(row)) || stored.key() != key_ ||
      stored.indexed_size() != kSubqueues)
    return clear_index();
  rows_ = stored.rows();
  std::ranges::copy(stored.indexed(), indexed_.begin());
}

std::uint64_t LastValues::lag() const {
  std::uint64_t lag = 0;
  for (const auto& [number, subqueue] : queue_.subqueues())
    lag += std::min(subqueue.count(), subqueue.next_sequence() - indexed_.at(number));
  return lag;
}

void LastValues::catch_up(Task done) {
  constexpr std::uint64_t kRowsPerMessage = 16;
  constexpr std::uint64_t kFewRows = 4096;
  if (rows_ > kRowsPerMessage * queue_.depth() + kFewRows) clear_index();
  done_ = std::move(done);
  for (const auto& [number, subqueue] : queue_.subqueues()) goal_.at(number) = subqueue.next_sequence();
  next_page();
}

void LastValues::next_page() {
  page_.renew();
  removed_.clear();
  context_.batcher.when_committed(page_.guard([this] {
    for (const auto& [number, subqueue] : queue_.subqueues()) {
      std::uint64_t& indexed = indexed_.at(number);
      const std::uint64_t goal = goal_.at(number);
      // Messages that have come since are in the count too, so this is safe.
      if (subqueue.count() == 0) indexed = goal;
      if (indexed >= goal) continue;
      const std::uint64_t id = queue_.definition().id;
      const std::uint64_t max_bytes = context_.cache.page_bytes(context_.disk_reader.waiting());
      const auto on_rows = [this, number, goal, max_bytes](LoadedRows found) {
        const auto decoded = [this, number, goal, rows = found.rows.size(),
                              more = found.more](const Page& page) {
          on_page(number, more || page.size() < rows ? page.back().first + 1 : goal, page);
        };
        context_.decoder.decode(queue_.definition().name, std::move(found.rows), Need::kPayloads, max_bytes,
                                page_.guard(decoded));
      };
      return context_.disk_reader.scan_messages({.from = message_key(id, {number, indexed}),
                                                 .to = message_key(id, {number, goal}),
                                                 .max_rows = kIndexedPerPage,
                                                 .max_bytes = max_bytes},
                                                std::min(subqueue.bytes(), context_.largest_row()),
                                                page_.guard(on_rows));
    }
    std::exchange(done_, {})();
  }));
}

void LastValues::on_page(std::uint8_t subqueue, std::uint64_t end, const Page& page) {
  std::vector<Keyed> keyed;
  std::vector<std::string> keys;
  const std::string prefix = state_key(StateRow::kLastValue, queue_.definition().id);
  for (const auto& [sequence, stored] : page) {
    const Message& message = *stored.message;
    if (const auto value = property_text(message.payload, key_)) {
      keys.push_back(prefix + sha256(*value).substr(0, kDigestBytes));
      keyed.push_back({keys.back(),
                       {{subqueue, sequence}, std::max(message.sent_at, message.due_at.value_or(WallTime{}))},
                       message.failed_deliveries > 0});
    }
  }
  context_.disk_reader.get_state(
      std::move(keys), page_.guard([this, keyed = std::move(keyed), end = Place{subqueue, end}](
                                       const Tables::Values& rows) { on_index(keyed, rows, end); }));
}

void LastValues::on_index(const std::vector<Keyed>& page, const Tables::Values& rows, Place end) {
  std::map<std::string_view, Latest> latest;
  replaced_.clear();
  new_rows_ = 0;
  for (std::size_t i = 0; i < page.size(); ++i) {
    const auto& [key, message, redelivered] = page[i];
    const auto [entry, first] = latest.try_emplace(key, message);
    if (first && !rows[i]) {
      ++new_rows_;
      continue;
    }
    Latest& known = entry->second;
    if (first) {
      ByteReader in(*rows[i]);
      known = {{in.fixed<std::uint8_t>(), in.varint()}, from_millis(static_cast<std::int64_t>(in.varint()))};
    }
    // Only within a subqueue is there an order, and a message that comes back after a redelivery delay has
    // left it.
    const bool same_subqueue = known.place.subqueue == message.place.subqueue;
    const bool in_order =
        same_subqueue && (message.place.subqueue % 2 == 0 || (!redelivered && message.time == known.time));
    const bool newer = in_order || message.time >= known.time;
    // If it cannot be told which is newer, both stay.
    if (known.place != message.place && (in_order || message.time != known.time))
      replaced_.push_back(newer ? known.place : message.place);
    if (newer) known = message;
  }
  latest_.clear();
  for (const auto& [key, message] : latest) latest_.push_back({std::string(key), message});
  page_end_ = end;
  remove_replaced();
}

// Their rows say whether they still exist, and which bodies they refer to.
void LastValues::remove_replaced() {
  if (replaced_.empty()) return finish_page();
  std::uint64_t bytes = 0;
  std::uint64_t count = 1;
  for (const auto& [number, subqueue] : queue_.subqueues()) {
    bytes += subqueue.bytes();
    count += subqueue.count();
  }
  const std::uint64_t average = 1 + bytes / count;
  const auto taken = static_cast<std::ptrdiff_t>(std::min<std::uint64_t>(
      1 + context_.cache.page_bytes(context_.disk_reader.waiting()) / average, replaced_.size()));
  std::vector<Place> places(replaced_.end() - taken, replaced_.end());
  replaced_.resize(replaced_.size() - places.size());
  std::vector<std::string> keys;
  keys.reserve(places.size());
  for (const Place place : places) keys.push_back(message_key(queue_.definition().id, place));

  context_.disk_reader.get_messages(
      std::move(keys), taken * average, page_.guard([this, places](const LoadedRows& found) {
        for (std::size_t i = 0; i < places.size(); ++i) {
          const LoadedRow& row = found.rows[i];
          if (row.value.empty() || removed_.contains(places[i])) continue;
          const auto reference = decode_reference(row.value);
          const StoredMessage stored = reference
                                           ? StoredMessage{.body = *reference}
                                           : context_.decoder.decode_head(queue_.definition().name, row);
          queue_.drop_replaced(places[i], {stored.body.body_id, stored.size()});
        }
        remove_replaced();
      }));
}

void LastValues::finish_page() {
  for (const auto& [key, message, redelivered] : latest_) {
    std::string row;
    put_fixed(row, message.place.subqueue);
    put_varint(row, message.place.sequence);
    put_varint(row, static_cast<std::uint64_t>(to_millis(message.time)));
    context_.batcher.changes().put(key, row);
  }
  latest_ = {};
  rows_ += new_rows_;
  indexed_.at(page_end_.subqueue) = page_end_.sequence;
  store_progress();
  next_page();
}

void LastValues::store_progress() {
  stored::LastValues row;
  row.set_key(key_);
  row.set_rows(rows_);
  row.mutable_indexed()->Add(indexed_.begin(), indexed_.end());
  context_.batcher.changes().put(state_key(StateRow::kLastValues, queue_.definition().id),
                                 row.SerializeAsString());
}

void LastValues::clear_index() {
  erase();
  rows_ = 0;
  indexed_ = {};
}

void LastValues::erase() {
  const std::uint64_t id = queue_.definition().id;
  Changes& changes = context_.batcher.changes();
  changes.erase(state_key(StateRow::kLastValues, id));
  changes.erase_range(state_key(StateRow::kLastValue, id), state_key(StateRow::kLastValue, id + 1));
}

void LastValues::on_removed(Place place) {
  if (done_) removed_.insert(place);
}

void LastValues::on_purge() {
  if (done_) next_page();
}

}  // namespace baton::queues
