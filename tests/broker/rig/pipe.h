#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/scheduler.h"
#include "net/stream.h"

namespace baton::test {

// Stands for the socket between a scripted client and the broker.
struct Pipe {
  net::Stream::Handlers handlers;
  std::string to_broker;
  std::string to_client;
  std::string queued;
  bool broker_reads = true;
  bool client_reads = true;
  bool closed = false;

  void pump() {
    if (closed || !broker_reads || to_broker.empty()) return;
    const auto on_bytes = handlers.on_bytes;
    on_bytes(std::exchange(to_broker, {}));
  }

  void write(std::string_view bytes) {
    to_broker.append(bytes);
    pump();
  }

  void hang_up() {
    if (std::exchange(closed, true)) return;
    const auto on_closed = handlers.on_closed;
    on_closed("the test hung up");
  }

  // While the client does not read, what the broker writes stays queued.
  void set_reading(bool reading) {
    client_reads = reading;
    if (!reading || queued.empty()) return;
    to_client.append(std::exchange(queued, {}));
    if (!closed) handlers.on_drained();
  }
};

// The broker's end.
class PipeEnd final : public net::Stream {
 public:
  PipeEnd(Scheduler& loop, std::shared_ptr<Pipe> pipe, const std::string& host)
      : loop_(loop), pipe_(std::move(pipe)), remote_{host, 1} {}
  ~PipeEnd() override { pipe_->closed = true; }

  void receive(Handlers handlers) override { pipe_->handlers = std::move(handlers); }
  void pause_reading(bool paused) override {
    pipe_->broker_reads = !paused;
    loop_.post([pipe = pipe_] { pipe->pump(); });
  }
  void write(std::string_view bytes) override {
    (pipe_->client_reads ? pipe_->to_client : pipe_->queued).append(bytes);
  }
  [[nodiscard]] std::size_t queued_bytes() const override { return pipe_->queued.size(); }
  void finish(Duration /*linger*/) override { pipe_->closed = true; }
  [[nodiscard]] const Address& remote() const override { return remote_; }
  [[nodiscard]] bool encrypted() const override { return false; }

 private:
  Scheduler& loop_;
  std::shared_ptr<Pipe> pipe_;
  Address remote_;
};

}  // namespace baton::test
