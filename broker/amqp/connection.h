#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/repeat_filter.h"
#include "base/slicer.h"
#include "broker/access/source_limit.h"
#include "broker/amqp/links.h"
#include "broker/amqp/sasl.h"
#include "broker/amqp/screen.h"
#include "broker/amqp/server.h"

namespace baton::amqp {

class Connection;

// What the connections of one server share.
struct Shared {
  Scheduler& loop;
  queues::Queues& queues;
  Access& access;
  config::Limits limits;
  std::string name;
  ServerStatistics statistics;
  std::string spare_output;
  std::map<std::string, Connection*>
      sole_containers;     // Of the clients that asked to be the only one with their ID.
  SourceLimit handshakes;  // The connections that are not open yet.
  RepeatFilter warnings;
  Refusals refusals{loop};
  Slicer slicer{loop};
};

// One client, from its protocol header to its close. A frame that changes the journal is answered once that
// is committed, and the frames behind it wait, so answers keep the order of the requests.
class Connection {
 public:
  // `on_finished` must not destroy it inside the call.
  Connection(Shared& shared, std::unique_ptr<net::Stream> stream, Task on_finished);

  void stop_reading() { wire_.hold_input(); }
  // Closes it if its user is gone, and otherwise the links that have lost their right.
  void review_access();
  // Closes in the way that makes a client reconnect and send again. Its links are left as they are.
  void step_down();

 private:
  enum class Stage { kHeader, kSasl, kHeaderAfterSasl, kOpening, kOpen, kFinished };

  std::size_t on_input(std::string_view bytes);
  std::size_t read_header(std::string_view bytes);
  std::size_t read_sasl(std::string_view bytes);
  void on_login(Login login);
  void on_frame(const Frame& frame);
  void on_event(pn_event_t* event, const Frame& frame);

  void on_open(const Frame& frame);
  bool claim_container_id();
  void refuse_open(const Condition& error);
  void on_close();

  void fail(const Condition& error);
  void close_with(const Condition& error);
  void leave(Link::Ending ending);
  void finish();

  Shared& shared_;
  Task on_finished_;
  const std::string source_;
  Handle in_handshake_;
  Stage stage_ = Stage::kHeader;
  bool counted_ = false;
  bool sole_ = false;
  bool end_has_waited_ = false;
  Wire wire_;
  Engine* engine_ = nullptr;
  std::optional<Sasl> sasl_;
  Screen screen_;
  Client client_;
  Links links_{client_};
  Lifetime lifetime_;
};

}  // namespace baton::amqp
