#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <string>

#include "base/scheduler.h"
#include "base/worker.h"
#include "broker/admin/download.h"
#include "broker/admin/request.h"
#include "net/http.h"

namespace baton::admin {

// Sends Downloads over HTTP. It reads a part only when the one before has left, so a slow caller makes the
// member hold one part and no more.
class DownloadSender {
 public:
  static constexpr Duration kDefaultStallLimit = 1min;

  // A caller that takes no part for `stall_limit` is cut off.
  explicit DownloadSender(Scheduler& loop, Duration stall_limit = kDefaultStallLimit)
      : loop_(loop), stall_limit_(stall_limit) {}

  // `reply` gets the outcome at the end. It reaches the caller only if the download fails before its first
  // byte. After a later failure, the body is shorter than its Content-Length.
  void send(std::shared_ptr<net::HttpExchange> exchange, std::unique_ptr<Download> download, Reply reply);

 private:
  struct Transfer {
    std::shared_ptr<net::HttpExchange> exchange;
    std::shared_ptr<Download> download;
    Reply reply;
    std::uint64_t size = 0;
    std::uint64_t sent_bytes = 0;
    Handle stall_timer;
    Lifetime lifetime;

    explicit Transfer(Reply to_answer) : reply(std::move(to_answer)) {}
  };
  using Slot = std::list<Transfer>::iterator;

  // Runs `work` on the thread, and the task that it returns on the loop.
  void off_loop(Slot transfer, std::function<Task(Download&)> work);
  void start(Slot transfer, const Download::Head& head);
  void read_part(Slot transfer);
  void send_part(Slot transfer, const std::string& part);
  // `failure` is empty if all was sent.
  void end(Slot transfer, const std::string& failure);

  Scheduler& loop_;
  const Duration stall_limit_;
  std::list<Transfer> transfers_;
  Worker thread_{"download"};
};

}  // namespace baton::admin
