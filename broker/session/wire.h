#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "broker/session/client.h"
#include "broker/session/wait_list.h"
#include "net/stream.h"

namespace baton::session {

// A connection's bytes in both directions, for any protocol: it buffers within the memory budget, writes once
// in each pass of the loop, and keeps the timeouts.
class Wire {
 public:
  // The protocol's side.
  class Reader {
   public:
    virtual ~Reader() = default;

    // Handles the frame that `bytes` start with, and returns its size. 0 if it is incomplete or has to wait.
    virtual std::size_t on_input(std::string_view bytes) = 0;
    // The last chance to add to output() before it is written.
    virtual void before_write() = 0;
    virtual void send_heartbeat() = 0;
    virtual void on_lost() = 0;
    virtual void on_limit(const Refused& cause) = 0;
  };

  // Connections pass `spare_output` around, so that a busy one need not allocate and an idle one holds
  // nothing.
  Wire(Client& client, std::unique_ptr<net::Stream> stream, std::string& spare_output, Reader& reader);

  // The handshake's timeout runs from construction. Starting it again gives the client its whole length.
  void stop_handshake_timeout();
  void start_handshake_timeout();
  [[nodiscard]] std::string peer_subject() const { return stream_ ? stream_->peer_subject() : ""; }
  // The handshake is over. `client_timeout` is how long the client waits for a frame, or zero.
  void start_heartbeats(Duration client_timeout);

  // From the next start_heartbeats(), the client may be silent for this long, or for ever if it is zero.
  // `name` says where that comes from.
  void set_idle_timeout(Duration timeout, std::string_view name) {
    idle_timeout_ = timeout;
    idle_timeout_name_ = name;
  }
  // Takes bytes that were read before this object had the stream.
  void take_first_bytes(std::string_view bytes) { on_bytes(bytes); }

  // While there are more holds than releases, input waits.
  void hold_input() { ++holds_; }
  void release_input();
  // Holds the input until other connections have had their turn.
  void wait_for_turn();
  // Holds the input until the returned task runs, which runs `answer`.
  Task answer_later(Task answer);
  // The same, but `answer` comes after the rest of that turn of the loop, and so after the outcomes that the
  // same commit confirms.
  Task answer_last(Task answer);

  // What is appended to it is written in this pass of the loop.
  std::string& output();
  // Makes sure that Reader::before_write() comes in this pass of the loop.
  void flush_soon();
  // Sends `body` after the output so far. A large one goes to the socket without being copied.
  void write_body(std::string_view body);
  // How many more bytes of messages should be sent now.
  [[nodiscard]] std::size_t room() const;
  // Calls `task` once, when there is room again, unless the handle is dropped first.
  [[nodiscard]] Handle when_room(Task task) { return awaiting_room_.add(std::move(task)); }

  // Sends what there is and closes the stream. No event follows.
  void finish();

 private:
  void on_bytes(std::string_view bytes);
  [[nodiscard]] std::size_t read_limit() const;
  std::size_t consume(std::string_view bytes);
  void consume_buffered();
  void review_reading();
  void on_closed();
  void write(std::string_view body);
  void flush();
  void tick();

  Client& client_;
  Scheduler& loop_;
  Slicer& slicer_;
  const config::Limits& limits_;
  std::unique_ptr<net::Stream> stream_;  // Null once it has ended.
  std::string& spare_output_;
  Reader& reader_;

  std::string input_;
  Reservation input_memory_;
  int holds_ = 0;
  bool reading_paused_ = false;
  bool awaiting_memory_ = false;

  std::string output_;
  std::size_t written_since_flush_ = 0;
  std::size_t queued_after_write_ = 0;
  bool flush_posted_ = false;
  WaitList awaiting_room_;

  Duration idle_timeout_ = limits_.idle_timeout;
  std::string_view idle_timeout_name_ = "limits.idle_timeout";
  Duration heartbeat_interval_{};
  Instant last_input_{};
  Instant last_output_{};
  Handle timer_;
  Lifetime lifetime_;
};

}  // namespace baton::session
