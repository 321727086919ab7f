#include "broker/queues/page_loader.h"

#include <algorithm>
#include <utility>

#include "broker/queues/queue.h"

namespace baton::queues {
namespace {

constexpr std::uint64_t kMostPageRows = 1024;
constexpr std::uint64_t kFewestPageRows = 16;

std::uint64_t average_size(const Subqueue& subqueue) {
  return 1 + subqueue.bytes() / std::max<std::uint64_t>(subqueue.count(), 1);
}

}  // namespace

std::uint64_t PageLoader::page_bytes() const {
  return context_.cache.page_bytes(context_.disk_reader.waiting());
}

void PageLoader::load(Place place, Need need) {
  if (need == Need::kHeads) return read(place, need, kMostPageRows);
  // Rows that refer to bodies are small, so the scan's own limit would return far more than a page holds.
  const std::uint64_t fitting = 2 * page_bytes() / average_size(queue_.subqueues().at(place.subqueue));
  read(place, need, std::clamp(fitting, kFewestPageRows, kMostPageRows));
}

void PageLoader::read_ahead() {
  for (const auto& [number, subqueue] : queue_.subqueues()) {
    const auto head = subqueue.unknown_head();
    // Nobody waits for this read, so it must not compete for scarce memory.
    if (!head || !context_.memory.has_room(MemoryBudget::For::kProducers)) continue;
    if (queue_.distributor().consumer_count() > 0 && average_size(subqueue) <= cache_.limit()) {
      load({number, *head}, Need::kPayloads);
    } else {
      read({number, *head}, Need::kHeads, 1);
    }
  }
}

void PageLoader::read(Place place, Need need, std::size_t max_rows) {
  // The commit of a purge runs the distributor, which asks again.
  if (stopped_ || context_.batcher.committed() < purged_) return;
  if (!reads_.try_emplace(place, context_.batcher.committed()).second) return;
  const Subqueue& subqueue = queue_.subqueues().at(place.subqueue);
  const Span span = subqueue.hole_from(place.sequence);
  const std::uint64_t id = queue_.definition().id;
  context_.disk_reader.scan_messages({.from = message_key(id, place),
                                      .to = message_key(id, {place.subqueue, span.to}),
                                      .max_rows = max_rows,
                                      .max_bytes = page_bytes()},
                                     std::min(subqueue.bytes(), context_.largest_row()),
                                     lifetime_.guard([this, place, span, need](LoadedRows found) {
                                       on_rows(place, span, need, std::move(found));
                                     }));
}

void PageLoader::on_rows(Place place, Span span, Need need, LoadedRows found) {
  auto decoded = [this, place, span, rows = found.rows.size(), more = found.more](Page page) {
    const bool cut_short = more || page.size() < rows;
    const Span covered{span.from, cut_short ? page.back().first + 1 : span.to};
    on_page(place, covered, std::move(page));
  };
  context_.decoder.decode(queue_.definition().name, std::move(found.rows), need, page_bytes(),
                          lifetime_.guard(decoded));
}

void PageLoader::on_page(Place place, Span span, Page page) {
  cache_.make_room();
  queue_.subqueues().at(place.subqueue).fill(span, std::move(page));
  reads_.erase(place);
  forget_removals();
  queue_.distributor().deliver_now();
}

void PageLoader::on_purge() {
  reads_.clear();
  lifetime_.renew();
  purged_ = context_.batcher.open();
}

void PageLoader::stop() {
  stopped_ = true;
  lifetime_.renew();
}

void PageLoader::forget_removals() {
  Batch unseen = context_.batcher.committed();
  for (const auto& [place, committed] : reads_) unseen = std::min(unseen, committed);
  for (auto& [number, subqueue] : queue_.subqueues()) subqueue.forget_removals(unseen);
}

}  // namespace baton::queues
