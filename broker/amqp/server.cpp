#include "broker/amqp/server.h"

#include <list>
#include <optional>
#include <utility>

#include "broker/amqp/connection.h"

namespace baton::amqp {

class Server::Impl {
 public:
  Impl(Scheduler& loop, queues::Queues& queues, Access& access, const config::Limits& limits,
       std::string name)
      : shared_{loop, queues, access, limits, std::move(name)} {}
  ~Impl() {
    for (auto& connection : connections_) connection->step_down();
  }

  void accept(std::unique_ptr<net::Stream> stream) {
    // So many more may be on their way to a refusal that says why.
    constexpr std::size_t kExtraHandshakes = 256;
    if (quiesced_) return;
    if (connections_.size() >= shared_.limits.max_connections + kExtraHandshakes) {
      ++shared_.statistics.connections_refused;
      shared_.warnings.warn(shared_.loop.now(),
                            "Closing AMQP connections in their handshake: together with the open ones, they "
                            "exceed limits.max_connections");
      // Closing the newcomer instead would let one source's handshakes keep everybody else out.
      if (shared_.handshakes.size() == 0) return;
      shared_.handshakes.evict_one();
    }
    const auto place = connections_.emplace(connections_.end());
    place->emplace(shared_, std::move(stream), [this, place] {
      shared_.slicer.post(lifetime_.guard([this, place] { connections_.erase(place); }));
    });
  }

  void quiesce() {
    quiesced_ = true;
    for (auto& connection : connections_) connection->stop_reading();
  }

  void review_access() {
    for (auto& connection : connections_) connection->review_access();
  }

  [[nodiscard]] const ServerStatistics& statistics() const { return shared_.statistics; }

 private:
  Shared shared_;
  std::list<std::optional<Connection>> connections_;
  bool quiesced_ = false;
  Lifetime lifetime_;
};

Server::Server(Scheduler& loop, queues::Queues& queues, Access& access, const config::Limits& limits,
               std::string name)
    : impl_(std::make_unique<Impl>(loop, queues, access, limits, std::move(name))) {}

Server::~Server() = default;

void Server::accept(std::unique_ptr<net::Stream> stream) { impl_->accept(std::move(stream)); }
void Server::quiesce() { impl_->quiesce(); }
void Server::review_access() { impl_->review_access(); }
ServerStatistics Server::statistics() const { return impl_->statistics(); }

}  // namespace baton::amqp
