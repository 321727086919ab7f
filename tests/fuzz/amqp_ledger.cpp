#include "tests/fuzz/amqp_ledger.h"

#include <algorithm>

#include "base/error.h"

namespace baton::fuzz {
namespace {

constexpr std::size_t kMarkBytes = 8;

// Empty if the payload has no mark.
std::string_view from_mark_on(std::string_view payload) {
  const std::string_view tail = payload.substr(std::min(payload.find("<#"), payload.size()));
  return tail.size() < kMarkBytes ? std::string_view{} : tail;
}

}  // namespace

std::string Ledger::new_mark(bool may_be_dropped) {
  return fmt::format("<#{}{:05x}", may_be_dropped ? 'd' : 'k', ++marks_);
}

Fate& Ledger::fate_of(std::string_view payload) {
  const std::string_view mark = from_mark_on(payload).substr(0, kMarkBytes);
  return mark.empty() || lost_track_ ? unmarked_ : fates_[std::string(mark)];
}

Fate& Ledger::on_sent(std::string_view payload, std::string_view address) {
  Fate& fate = fate_of(payload);
  if (&fate == &unmarked_) return fate;
  fate.tail = from_mark_on(payload);
  // After the message ID come a null user ID and the `to`.
  const bool relayed = address.empty() && fate.tail.compare(kMarkBytes, 4, "\x40\xa1\x01q") == 0;
  fate.audited = fate.tail.starts_with("<#k") && (address == kAuditedQueue || relayed);
  return fate;
}

Fate& Ledger::on_delivered(std::string_view payload, bool browsing) {
  Fate& fate = fate_of(payload);
  if (fate.audited && fate.consumed && !browsing)
    throw Error("message {:.8} was delivered after it was consumed", fate.tail);
  fate.delivered = true;
  return fate;
}

void Ledger::check_intact(const Fate& fate, std::string_view whole_payload) const {
  if (!lost_track_ && &fate != &unmarked_ && from_mark_on(whole_payload) != fate.tail)
    throw Error("message {:.8} is not as it was sent", from_mark_on(whole_payload));
}

void Ledger::check_left_waiting(std::uint64_t available) const {
  if (!lost_track_ && available > grouped_)
    throw Error("a consumer that is ready does not get the messages that wait");
}

void Ledger::audit(const std::vector<std::string>& queued) {
  if (lost_track_) return;
  std::map<const Fate*, int> copies;
  for (const std::string& payload : queued) {
    const Fate& fate = fate_of(payload);
    check_intact(fate, payload);
    ++copies[&fate];
  }
  for (const auto& [mark, fate] : fates_) {
    const int left = copies[&fate];
    if ((fate.delivered || left > 0) && fate.may_be_stored == 0)
      throw Error("message {} was stored, though it was refused or never committed", mark);
    if (!fate.audited) continue;
    if (fate.stored && fate.may_be_consumed == 0 && left == 0) throw Error("message {} was lost", mark);
    if (left > (fate.consumed ? 0 : 1))
      throw Error("message {} is queued {} times{}", mark, left,
                  fate.consumed ? " after it was consumed" : "");
  }
}

std::uint64_t Ledger::consumed() const {
  return std::ranges::count_if(
      fates_, [](const auto& entry) { return entry.second.audited && entry.second.consumed; });
}

}  // namespace baton::fuzz
