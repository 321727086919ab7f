#include "broker/queues/disk_reader.h"

#include <iterator>
#include <utility>

namespace baton::queues {
namespace {

constexpr std::size_t kMaxRunningReads = 4;
// Reservations are dropped on any thread, and nobody is told, so waiting reads look again after this time.
constexpr Duration kMemoryPollInterval = 2ms;

}  // namespace

void DiskReader::scan_messages(Scan scan, std::uint64_t largest_row, OnRows done) {
  scan.table = Table::kMessages;
  const std::uint64_t most_bytes = scan.max_bytes + largest_row;
  auto answer = lifetime_.guard([this, most_bytes, done = std::move(done)](Rows found) {
    LoadedRows loaded{.more = found.more};
    loaded.rows.reserve(found.rows.size());
    for (Row& row : found.rows) loaded.rows.push_back(count(std::move(row.key), std::move(row.value)));
    finish_message_read(most_bytes);
    done(std::move(loaded));
  });
  message_reads_.push_back({most_bytes, [this, scan = std::move(scan), answer = std::move(answer)]() mutable {
                              tables_.scan(std::move(scan), std::move(answer));
                            }});
  start_message_reads();
}

void DiskReader::get_messages(std::vector<std::string> keys, std::uint64_t bytes, OnRows done) {
  message_reads_.push_back(plan_get(std::move(keys), bytes, std::move(done)));
  start_message_reads();
}

void DiskReader::get_messages_first(std::vector<std::string> keys, std::uint64_t bytes, OnRows done) {
  message_reads_.push_front(plan_get(std::move(keys), bytes, std::move(done)));
  start_message_reads();
}

DiskReader::MessageRead DiskReader::plan_get(std::vector<std::string> keys, std::uint64_t bytes,
                                             OnRows done) {
  auto answer = lifetime_.guard([this, keys, bytes, done = std::move(done)](Tables::Values values) mutable {
    LoadedRows loaded;
    loaded.rows.reserve(keys.size());
    for (std::size_t i = 0; i < keys.size(); ++i)
      loaded.rows.push_back(count(std::move(keys[i]), std::move(values[i]).value_or("")));
    finish_message_read(bytes);
    done(std::move(loaded));
  });
  return {bytes, [this, keys = std::move(keys), answer = std::move(answer)]() mutable {
            tables_.get(Table::kMessages, std::move(keys), std::move(answer));
          }};
}

LoadedRow DiskReader::count(std::string key, std::string value) {
  Reservation reservation = memory_.reserve(value.capacity());
  return {std::move(key), Buffer(std::move(value), std::move(reservation))};
}

void DiskReader::finish_message_read(std::uint64_t most_bytes) {
  --running_message_reads_;
  running_bytes_ -= most_bytes;
  start_message_reads();
}

void DiskReader::start_message_reads() {
  using For = MemoryBudget::For;
  while (running_message_reads_ < kMaxRunningReads && !message_reads_.empty()) {
    if (!memory_.has_room(For::kConsumers)) return wait_for_memory();
    const std::uint64_t bytes = running_bytes_ + message_reads_.front().most_bytes;
    if (running_message_reads_ > 0 && !memory_.has_room(For::kConsumers, bytes)) return;
    const Task start = std::move(message_reads_.front().start);
    message_reads_.pop_front();
    out_of_memory_since_.reset();
    ++running_message_reads_;
    running_bytes_ = bytes;
    start();
  }
}

void DiskReader::wait_for_memory() {
  if (!out_of_memory_since_) out_of_memory_since_ = loop_.now();
  if (poll_) return;
  poll_ = loop_.after(kMemoryPollInterval, [this] {
    poll_.reset();
    free_memory_();
    start_message_reads();
  });
}

Duration DiskReader::waiting_for_memory() const {
  return out_of_memory_since_ ? elapsed(*out_of_memory_since_, loop_.now()) : 0ms;
}

template <typename Done>
auto DiskReader::state_answer(Done done) {
  return lifetime_.guard([this, done = std::move(done)](auto result) {
    --running_state_reads_;
    start_state_reads();
    done(std::move(result));
  });
}

void DiskReader::scan_state(Scan scan, std::function<void(Rows)> done) {
  state_reads_.emplace_back([this, scan = std::move(scan), done = std::move(done)]() mutable {
    tables_.scan(std::move(scan), state_answer(std::move(done)));
  });
  start_state_reads();
}

void DiskReader::get_state(std::vector<std::string> keys, std::function<void(Tables::Values)> done) {
  state_reads_.emplace_back([this, keys = std::move(keys), done = std::move(done)]() mutable {
    tables_.get(Table::kState, std::move(keys), state_answer(std::move(done)));
  });
  start_state_reads();
}

void DiskReader::scan_all_state(std::string from, std::string to, std::function<void(std::vector<Row>)> done,
                                std::vector<Row> found) {
  Scan range{.from = std::move(from), .to = to};
  scan_state(std::move(range),
             [this, to = std::move(to), done = std::move(done), found = std::move(found)](Rows page) mutable {
               found.insert(found.end(), std::make_move_iterator(page.rows.begin()),
                            std::make_move_iterator(page.rows.end()));
               if (!page.more) return done(std::move(found));
               std::string next = found.back().key + '\0';
               scan_all_state(std::move(next), std::move(to), std::move(done), std::move(found));
             });
}

void DiskReader::start_state_reads() {
  while (running_state_reads_ < kMaxRunningReads && !state_reads_.empty()) {
    const Task start = std::move(state_reads_.front());
    state_reads_.pop_front();
    ++running_state_reads_;
    start();
  }
}

}  // namespace baton::queues
