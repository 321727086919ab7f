#include "broker/queues/groups.h"

#include <algorithm>

namespace baton::queues {
namespace {

// An entry in each of the two tables, and one span.
constexpr std::uint64_t kBytesPerPin = 192;

}  // namespace

Groups::Key Groups::key_of(std::string_view group) {
  return std::hash<std::string_view>{}(group) | (Key{1} << 63);
}

bool Groups::claim(std::string_view group, Place place, std::uint64_t reader_id, bool takes_all) {
  Pin& pin = find_or_pin(key_of(group), reader_id);
  if (pin.reader_id != reader_id) {
    const Span message{place.sequence, place.sequence + 1};
    Span& span = pin.passed_over.try_emplace(place.subqueue, message).first->second;
    span = covering(span, message);
    return false;
  }
  // The owner has taken all of the group up to here, so nobody will have to go back for that part.
  if (const auto subqueue = pin.passed_over.find(place.subqueue);
      takes_all && subqueue != pin.passed_over.end()) {
    Span& span = subqueue->second;
    span.from = std::max(span.from, place.sequence + 1);
    if (span.from >= span.to) pin.passed_over.erase(subqueue);
  }
  return true;
}

// A shared pin that exists always wins over a new one, since it may already stand for this group.
Groups::Key Groups::pin_key(Key group) const {
  const Key bucket = group % kBuckets;
  if (pins_.contains(bucket)) return bucket;
  if (pins_.contains(kAllOthers) || quota_.far_exceeded()) return kAllOthers;
  return pins_.size() < kMaxGroups && quota_.has_room() ? group : bucket;
}

Groups::Pin& Groups::find_or_pin(Key key, std::uint64_t reader_id) {
  if (const auto pin = pins_.find(key); pin != pins_.end()) return pin->second;
  const auto [pin, added] = pins_.try_emplace(pin_key(key), Pin{reader_id});
  if (added) {
    by_reader_[reader_id].insert(pin->first);
    charge_.resize(pins_.size() * kBytesPerPin);
  }
  return pin->second;
}

void Groups::end(std::string_view group) {
  const Key key = key_of(group);
  const auto pin = pins_.find(key);
  if (pin == pins_.end()) return;
  by_reader_.at(pin->second.reader_id).erase(key);
  unpin(key);
}

void Groups::free_all_of(std::uint64_t reader_id) {
  if (const auto keys = by_reader_.extract(reader_id))
    for (const Key key : keys.mapped()) unpin(key);
}

void Groups::unpin(Key key) {
  const auto pin = pins_.extract(key);
  charge_.resize(pins_.size() * kBytesPerPin);
  for (const auto& [subqueue, span] : pin.mapped().passed_over) on_freed_(subqueue, span);
}

}  // namespace baton::queues
