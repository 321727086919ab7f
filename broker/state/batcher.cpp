#include "broker/state/batcher.h"

#include <algorithm>
#include <utility>

#include "base/assert.h"

namespace baton {
namespace {

constexpr std::size_t kLargeBatchBytes = kMiB;
constexpr std::size_t kCongestedBytes = 16 * kMiB;
constexpr Duration kLinger = 2ms;
constexpr Duration kLongestLinger = 20ms;

}  // namespace

Batcher::Batcher(Scheduler& loop, Store& store, Task on_progress)
    : loop_(loop), store_(store), on_progress_(std::move(on_progress)) {
  // A journal that never had an entry has no older member to consider.
  if (store_.progress().appended == LogIndex{}) header_.level = kHighestFeatureLevel;
  store_.observe(lifetime_.guard([this] { advance(); }));
}

Changes& Batcher::changes() {
  // Under load one batch is much like the last, and growing it step by step would copy every payload again.
  if (changes_.empty()) changes_.reserve(expected_bytes_);
  linger();
  return changes_;
}

void Batcher::linger() {
  if (opened_at_) return;
  opened_at_ = loop_.now();
  // The timer is left to run out rather than set for each batch, which would cost a system call.
  if (!linger_timer_) linger_timer_ = loop_.after(kLinger, [this] { check_lingering(); });
}

void Batcher::check_lingering() {
  linger_timer_.reset();
  if (!opened_at_) return;
  // A producer that waits for its outcome, or has just got it, is about to send again. A sync started now
  // would stand in front of that message.
  const Instant now = loop_.now();
  const bool more_expected = !uncommitted_.empty() || now - last_confirmed_at_ < kLinger;
  if (now - *opened_at_ < (more_expected ? kLongestLinger : kLinger)) {
    linger_timer_ = loop_.after(kLinger, [this] { check_lingering(); });
  } else {
    hurry();
  }
}

void Batcher::hurry() {
  if (std::exchange(hurried_, true)) return;
  loop_.post(lifetime_.guard([this, batch = open()] {
    if (batch != open() || !steps_.empty()) return;
    const bool writes = !changes_.empty() || !before_append_.empty();
    append();
    if (!writes) advance();
  }));
}

void Batcher::split_if_large() {
  if (steps_.empty() && changes_.bytes().size() >= kLargeBatchBytes) append();
}

void Batcher::do_in_steps(std::function<bool()> step) {
  steps_.push_back(std::move(step));
  if (steps_.size() == 1) take_step();
}

void Batcher::take_step() {
  if (steps_.empty()) return;
  if (!steps_.front()()) steps_.pop_front();
  if (steps_.empty()) return split_if_large();
  loop_.post(lifetime_.guard([this] {
    take_step();
    // A hurry() that came during the steps has been passed over.
    if (!steps_.empty()) return;
    hurried_ = false;
    hurry();
  }));
}

void Batcher::close() {
  while (!steps_.empty())
    if (!steps_.front()()) steps_.pop_front();
  append();
  closed_ = true;
  loop_.post(lifetime_.guard([this] { advance(); }));
}

void Batcher::before_append(Task task) {
  linger();
  before_append_.push_back(std::move(task));
}

void Batcher::after_commit(Task task) {
  linger();
  open_.committed.push_back(std::move(task));
}

void Batcher::when_committed(Task task) {
  hurry();
  open_.committed.push_back(std::move(task));
}

void Batcher::when_confirmed(Task task) {
  hurry();
  open_.confirmed.push_back(std::move(task));
}

bool Batcher::congested() const {
  return !steps_.empty() || store_.progress().uncommitted_bytes >= kCongestedBytes;
}

void Batcher::write_header() {
  if (std::exchange(header_batch_, open()) != open()) {
    before_append([this] { changes_.put(HeaderRow::kKey, header_.encode()); });
  }
}

void Batcher::raise_feature_level(FeatureLevel level) {
  BATON_ASSERT(level > header_.level && level <= kHighestFeatureLevel, "from {} to {}", number(header_.level),
               number(level));
  header_.level = level;
  write_header();
  hurry();
}

std::uint64_t Batcher::new_id() {
  write_header();
  return header_.next_id++;
}

void Batcher::append() {
  while (!before_append_.empty())
    for (const Task& task : std::exchange(before_append_, {})) task();
  // A new journal's first entry records its level, whatever else the entry holds.
  if (!changes_.empty() && store_.progress().appended == LogIndex{} && header_batch_ != open())
    changes_.put(HeaderRow::kKey, header_.encode());
  Changes changes = std::exchange(changes_, {});
  expected_bytes_ = std::min(changes.bytes().size(), kLargeBatchBytes) * 9 / 8;
  const Batch following{static_cast<std::uint64_t>(open()) + 1};
  Waiting batch = std::exchange(open_, {.number = following});
  opened_at_.reset();
  hurried_ = false;
  if (closed_) return;
  batch.index = changes.empty() ? store_.progress().appended : store_.append(std::move(changes));
  uncommitted_.push_back(std::move(batch));
}

void Batcher::advance() {
  const Progress& progress = store_.progress();
  while (!progress.paused && !uncommitted_.empty() && uncommitted_.front().index <= progress.committed) {
    Waiting batch = std::move(uncommitted_.front());
    uncommitted_.pop_front();
    committed_ = batch.number;
    for (const Task& task : std::exchange(batch.committed, {})) task();
    if (!batch.confirmed.empty()) unconfirmed_.push_back(std::move(batch));
  }
  while (!progress.paused && !unconfirmed_.empty() && unconfirmed_.front().index <= progress.confirmed) {
    const Waiting batch = std::move(unconfirmed_.front());
    unconfirmed_.pop_front();
    last_confirmed_at_ = loop_.now();
    for (const Task& task : batch.confirmed) task();
  }
  if (!progress.paused) on_progress_();
}

}  // namespace baton
