#include "broker/admin/queue_history.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace baton::admin {
namespace {

constexpr Duration kHistoryTick = 100ms;
constexpr std::uint32_t kTicksPerSecond = 1s / kHistoryTick;
constexpr std::uint32_t kHistoryTicks = QueueHistory::kLength / kHistoryTick;
constexpr std::size_t kAllSamples = QueueHistory::kLength / QueueHistory::kSpacing + 2;
// These are never thinned out, since the rates come from them.
constexpr std::size_t kRecentSamples = QueueHistory::kRateWindow / QueueHistory::kSpacing + 2;

std::uint32_t ticks_before(std::uint32_t time, std::uint32_t ticks) { return time - std::min(time, ticks); }

}  // namespace

QueueHistory::Tick QueueHistory::tick_of(Instant time) const {
  return static_cast<Tick>(elapsed(start_, time) / kHistoryTick);
}

void QueueHistory::begin_pass(Instant now) {
  pass_ = {.time = tick_of(now), .added = all_.latest.added};
  pass_keeps_ = passes_ == 0 || pass_.time - kept_at_ >= kSpacing / kHistoryTick;
  if (pass_keeps_) kept_at_ = pass_.time;
  busy_in_pass_ = 0;
}

// A queue that the first pass finds was there before. One that comes later began empty.
QueueHistory::Samples QueueHistory::samples_of_new_queue(Sample latest) const {
  return {passes_ == 0 ? latest : Sample{.time = all_.latest.time}};
}

void QueueHistory::record(std::uint64_t queue_id, Counts counts) {
  const Sample sample{pass_.time, static_cast<std::uint32_t>(counts.added), counts.depth};
  Series& series = queues_[queue_id];
  if (series.samples.empty()) {
    series.samples = samples_of_new_queue(sample);
    series.latest = series.samples.front();
  }
  pass_.depth += sample.depth;
  pass_.added += sample.added - series.latest.added;
  series.latest = sample;
  if (pass_keeps_)
    append(series.samples, sample,
           std::clamp(kMaxSamples / std::max<std::size_t>(busy_, 1), kFewestSamples, kAllSamples));
  if (series.samples.size() > 2) ++busy_in_pass_;
}

void QueueHistory::end_pass() {
  all_.latest = pass_;
  busy_ = busy_in_pass_;
  ++passes_;
  if (!pass_keeps_) return;
  append(all_.samples, pass_, kAllSamples);
  std::erase_if(queues_, [this](const auto& entry) { return entry.second.latest.time != pass_.time; });
}

void QueueHistory::append(Samples& samples, Sample sample, std::size_t most) {
  if (!samples.empty() && samples.back().time == sample.time) samples.pop_back();
  const auto is_same = [&](const Sample& other) {
    return other.added == sample.added && other.depth == sample.depth;
  };
  if (samples.size() >= 2 && std::all_of(samples.end() - 2, samples.end(), is_same)) samples.pop_back();
  samples.push_back(sample);
  while (samples.size() > 2 && samples[1].time + kHistoryTicks <= sample.time) samples.erase(samples.begin());
  while (samples.size() > most) {
    // Drop the one whose loss leaves the smallest gap.
    const auto gap = [&](std::size_t i) { return samples[i + 1].time - samples[i - 1].time; };
    std::size_t densest = 1;
    for (std::size_t i = 2; i + kRecentSamples < samples.size(); ++i)
      if (gap(i) < gap(densest)) densest = i;
    samples.erase(samples.begin() + static_cast<std::ptrdiff_t>(densest));
  }
  if (samples.capacity() > 2 * samples.size()) samples.shrink_to_fit();
}

// On the line between its neighbours. For a time before the first sample, that sample.
QueueHistory::Sample QueueHistory::sample_at(const Samples& samples, Sample latest, Tick time) {
  const auto next = std::ranges::upper_bound(samples, time, {}, &Sample::time);
  if (next == samples.begin()) return samples.front();
  const Sample before = *std::prev(next);
  const Sample after = next == samples.end() ? latest : *next;
  if (after.time <= before.time) return before;
  const double share = static_cast<double>(time - before.time) / (after.time - before.time);
  return {time, before.added + static_cast<std::uint32_t>(std::llround(share * (after.added - before.added))),
          static_cast<std::uint64_t>(std::llround(
              std::lerp(static_cast<double>(before.depth), static_cast<double>(after.depth), share)))};
}

QueueHistory::Rates QueueHistory::rates_between(Sample earlier, Sample later) {
  const double seconds = std::max<double>(later.time - earlier.time, kTicksPerSecond) / kTicksPerSecond;
  const double grown = static_cast<double>(later.depth) - static_cast<double>(earlier.depth);
  // Between two samples both figures are rounded, which must not make a rate negative.
  const double added = std::max<double>(later.added - earlier.added, grown);
  return {added / seconds, (added - grown) / seconds};
}

QueueHistory::Rates QueueHistory::rates(std::uint64_t queue_id, Counts counts, Instant now) const {
  const Sample latest{tick_of(now), static_cast<std::uint32_t>(counts.added), counts.depth};
  const auto found = queues_.find(queue_id);
  if (found == queues_.end()) return rates_between(samples_of_new_queue(latest).front(), latest);
  return rates_between(
      sample_at(found->second.samples, latest, ticks_before(latest.time, kRateWindow / kHistoryTick)),
      latest);
}

std::vector<QueueHistory::Point> QueueHistory::points_of(const Samples& samples, Sample latest, Tick now) {
  Sample before = sample_at(samples, latest, ticks_before(latest.time, kHistoryTicks));
  std::vector<Point> points{{(now - before.time) * kHistoryTick, before.depth}};
  const auto add = [&](Sample sample) {
    points.push_back({(now - sample.time) * kHistoryTick, sample.depth, rates_between(before, sample)});
    before = sample;
  };
  // A rate over a moment would be mostly noise, so a sample just before the latest is left out.
  for (const Sample& sample : samples)
    if (sample.time > before.time && sample.time + 2 * kTicksPerSecond <= latest.time) add(sample);
  add(latest);
  return points;
}

std::vector<QueueHistory::Point> QueueHistory::points(std::uint64_t queue_id, Counts counts,
                                                      Instant now) const {
  const Sample latest{tick_of(now), static_cast<std::uint32_t>(counts.added), counts.depth};
  const auto found = queues_.find(queue_id);
  return points_of(found == queues_.end() ? samples_of_new_queue(latest) : found->second.samples, latest,
                   latest.time);
}

std::vector<QueueHistory::Point> QueueHistory::points_of_all(Instant now) const {
  return passes_ == 0 ? std::vector<Point>{} : points_of(all_.samples, all_.latest, tick_of(now));
}

std::size_t QueueHistory::sample_count() const {
  std::size_t count = 0;
  for (const auto& [id, series] : queues_) count += series.samples.size();
  return count;
}

}  // namespace baton::admin
