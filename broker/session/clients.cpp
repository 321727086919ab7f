#include "broker/session/clients.h"

#include "base/ids.h"
#include "broker/queues/consuming.h"
#include "broker/session/client.h"

namespace baton::session {

Clients::Clients(Scheduler& loop, queues::Queues& queues, const config::Limits& limits)
    : loop_(loop),
      queues_(queues),
      limits_(limits),
      id_prefix_(fmt::format("{:06x}", random_number() & 0xff'ffff)),
      intake_(loop, queues.memory()) {
  watch_memory();
}

bool Clients::make_room_for_connection() {
  // So many more may be on their way to a refusal that says why.
  constexpr std::size_t kExtraHandshakes = 256;
  if (clients_.size() < limits_.max_connections + kExtraHandshakes) return true;

  ++statistics_.connections_refused;
  warn(
      "Closing connections in their handshake: together with the open ones, they exceed "
      "limits.max_connections");
  // Closing the newcomer instead would let one source's handshakes keep everybody else out.
  if (handshakes_.size() == 0) return false;
  handshakes_.evict_one();
  return true;
}

void Clients::review_access() {
  for (Client* client : clients_) client->review_access();
}

void Clients::change_limits(const config::Limits& limits) {
  const bool more_unsettled = limits.max_unsettled > limits_.max_unsettled;
  limits_ = limits;
  if (more_unsettled)
    for (Client* client : clients_) client->awaiting_settlement_.wake();
}

std::vector<Client*> Clients::open() const {
  std::vector<Client*> open;
  for (Client* client : clients_)
    if (client->open_) open.push_back(client);
  return open;
}

Statistics Clients::statistics() const {
  Statistics statistics = statistics_;
  statistics.memory_limit = queues_.memory().limit();
  statistics.memory_used = queues_.memory().used();
  statistics.waiting_for_memory = intake_.waiting();
  return statistics;
}

// A client that has stopped reading keeps the messages that are on their way to it in memory. That is its own
// affair until other clients wait for that memory.
void Clients::watch_memory() {
  constexpr int kMostClosedAtOnce = 64;
  memory_watch_ = loop_.after(1s, [this] { watch_memory(); });

  const Duration waited = std::max(queues_.consuming().waiting_for_memory(), intake_.stalled_for());
  if (waited < Intake::kPatience) return;
  // Memory that is neither the clients' nor on its way to the disk may never come back, as when a gateway has
  // lost its link. The clients' usual share then does not fit beside it.
  const bool last_resort = waited >= 3 * Intake::kPatience && !queues_.publishing().congested();
  for (int closed = 0; closed < kMostClosedAtOnce; ++closed) {
    if (queues_.memory().has_room(MemoryBudget::For::kProducers)) return;
    if (!close_stalled_reader())
      return intake_.shed(last_resort ? Intake::Share::kLeast : Intake::Share::kUsual);
  }
}

bool Clients::close_stalled_reader() {
  Client* worst = nullptr;
  std::uint64_t most = 0;
  for (Client* client : clients_) {
    if (const std::uint64_t bytes = client->stalled_output(Intake::kPatience); bytes > most) {
      worst = client;
      most = bytes;
    }
  }
  if (worst != nullptr) worst->close_for_not_reading();
  return worst != nullptr;
}

}  // namespace baton::session
