#pragma once

#include <proton/connection_driver.h>

#include <functional>
#include <memory>
#include <string>

#include "base/lifetime.h"
#include "client/connection.h"
#include "net/stream.h"

namespace baton::client {

// One network connection with Proton's engine on it, from the dial to its loss.
class Wire : public std::enable_shared_from_this<Wire> {
 public:
  struct Loss {
    std::string cause;
    bool unauthorized = false;
    bool closed_by_broker = false;
  };

  // Any of them may drop the wire.
  struct Handlers {
    std::function<void()> on_open;
    std::function<void(pn_event_t*)> on_link_event;
    // Called when all events are handled. What it sends joins the same write.
    std::function<void()> on_quiet;
    std::function<void(const Loss&)> on_lost;
  };

  Wire(net::EventLoop& loop, const ConnectionOptions& options, Url url, Handlers handlers);
  Wire(const Wire&) = delete;
  Wire& operator=(const Wire&) = delete;
  ~Wire();

  void dial(const ConnectionOptions& options);
  // To be called after any change to Proton's objects.
  void flush_soon();
  void send_close();
  // Closes the socket. No handler runs afterwards, and Proton's objects stay valid.
  void drop();

  [[nodiscard]] bool dropped() const { return dropped_; }
  [[nodiscard]] const Url& url() const { return url_; }
  [[nodiscard]] pn_session_t* session() const { return session_; }

 private:
  void start(std::unique_ptr<net::Stream> stream);
  void read(std::string_view bytes);
  void pump();
  void dispatch();
  void keep_time();
  void write();
  void lose(const Loss& loss);
  void lose_to(pn_condition_t* condition, std::string_view otherwise, bool closed_by_broker);

  net::EventLoop& loop_;
  const Url url_;
  const Handlers handlers_;
  pn_connection_driver_t driver_{};
  pn_session_t* session_ = nullptr;
  std::unique_ptr<net::Stream> stream_;
  std::string output_;
  Handle dial_;
  Handle open_deadline_;
  Handle tick_;
  std::int64_t tick_due_ = 0;
  bool flush_due_ = false;
  bool dropped_ = false;
};

}  // namespace baton::client
