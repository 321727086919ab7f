#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/scheduler.h"
#include "base/slicer.h"
#include "broker/amqp/engine.h"
#include "net/stream.h"

namespace baton::amqp {

// A connection's bytes in both directions: buffering, one write for each pass of the loop, and timeouts.
class Wire {
 public:
  struct Events {
    // Handles what the bytes start with, and returns how many that took. 0 if more must come first.
    std::function<std::size_t(std::string_view bytes)> on_input;
    std::function<void()> on_lost;
    std::function<void(const Condition&)> on_limit;
  };

  // Connections pass `spare_output` around, so that a busy one need not allocate and an idle one holds
  // nothing. They share `slicer`, so that many busy ones together cannot hold the loop.
  Wire(Scheduler& loop, Slicer& slicer, std::unique_ptr<net::Stream> stream, const config::Limits& limits,
       std::string& spare_output, Events events);

  [[nodiscard]] const std::string& remote() const { return remote_; }

  // From here on, output also comes from Proton.
  Engine& start_engine();
  // Once it is started.
  Engine& engine() { return *engine_; }
  // The handshake's timeout runs from construction. Starting it again gives the client its whole length.
  void stop_handshake_timeout();
  void start_handshake_timeout();
  // The handshake is over. `peer_timeout` is how long the client waits for a frame, or zero.
  void start_heartbeats(Duration peer_timeout);

  // While there are more holds than releases, input waits.
  void hold_input() { ++holds_; }
  void release_input();
  // Holds the input until the returned task runs, which runs `answer`.
  Task answer_later(Task answer);
  // The same, but `answer` comes after the rest of that turn of the loop, and so after the outcomes that the
  // same commit confirms.
  Task answer_last(Task answer);

  std::string& output() { return output_; }
  // Moves Proton's frames to the output, so that what is done next comes after them.
  void collect();
  void flush_soon();
  // Tells the client the state of a session, or of one of its links, after all that Proton has to send.
  void send_flow(const FlowControl::Session& session, const std::optional<FlowControl::LinkState>& link);
  // Whether more messages should be sent.
  [[nodiscard]] bool has_room() const;
  // Calls `task` once, when output has left.
  void after_flush(Task task) { after_flush_.push_back(std::move(task)); }

  // Sends what there is and closes the stream. No event follows.
  void finish();

 private:
  void on_bytes(std::string_view bytes);
  std::size_t consume(std::string_view bytes);
  void consume_buffered();
  void wait_for_turn();
  void on_closed();
  void write_output();
  void flush();
  void tick();

  Scheduler& loop_;
  Slicer& slicer_;
  std::unique_ptr<net::Stream> stream_;  // Null once it has ended.
  const config::Limits& limits_;
  std::string& spare_output_;
  Events events_;
  std::string remote_;
  std::optional<Engine> engine_;

  std::string input_;
  int holds_ = 0;
  bool reading_paused_ = false;
  std::string output_;
  bool flush_posted_ = false;
  std::vector<Task> after_flush_;

  Duration heartbeat_interval_{};
  Instant last_input_{};
  Instant last_output_{};
  Handle timer_;
  Lifetime lifetime_;
};

}  // namespace baton::amqp
