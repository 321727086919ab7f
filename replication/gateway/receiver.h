#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/scheduler.h"
#include "journal/tables.h"
#include "net/link.h"
#include "net/repeat_filter.h"
#include "replication/gateway/definition.h"
#include "replication/gateway/parcel.h"

namespace baton::gateway {

// Where a receiver puts messages. No callback runs inside the call that asked for it.
class Inbox {
 public:
  struct Batch {
    JournalId from;
    std::vector<std::string_view> messages;
    Changes marks;
  };

  virtual ~Inbox() = default;

  // Writes the messages and the marks in one entry, calls `committed` later, and returns an empty string. Or
  // it does nothing, returns what it waits for, and calls `retry` when that may have come.
  virtual std::string take(const Batch& batch, std::function<void(const Parked&)> committed, Task retry) = 0;
};

// One sender that is connected to us. The figures count from when it connected.
struct IncomingStatus {
  std::string sender_name;
  net::Identity from;
  std::size_t links = 0;
  std::uint64_t received = 0;
};

// Since this member began to serve.
struct ReceiverCounters {
  std::uint64_t received = 0;
  std::uint64_t repeats = 0;  // Dropped, because they had been applied before.
  Parked parked;
};

// Applies each message of other sites' senders once, for one spell of serving.
class Receiver {
 public:
  static constexpr std::size_t kMaxLinks = 1024;
  // Far above what a sender makes. Within these a batch fits one journal entry, even if its first messages
  // use up the room for copies and the rest are parked.
  static constexpr std::size_t kMaxBatchBytes = 32 * kMiB;
  static constexpr std::size_t kMaxLoneMessageBytes = 320 * kMiB;
  // Above the longest timeout of a dispatcher, whose heartbeats come every second.
  static constexpr Duration kSilenceLimit = 90s;

  Receiver(Scheduler& loop, Tables& tables, JournalId journal_id, Inbox& inbox);
  ~Receiver();

  void accept(std::unique_ptr<net::Link> link);

  [[nodiscard]] const ReceiverCounters& counters() const { return counters_; }
  [[nodiscard]] std::vector<IncomingStatus> incoming() const;

 private:
  struct Source;
  class Session;

  std::shared_ptr<Source> source_for(const net::Identity& from, SenderId sender_id, const std::string& name);

  Scheduler& loop_;
  Tables& tables_;
  const JournalId journal_id_;
  Inbox& inbox_;
  // Each lasts while it has a link or an uncommitted batch. After that the journal has its marks.
  std::map<std::string, std::weak_ptr<Source>> sources_;
  std::list<Session> sessions_;
  ReceiverCounters counters_;
  net::RepeatFilter warnings_;
  Lifetime lifetime_;
};

}  // namespace baton::gateway
