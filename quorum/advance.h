#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "journal/log.h"
#include "quorum/quorum.h"

namespace baton {

// What an advance needs from a member.
struct Claimant {
  Scheduler& loop;
  Log& log;
  Quorum& quorum;
  Registration self;
  std::string site;  // Empty without [ha.site].
  std::function<std::uint64_t()> random = random_number;
};

struct AdvanceOptions {
  Cause cause = Cause::kUnknown;
  FeatureLevel new_journal_level = kHighestFeatureLevel;  // For an empty journal's first entry.
  std::vector<MemberId> carried;   // Of a live member: the backups that it still waits for.
  std::optional<Epoch> promotion;  // Makes a standby site serve, in this epoch.
  // Of a live member whose earlier claim has won without its knowing: only `held` is left to store.
  bool already_won = false;
  std::function<void(const EntryPtr&)> on_appended;  // Gets the entry that opens the version.
};

// One attempt to raise the activation sequence: store `pending`, claim the record, store `held`. A crash or
// destruction between any two steps is safe.
//
// The journal must be eligible under `view`, with three exceptions: without a record, a journal that was
// never in a group creates one; a promotion skips the check; and Cause::kForced skips it and leaves no lock.
// After an error the claim may still have landed, so the caller reads again and decides anew. `done` may
// destroy the Advance.
class Advance {
 public:
  Advance(Claimant claimant, QuorumView view, AdvanceOptions options, Done done);

  // What the claim writes.
  [[nodiscard]] const Record& record() const { return record_; }

 private:
  [[nodiscard]] bool overrides() const { return options_.promotion || options_.cause == Cause::kForced; }
  [[nodiscard]] Epoch next_epoch() const;
  [[nodiscard]] Sequence next_sequence() const;
  void store_pending();
  void claim();
  void store_held();
  void finish(const std::string& error);

  Claimant claimant_;
  QuorumView view_;
  AdvanceOptions options_;
  Record record_;
  Done done_;
  Lifetime lifetime_;
};

// A name for a lock or an incarnation, never used before.
std::string fresh_name(const Claimant& claimant);

}  // namespace baton
