#include "broker/core/channel.h"

#include <utility>

namespace baton::core {

Channel::Channel(Peer& client_peer, SessionOptions session_options)
    : peer(client_peer),
      options(std::move(session_options)),
      replies(peer.wire, peer.client.memory(), options.channel),
      xa(peer.client) {}

void Channel::answer_when_committed(Request request) {
  if (request.wants_reply)
    peer.client.when_committed(guard([this, turn = replies.reserve(request)] { replies.answer(turn); }));
}

void Channel::refuse(Request request, std::string_view what, const Exception& cause) {
  // Clients create whatever may be missing, so that is no news.
  if (cause.code() != Code::kQueueExists) peer.log_refusal(what, cause.what());
  replies.answer(replies.reserve(request), &cause);
}

std::optional<session::TransactionId> Channel::transaction() {
  if (options.xa) return xa.transaction();
  if (!local_) local_ = peer.client.transactions().begin();
  return local_;
}

std::optional<session::TransactionId> Channel::for_sends() {
  return options.commits_sends ? std::nullopt : transaction();
}

std::optional<session::TransactionId> Channel::for_acknowledgements() {
  return options.commits_acknowledgements ? std::nullopt : transaction();
}

void Channel::commit(Request request) {
  if (xa.transaction())
    return refuse(request, "a commit", Exception(Code::kIllegalState, "the session is in an XA transaction"));
  const Replies::Turn turn = replies.reserve(request);
  const auto id = std::exchange(local_, std::nullopt);
  if (!id) return replies.answer(turn);
  peer.client.transactions().commit(*id, guard([this, turn](const Refused* refused) {
    if (refused == nullptr) return replies.answer(turn);
    peer.log_refusal("a commit", refused->what());
    const Exception cause(refused->why() == Refused::Why::kDuplicate ? Code::kDuplicateId : Code::kRolledBack,
                          "the transaction was rolled back: {}", refused->what());
    replies.answer(turn, &cause);
  }));
}

void Channel::roll_back() {
  if (const auto id = std::exchange(local_, std::nullopt)) peer.client.transactions().roll_back(*id);
}

}  // namespace baton::core
