#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "net/event_loop.h"
#include "replication/gateway/receiver.h"
#include "replication/gateway/sender.h"

namespace baton::gateway {

// A standalone broker with the real sender, dispatchers and receiver. Its journal is in memory, and its links
// are tasks of the loop.
class ScriptedSite final : private SenderContext, private Inbox, private Tables, private net::Dialer {
 public:
  // Copying it is copying the data directory.
  struct Directory {
    JournalState journal{.marks = {MemberId::random()}, .journal_id = JournalId::random()};
    std::map<std::string, std::string> rows;
    std::optional<SenderRecord> sender;
    std::map<std::uint64_t, OutgoingMessage> backlog;
    std::uint64_t next_sequence = 1;
    std::vector<std::string> received;
    std::vector<std::string> parked;
  };

  explicit ScriptedSite(net::EventLoop& loop) : loop_(loop) {}
  ~ScriptedSite() override { stop(); }

  // Each dial reaches the next of these.
  void create_gateway(std::vector<ScriptedSite*> receivers);
  // Starts anew from `directory`.
  void start();
  void stop();
  // Its lane is that of its first letter.
  void publish(const std::string& body);
  void cut_links();

  Directory directory;
  std::vector<ScriptedSite*> behind_address;
  bool loses_answers = false;  // As a receiver.
  std::optional<Sender> sender;

 private:
  class LinkEnd;

  void store(const SenderRecord& record, Task committed) override;
  void wake_backlog() override {}
  void remove_from_backlog(std::uint64_t sequence) override { directory.backlog.erase(sequence); }
  [[nodiscard]] bool backlog_is_empty() const override { return directory.backlog.empty(); }
  std::unique_ptr<Dispatcher> make_dispatcher() override;

  std::string take(const Batch& batch, std::function<void(const Undelivered&)> committed,
                   Task retry) override;
  void write(const Changes& changes, Task committed) override;

  void scan(Scan scan, std::function<void(Rows)> done) override;
  void get(Table table, std::vector<std::string> keys, std::function<void(Values)> done) override;
  [[nodiscard]] DiskSpace disk_space() const override { return {}; }

  Handle dial(const Address& address, net::Purpose purpose, const net::Expectation& expected,
              Duration timeout, std::function<void(net::DialResult)> done) override;
  [[nodiscard]] net::Identity identity() const;

  net::EventLoop& loop_;
  LocalSite site_{[this]() -> const JournalState& { return directory.journal; }};
  std::optional<Activation> opening_;
  std::size_t dials_ = 0;
  std::vector<LinkEnd*> link_ends_;
  std::optional<Receiver> receiver_;
  Lifetime running_;
};

}  // namespace baton::gateway
