#include "broker/queues/unshipped.h"

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "broker/message/address.h"
#include "broker/queues/stored.h"

namespace baton::queues {
namespace {

// Some copies of a message are rows of their own that nothing links to the others: a backlog's, and at
// feature level 1 each subscription's copy of a scheduled message. They are written in one entry and have the
// same content. A producer may also send the same content twice, so a content stands for as many messages as
// the holder with the most of it has.
class CopyCounter {
 public:
  // `holder` is the ID of that backlog or schedule, and 0 for all other rows. False for a further copy.
  bool is_new(std::uint64_t entry, std::uint64_t holder, const Message& message) {
    if (message.parts) return true;  // A streamed message has no such copies.
    if (std::exchange(entry_, entry) != entry) counts_.clear();
    Counts& counts =
        counts_[{message.address, message.payload.size(), std::hash<std::string_view>{}(message.payload)}];
    const std::uint64_t held = ++counts.by_holder[holder];
    return std::exchange(counts.most, std::max(counts.most, held)) < held;
  }

 private:
  struct Counts {
    std::map<std::uint64_t, std::uint64_t> by_holder;
    std::uint64_t most = 0;
  };

  std::uint64_t entry_ = 0;
  std::map<std::tuple<std::string, std::size_t, std::size_t>, Counts> counts_;
};

std::optional<Reference> body_named_by(std::string_view value) {
  if (const auto sharing = decode_sharing_message(value)) return sharing->body;
  return decode_reference(value);
}

}  // namespace

void Unshipped::add_entry(const Changes& changes) {
  ++entries_;
  rows_to_come_ = 0;
  removed_.reset();
  changes.for_each([this](const Change& change) {
    switch (change.operation) {
      case Operation::kInsert:
      case Operation::kInsertWithoutValue:
        on_insert(change.key);
        break;
      case Operation::kRemove:
        on_remove(change.key);
        break;
      case Operation::kRemoveRange:
        rows_.erase(rows_.lower_bound(change.key), rows_.lower_bound(change.value));
        break;
      case Operation::kPut:
        if (rows_to_come_ > 0 && change.key == count_key_) rows_to_come_ = ByteReader(change.value).varint();
        break;
      case Operation::kErase:
      case Operation::kEraseRange:
        if (const auto moved = logged_rows(change, StateRow::kMoved)) {
          rows_to_come_ = *moved;
          coming_ = removed_;
        } else if (const auto sent = logged_rows(change, StateRow::kSent)) {
          rows_to_come_ = *sent;
          coming_ = Send{++sends_, entries_};
        }
        break;
    }
  });
}

void Unshipped::on_insert(std::string_view key) {
  if (is_part_key(key)) return;
  if (rows_to_come_ == 0) {
    rows_to_come_ = 1;
    // Becoming due needs no note in the log, since no other row gets such a key.
    coming_ =
        is_due_key(key) ? removed_ : Send{++sends_, entries_, is_scheduled_key(key) ? first_number(key) : 0};
  }
  if (is_body_key(key)) {
    count_key_ = state_key(StateRow::kReferences, first_number(key));
    return;
  }
  --rows_to_come_;
  if (coming_) rows_.emplace(key, *coming_);
}

void Unshipped::on_remove(std::string_view key) {
  removed_.reset();
  const auto found = rows_.find(key);
  if (found == rows_.end()) return;
  removed_ = found->second;
  rows_.erase(found);
}

std::uint64_t Unshipped::visit(const ReadRow& read, const std::function<bool(const Message&)>& visit) const {
  std::vector<const decltype(rows_)::value_type*> in_order;
  in_order.reserve(rows_.size());
  for (const auto& row : rows_) in_order.push_back(&row);
  std::ranges::stable_sort(in_order, {}, [](const auto* row) { return row->second.number; });

  CopyCounter copies;
  std::uint64_t last_read = 0;
  std::uint64_t unreadable = 0;
  for (const auto* row : in_order) {
    const auto& [key, send] = *row;
    if (send.number == last_read) continue;
    std::optional<std::string> value = read(key);
    if (const auto body = value ? body_named_by(*value) : std::nullopt) value = read(body_key(body->body_id));
    // A follower that catches up gets no value for a row that the live member has removed since.
    if (!value) continue;
    last_read = send.number;
    const bool in_backlog = is_backlog_copy(*value);
    const auto message = take_message(*value);
    if (!message) {
      ++unreadable;
      continue;
    }
    // A temporary address ends with its connection, so nobody could receive the message.
    if (is_temporary(message->address)) continue;
    std::uint64_t holder = message->kind == AddressKind::kTopic ? send.schedule_id : 0;
    if (in_backlog) holder = first_number(key);
    if (copies.is_new(send.entry, holder, *message) && !visit(*message)) break;
  }
  return unreadable;
}

}  // namespace baton::queues
