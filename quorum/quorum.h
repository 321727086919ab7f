#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/scheduler.h"
#include "base/secrets.h"
#include "journal/log.h"
#include "quorum/record.h"

namespace baton {

// What one read of ZooKeeper found. It may be out of date: only a successful claim shows that it was current.
struct QuorumView {
  std::optional<Record> record;
  std::int32_t znode_version = 0;
  std::optional<Registration> holder;  // Set if the record's lock exists.
  std::vector<Registration> members;   // Every running member that has registered.
};

struct QuorumRead {
  std::optional<QuorumView> view;
  std::string error;  // If there is no view.
};

// One atomic write: it removes the lock that `expected` saw, creates the one that `record` names, and sets or
// creates the record, provided that the record is still as `expected` saw it. A record without a lock name
// creates no lock.
struct Claim {
  QuorumView expected;
  Record record;
  Registration holder;
};

enum class ClaimOutcome {
  kWon,
  kLost,     // This request changed nothing, though an earlier one of ours may have.
  kUnknown,  // The request may have taken effect, or may still do so.
};

struct ClaimResult {
  ClaimOutcome outcome = ClaimOutcome::kUnknown;
  std::string error;
};

// ZooKeeper as the state machines see it. Every request is answered once, on the loop, within a deadline.
class Quorum {
 public:
  virtual ~Quorum() = default;

  virtual void read(std::function<void(QuorumRead)> done) = 0;
  virtual void claim(Claim claim, std::function<void(ClaimResult)> done) = 0;
  // Tests whether this member has the permissions to claim `record`, without changing anything. The error is
  // empty if it has.
  virtual void rehearse(const Record& record, Done done) = 0;
  // Tries to remove a lock of this session. A failure does no harm, since the next claim replaces the lock.
  virtual void release(const std::string& lock) = 0;

  // False while the session is in doubt.
  [[nodiscard]] virtual bool connected() const = 0;
  // Sets the one observer, which is called when connected(), the record, the lock or the registry may have
  // changed.
  virtual void observe(Task on_change) = 0;
};

// The Quorum as a process uses it, beyond its state machines.
class WatchedQuorum : public Quorum {
 public:
  // Keeps this entry in the registry, through every later session. Empty withdraws it.
  virtual void advertise(std::optional<Registration> registration) = 0;
  // The last answer, kept current by watches. A failed read leaves it as it was.
  [[nodiscard]] virtual const std::optional<QuorumView>& view() const = 0;

  // Moves to a new session with these secrets as soon as ZooKeeper lets one read the record, and stays
  // connected() meanwhile. The old session's lock ends with it, and its holder takes the lock again.
  // `on_verdict` runs whenever a session is refused or taken, until the next call.
  virtual void change_secrets(Secrets secrets, Done on_verdict) = 0;
  // Those of the session in use.
  [[nodiscard]] virtual Secrets secrets() const = 0;
};

}  // namespace baton
