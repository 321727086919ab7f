#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/repeat_filter.h"
#include "base/slicer.h"
#include "broker/access/access.h"
#include "broker/access/source_limit.h"
#include "broker/queues/queues.h"
#include "broker/session/client_ids.h"
#include "broker/session/intake.h"
#include "broker/session/statistics.h"
#include "broker/session/xa_transactions.h"
#include "config/broker_settings.h"

namespace baton::session {

class Client;

// All clients of the live member, whatever their protocols, and the limits that they share. It is made once
// the queues are loaded, and must outlast every Client.
class Clients {
 public:
  Clients(Scheduler& loop, queues::Queues& queues, const config::Limits& limits);

  // Whether a new connection may begin its handshake. It may hang up on another that is in its own.
  [[nodiscard]] bool make_room_for_connection();
  // The users have changed. Closes the connections, producers and consumers that would be refused now.
  void review_access();
  // Only those that config::reload() changes may differ.
  void change_limits(const config::Limits& limits);

  // Those that are open, the oldest first. The pointers hold only in this turn of the loop.
  [[nodiscard]] std::vector<Client*> open() const;
  [[nodiscard]] Statistics statistics() const;
  [[nodiscard]] Scheduler& loop() const { return loop_; }
  // Shared by all connections, so that many busy ones together cannot hold the loop.
  [[nodiscard]] Slicer& slicer() { return slicer_; }
  [[nodiscard]] const config::Limits& limits() const { return limits_; }
  [[nodiscard]] XaTransactions& xa_transactions() { return xa_transactions_; }
  // Logs a warning, unless the same line was logged a moment ago.
  void warn(const std::string& line) { warnings_.warn(loop_.now(), line); }

  bool logs_connections = false;  // log.connections

 private:
  friend class Client;

  void watch_memory();
  bool close_stalled_reader();

  Scheduler& loop_;
  queues::Queues& queues_;
  config::Limits limits_;
  Slicer slicer_{loop_};
  RepeatFilter warnings_;
  Statistics statistics_;
  const std::string id_prefix_;  // Of the connections' IDs.

  std::list<Client*> clients_;
  SourceLimit handshakes_;  // The clients that have not opened yet.
  ClientIds ids_;
  std::set<std::string, std::less<>> private_addresses_;  // Temporary ones that only their maker may consume.

  XaTransactions xa_transactions_{loop_, queues_, limits_};

  Intake intake_;
  std::uint64_t record_bytes_ = 0;  // See Client::reserve_record().
  std::uint64_t pending_ = 0;       // Deliveries and sends that are not settled.
  Handle memory_watch_;
};

}  // namespace baton::session
