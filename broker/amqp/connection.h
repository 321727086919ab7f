#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string_view>

#include "broker/amqp/channel.h"
#include "broker/amqp/sasl.h"
#include "broker/amqp/server.h"

namespace baton::amqp {

// One AMQP connection, from its protocol header to its close. A frame that changes the journal is answered
// once that is committed, and the frames behind it wait, so answers keep the order of the requests.
class Connection final : public session::Transport, private session::Wire::Reader {
 public:
  // `on_finished` must not destroy it inside the call.
  Connection(Shared& shared, std::unique_ptr<net::Stream> stream, Task on_finished);

  void take_first_bytes(std::string_view bytes) { wire_.take_first_bytes(bytes); }
  // Closes in the way that makes a client reconnect and send again. Its links are left as they are.
  void step_down();

  void hold_input() override { wire_.hold_input(); }
  void release_input() override { wire_.release_input(); }
  void disconnect(const Refused& cause) override;
  void hang_up() override;

 private:
  enum class Stage { kHeader, kSasl, kHeaderAfterSasl, kOpening, kOpen, kFinished };

  std::size_t on_input(std::string_view bytes) override;
  void before_write() override { out_.flush_disposition(); }
  void send_heartbeat() override { out_.send(0, std::string_view{}); }
  void on_lost() override { hang_up(); }
  void on_limit(const Refused& cause) override { fail(Condition(cause)); }

  std::size_t read_header(std::string_view bytes);
  void on_login(Login login);
  Handled on_frame(const Frame& frame);
  void on_open(const Frame& frame);
  void on_begin(const Frame& frame);
  void on_end(Channel& channel, std::uint16_t number);
  void on_close();
  void send_open(bool admitted, bool replaceable = false);
  void fail(const Condition& error);
  void close_with(const Condition& error);

  Shared& shared_;
  Task on_finished_;
  Stage stage_ = Stage::kHeader;
  session::Client client_;
  session::Wire wire_;
  FrameWriter out_{wire_};
  Peer peer_{client_, wire_, out_, shared_.refusals};
  std::optional<Sasl> sasl_;
  std::uint32_t highest_channel_ = 0;  // That the client takes.
  std::map<std::uint16_t, Channel> channels_;
};

}  // namespace baton::amqp
