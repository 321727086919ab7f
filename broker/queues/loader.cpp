#include "broker/queues/loader.h"

#include <iterator>
#include <utility>

namespace baton::queues {

template <typename Done>
auto Loader::answer(Done done) {
  return lifetime_.guard([this, done = std::move(done)](auto result) {
    --running_;
    start_reads();
    done(std::move(result));
  });
}

void Loader::scan(Scan scan, std::function<void(Rows)> done) {
  waiting_.emplace_back([this, scan = std::move(scan), done = std::move(done)]() mutable {
    tables_.scan(std::move(scan), answer(std::move(done)));
  });
  start_reads();
}

void Loader::get(Table table, std::vector<std::string> keys, std::function<void(Tables::Values)> done) {
  waiting_.emplace_back([this, table, keys = std::move(keys), done = std::move(done)]() mutable {
    tables_.get(table, std::move(keys), answer(std::move(done)));
  });
  start_reads();
}

void Loader::scan_state(std::string from, std::string to, std::function<void(std::vector<Row>)> done,
                        std::vector<Row> found) {
  Scan range{.table = Table::kState, .from = std::move(from), .to = to};
  scan(std::move(range),
       [this, to = std::move(to), done = std::move(done), found = std::move(found)](Rows page) mutable {
         found.insert(found.end(), std::make_move_iterator(page.rows.begin()),
                      std::make_move_iterator(page.rows.end()));
         if (!page.more) return done(std::move(found));
         std::string next = found.back().key + '\0';
         scan_state(std::move(next), std::move(to), std::move(done), std::move(found));
       });
}

void Loader::start_reads() {
  constexpr std::size_t kMaxRunning = 4;
  while (running_ < kMaxRunning && !waiting_.empty()) {
    if (!memory_.has_room(MemoryBudget::For::kConsumers)) {
      if (!out_of_memory_since_) out_of_memory_since_ = loop_.now();
      poll_ = loop_.after(5ms, [this] { start_reads(); });
      return;
    }
    out_of_memory_since_.reset();
    const Task read = std::move(waiting_.front());
    waiting_.pop_front();
    ++running_;
    read();
  }
}

}  // namespace baton::queues
