#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/repeat_filter.h"
#include "base/scheduler.h"
#include "journal/tables.h"
#include "net/link.h"
#include "replication/gateway/definition.h"
#include "replication/gateway/protocol.h"
#include "replication/gateway/trail.h"

namespace baton::gateway {

// The site at which a receiver runs.
struct LocalSite {
  std::function<const JournalState&()> journal;
  std::uint64_t fingerprint = 0;
  BranchHistory branches;
};

// Where a receiver puts messages. No callback runs inside the call that asked for it.
class Inbox {
 public:
  struct Item {
    std::string_view message;
    std::uint64_t sequence = 0;
    bool may_be_repeat = false;  // The inbox must park it instead of publishing it.
  };

  struct Batch {
    JournalCopy from;
    std::optional<BranchId> branch;  // Empty if the first release may have stored the messages.
    std::vector<Item> items;
    Changes marks;
  };

  virtual ~Inbox() = default;

  // Writes the messages and the marks in one entry, returns an empty string, and calls `committed` later. If
  // it cannot yet, it writes nothing, returns what it waits for, and calls `retry` when another attempt may
  // succeed.
  virtual std::string take(const Batch& batch, std::function<void(const Undelivered&)> committed,
                           Task retry) = 0;
  // Writes an entry, even for no changes.
  virtual void write(const Changes& changes, Task committed) = 0;
};

// One sender that is connected to us. The figures count from when it connected.
struct IncomingStatus {
  std::string sender_name;
  net::Identity from;
  BranchId branch;
  std::size_t links = 0;
  std::uint64_t received = 0;
};

// Since this member began to serve.
struct ReceiverCounters {
  std::uint64_t received = 0;
  std::uint64_t repeats = 0;  // Dropped, because they had been applied before.
  Undelivered undelivered;
};

// Applies each message from other sites exactly once. One object lasts for as long as the member serves.
class Receiver {
 public:
  static constexpr std::size_t kMaxLinks = 1024;
  // These limits are far above what our senders send. A batch within them fits in one journal entry, even if
  // its first messages use up the room for subscriptions' copies and the rest are parked.
  static constexpr std::size_t kMaxBatchBytes = 32 * kMiB;
  static constexpr std::size_t kMaxLoneMessageBytes = 320 * kMiB;
  // A link that is silent for this long is closed. It is above the longest timeout that a sender can set.
  static constexpr Duration kSilenceLimit = 90s;
  // How many of this site's own branches it tells senders about. They do not send the messages of those back.
  static constexpr std::size_t kMaxAnnouncedBranches = 256;

  Receiver(Scheduler& loop, Tables& tables, const LocalSite& site, Inbox& inbox);
  ~Receiver();

  void accept(std::unique_ptr<net::Link> link);
  // Tells the senders that this site's branches have changed.
  void announce_branches();

  [[nodiscard]] const ReceiverCounters& counters() const { return counters_; }
  [[nodiscard]] std::vector<IncomingStatus> incoming() const;

 private:
  struct Source;
  class Connection;

  std::shared_ptr<Source> source_for(const net::Identity& from, const Branch& branch,
                                     const std::string& name);
  void load_known_branches(const std::shared_ptr<Source>& source, const Branch& branch, Changes marks);
  void write_and_open(const std::shared_ptr<Source>& source, const Changes& changes);
  void end_loading(const std::shared_ptr<Source>& source, const std::string& refusal);

  Scheduler& loop_;
  Tables& tables_;
  const LocalSite& site_;
  Inbox& inbox_;
  // A source stays in memory while it has a link or an uncommitted batch. After that its marks are read from
  // the journal.
  std::map<std::string, std::weak_ptr<Source>> sources_;
  std::list<Connection> connections_;
  ReceiverCounters counters_;
  RepeatFilter warnings_;
  Lifetime lifetime_;
};

}  // namespace baton::gateway
