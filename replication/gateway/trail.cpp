#include "replication/gateway/trail.h"

#include "base/bytes.h"

// Each site adds up to three steps of 16 bytes: a branch's tag and a sequence, kFingerprintStep and a
// fingerprint, and the journal's ID. The first release writes only the last, and takes the others for the IDs
// of journals that are not its own.
namespace baton::gateway {
namespace {

constexpr std::uint64_t kFingerprintStep = 0;  // Neither a tag nor a journal ID starts with it.

void put_step(std::string& trail, Uuid step) {
  put_fixed(trail, step.high);
  put_fixed(trail, step.low);
}

}  // namespace

void extend_trail(std::string& trail, const JournalCopy& from, const std::optional<BranchId>& branch,
                  std::uint64_t sequence) {
  trail.reserve(trail.size() + 3 * sizeof(Uuid));
  if (branch) put_step(trail, {tag_of(*branch), sequence});
  put_step(trail, {kFingerprintStep, from.fingerprint});
  put_step(trail, from.journal_id.uuid);
}

Visit visit_of(std::string_view trail, const JournalCopy& copy, const BranchEnds* stored) {
  Visit visit = Visit::kNever;
  // What the steps before a journal's ID have shown.
  bool other_branch = false;
  bool other_fingerprint = false;
  // Set if the message's branch is ours but its end is not known exactly.
  const BranchEnd* inexact = nullptr;
  for (ByteReader reader(trail); !reader.rest().empty();) {
    const Uuid step{reader.fixed<std::uint64_t>(), reader.fixed<std::uint64_t>()};
    if (is_tag(step.high)) {
      if (stored == nullptr) continue;
      const auto end = stored->find(step.high);
      other_branch = end == stored->end() || step.low >= end->second.sequence;
      if (other_branch) continue;
      if (end->second.exact) return Visit::kBefore;
      inexact = &end->second;
    } else if (step.high == kFingerprintStep) {
      other_fingerprint = step.low != copy.fingerprint;
    } else {
      const bool our_journal = step == copy.journal_id.uuid && !other_branch;
      // If the branch's end is unknown, a copy with our fingerprint may have stored more in it, and none of
      // that may be dropped.
      const bool endless = inexact != nullptr && inexact->sequence == BranchEnd::kNone;
      if (our_journal && !other_fingerprint && !endless) return Visit::kBefore;
      if (our_journal || inexact != nullptr) visit = Visit::kUnsure;
      other_branch = other_fingerprint = false;
      inexact = nullptr;
    }
  }
  return visit;
}

}  // namespace baton::gateway
