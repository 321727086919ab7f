#pragma once

#include <list>
#include <memory>
#include <string_view>
#include <utility>

#include "broker/session/clients.h"
#include "net/stream.h"

namespace baton::session {

// Owns the connections of one protocol. Dropping it tells each that this member steps down.
template <typename Connection>
class Connections {
 public:
  using List = std::list<std::unique_ptr<Connection>>;

  explicit Connections(Clients& clients) : clients_(clients) {}
  Connections(const Connections&) = delete;
  Connections& operator=(const Connections&) = delete;
  ~Connections() {
    for (const auto& connection : all_) connection->step_down();
  }

  [[nodiscard]] const List& all() const { return all_; }

  // `first_bytes` have been read from the stream already.
  template <typename Shared>
  void accept(Shared& shared, std::unique_ptr<net::Stream> stream, std::string_view first_bytes) {
    if (quiesced_ || !clients_.make_room_for_connection()) return;
    const auto place = all_.emplace(all_.end());
    *place = std::make_unique<Connection>(shared, std::move(stream), [this, place] {
      clients_.slicer().post(lifetime_.guard([this, place] { all_.erase(place); }));
    });
    if (!first_bytes.empty()) (*place)->take_first_bytes(first_bytes);
  }

  void quiesce() {
    quiesced_ = true;
    for (const auto& connection : all_) connection->hold_input();
  }

 private:
  Clients& clients_;
  List all_;
  bool quiesced_ = false;
  Lifetime lifetime_;
};

}  // namespace baton::session
