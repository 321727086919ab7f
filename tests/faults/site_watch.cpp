#include "tests/faults/site_watch.h"

#include <nlohmann/json.hpp>

#include "tests/faults/status.h"

namespace baton::faults {
namespace {

constexpr Duration kPauseBetweenSightings = 50ms;

}  // namespace

SiteWatch::SiteWatch(const std::vector<test::Member*>& members) {
  for (const test::Member* member : members) {
    threads_.emplace_back([this, member](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(kPauseBetweenSightings)) ask(*member);
    });
  }
}

std::vector<Sighting> SiteWatch::finish() {
  threads_.clear();
  return std::move(sightings_);
}

void SiteWatch::ask(const test::Member& member) {
  const Instant asked = std::chrono::steady_clock::now();
  const nlohmann::json status = status_of(member);
  if (status.empty() || status.at("site").is_null()) return;
  const std::lock_guard lock(mutex_);
  sightings_.push_back({.site = status.at("site").at("site"),
                        .member = member.name,
                        .serving = status.at("serving"),
                        .epoch = status.at("site").at("epoch"),
                        .sequence = status.at("sequence"),
                        .asked = asked,
                        .answered = std::chrono::steady_clock::now()});
}

}  // namespace baton::faults
