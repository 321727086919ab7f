#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "broker/core/peer.h"
#include "broker/core/replies.h"
#include "broker/session/xa_session.h"

namespace baton::core {

// What a client asks for when it creates a session.
struct SessionOptions {
  std::string name;
  std::int64_t channel = 0;
  std::int32_t version = 0;
  std::size_t large_size = 0;  // A larger body goes in chunks of this size.
  bool xa = false;
  bool commits_sends = true;
  bool commits_acknowledgements = true;
  bool pre_acknowledges = false;
  std::int32_t confirmation_window = -1;  // In bytes. Negative for none.
  std::string default_address;
  bool recreated = false;  // The client has failed over, and is about to make its consumers again.
};

// What the parts of one session share.
class Channel {
 public:
  Channel(Peer& client_peer, SessionOptions session_options);

  Peer& peer;
  const SessionOptions options;
  Replies replies;
  session::XaSession xa;
  bool started = false;

  // Sends a packet that is no reply, and returns its size.
  template <typename Fill>
  std::size_t send(Packet type, const Fill& fill) {
    std::string& out = peer.wire.output();
    const std::size_t before = out.size();
    put_packet(out, type, options.channel, fill);
    return out.size() - before;
  }
  // Answers with success once all that has been done so far is in the journal.
  void answer_when_committed(Request request);
  void refuse(Request request, std::string_view what, const Exception& cause);

  // The transaction that work belongs to now, if any. A local one is begun when it is first needed, which
  // may throw Refused.
  [[nodiscard]] std::optional<session::TransactionId> for_sends();
  [[nodiscard]] std::optional<session::TransactionId> for_acknowledgements();
  void commit(Request request);
  void roll_back();

  // For callbacks that may outlive the session.
  template <typename Function>
  [[nodiscard]] auto guard(Function function) const {
    return lifetime_.guard(std::move(function));
  }

 private:
  std::optional<session::TransactionId> transaction();

  std::optional<session::TransactionId> local_;
  Lifetime lifetime_;
};

}  // namespace baton::core
