#include "broker/admin/download_sender.h"

#include <exception>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "broker/admin/http_answers.h"

namespace baton::admin {

void DownloadSender::send(std::shared_ptr<net::HttpExchange> exchange, std::unique_ptr<Download> download,
                          Reply reply) {
  const auto transfer = transfers_.emplace(transfers_.end(), std::move(reply));
  transfer->exchange = std::move(exchange);
  transfer->download = std::move(download);
  off_loop(transfer, [this, transfer](Download& body) -> Task {
    return [this, transfer, head = body.open()] { start(transfer, head); };
  });
}

void DownloadSender::off_loop(Slot transfer, std::function<Task(Download&)> work) {
  const auto on_loop = transfer->lifetime.guard([](const Task& next) { next(); });
  thread_.post([this, transfer, on_loop, download = transfer->download.get(), blocking = std::move(work)] {
    Task next;
    try {
      next = blocking(*download);
    } catch (const std::exception& error) {
      next = [this, transfer, cause = std::string(error.what())] { end(transfer, cause); };
    }
    loop_.post([run = on_loop, task = std::move(next)]() mutable { run(task); });
  });
}

void DownloadSender::start(Slot transfer, const Download::Head& head) {
  transfer->size = head.size;
  net::HttpHeaders headers = headers_for(head.content_type);
  headers["content-length"] = std::to_string(head.size);
  transfer->exchange->start_stream({200, std::move(headers)}, transfer->lifetime.guard([this, transfer] {
    end(transfer, "the caller has gone");
  }));
  read_part(transfer);
}

void DownloadSender::read_part(Slot transfer) {
  if (!transfer->exchange->connected()) return end(transfer, "the caller has gone");
  transfer->stall_timer = nullptr;
  off_loop(transfer, [this, transfer](Download& body) -> Task {
    return [this, transfer, part = body.next_part()] { send_part(transfer, part); };
  });
}

void DownloadSender::send_part(Slot transfer, const std::string& part) {
  if (part.empty()) return end(transfer, "it is shorter than was announced");
  transfer->exchange->write(part);
  transfer->sent_bytes += part.size();
  transfer->stall_timer = loop_.after(stall_limit_, [this, transfer] {
    end(transfer, "the caller took nothing for " + format_duration(stall_limit_));
  });
  transfer->exchange->when_drained(transfer->lifetime.guard(
      [this, transfer] { transfer->sent_bytes < transfer->size ? read_part(transfer) : end(transfer, ""); }));
}

void DownloadSender::end(Slot transfer, const std::string& failure) {
  if (failure.empty()) {
    transfer->reply.ok({{"bytes", transfer->sent_bytes}});
  } else {
    log::warning("gave up a download to {} after {}: {}", transfer->exchange->remote().text(),
                 format_bytes(transfer->sent_bytes), failure);
    transfer->reply.fail(Failure::kFailed, failure);
  }
  // The thread destroys it, after any work on it that is under way.
  thread_.post([download = std::move(transfer->download)] {});
  transfers_.erase(transfer);
}

}  // namespace baton::admin
