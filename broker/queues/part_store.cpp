#include "broker/queues/part_store.h"

#include <string>
#include <utility>

#include "base/assert.h"
#include "broker/queues/stored.h"

namespace baton::queues {
namespace {

// Over all senders. One is being synced while the next arrives.
constexpr std::uint64_t kMostUncommittedParts = 2;

}  // namespace

Handle PartStore::hold(std::uint64_t id) {
  ++held_[id].holders;
  // A handle may be dropped in the middle of an operation on the queues, so the release is posted.
  return {this, lifetime_.guard([this, id](void* /*store*/) {
            loop_.post(lifetime_.guard([this, id] { release(id); }));
          })};
}

void PartStore::release(std::uint64_t id) {
  if (--held_.at(id).holders > 0) return;
  if (const std::uint64_t count = held_.extract(id).mapped().loose_parts; count > 0) remove(id, count);
}

void PartStore::add(Parts& parts, const Buffer& bytes) {
  batcher_.changes().insert(part_key(parts.id, parts.count), kPartHead, bytes);
  parts.bytes += bytes.size();
  mark_loose(parts.id, ++parts.count);
  ++uncommitted_;
  batcher_.when_committed([this] { --uncommitted_; });
  batcher_.split_if_large();
}

bool PartStore::busy() const { return uncommitted_ >= kMostUncommittedParts; }

void PartStore::mark_loose(std::uint64_t id, std::uint64_t count) {
  held_.at(id).loose_parts = count;
  std::string value;
  put_varint(value, count);
  batcher_.changes().put(state_key(StateRow::kLooseParts, id), value);
}

void PartStore::on_body_stored(std::uint64_t id) {
  const std::uint64_t count = std::exchange(held_.at(id).loose_parts, 0);
  BATON_ASSERT(count > 0, "the parts {} are not loose", id);
  batcher_.changes().erase(state_key(StateRow::kLooseParts, id));
}

void PartStore::on_body_removed(std::uint64_t id, std::uint64_t count) {
  held_.contains(id) ? mark_loose(id, count) : remove(id, count);
}

void PartStore::remove(std::uint64_t id, std::uint64_t count) {
  Changes& changes = batcher_.changes();
  changes.remove_range(part_key(id, 0), part_key(id, count));
  changes.erase(state_key(StateRow::kLooseParts, id));
}

}  // namespace baton::queues
