#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "journal/log.h"
#include "quorum/quorum.h"

namespace baton {

// What an advance needs from a member.
struct Claimant {
  Scheduler& loop;
  Log& log;
  Quorum& quorum;
  Registration self;
  std::function<std::uint64_t()> random = random_number;
};

// One attempt to raise the activation sequence: store `pending`, claim the record, store `held`. A crash or
// destruction between any two steps is safe.
//
// The journal must be eligible under `view`, with two exceptions: without a record, a journal that was never
// in a group creates one, and Cause::kForced skips the check and leaves no lock. After an error the claim may
// still have landed, so the caller reads again and decides anew. `done` may destroy the Advance.
class Advance {
 public:
  // If the journal is empty, its first entry puts it at `new_journal_level`.
  Advance(Claimant claimant, QuorumView view, Cause cause, Done done,
          FeatureLevel new_journal_level = kHighestFeatureLevel);

  // The name of the lock that the claim creates.
  [[nodiscard]] const std::string& lock() const { return record_.lock; }

 private:
  [[nodiscard]] Sequence next_sequence() const;
  void store_pending();
  void claim();
  void store_held();
  void finish(const std::string& error);

  Claimant claimant_;
  QuorumView view_;
  Record record_;
  Done done_;
  FeatureLevel new_journal_level_;
  Lifetime lifetime_;
};

// A name for a lock or an incarnation, never used before.
std::string fresh_name(const Claimant& claimant);

}  // namespace baton
