#include "broker/core/session.h"

#include <utility>

#include "broker/core/xa_requests.h"

namespace baton::core {
namespace {

// With the few names that it keeps, which are bounded.
constexpr std::uint64_t kSessionBytes = 4 * kKiB;
constexpr std::size_t kFrameHeadBytes = 13;
constexpr std::string_view kClientIdKey = "jms-client-id";

}  // namespace

Session::Session(Peer& peer, SessionOptions options, Task on_closed)
    : record_(peer.client.reserve_record(kSessionBytes + 2 * options.name.size() +
                                         3 * options.default_address.size())),
      channel_(peer, std::move(options)),
      on_closed_(std::move(on_closed)) {}

Handled Session::on_packet(Packet type, std::string_view fields) {
  if (channel_.replies.full()) {
    channel_.replies.afterwards(channel_.peer.wire.answer_later([] {}));
    return Handled::kLater;
  }
  Reader in(fields);
  Request request;
  if (dispatch(type, in, request) == Handled::kLater) return Handled::kLater;
  if (!closed_) confirmations_.count(type, request.wants_reply, kFrameHeadBytes + fields.size());
  return Handled::kNow;
}

Handled Session::dispatch(Packet type, Reader& fields, Request& request) {
  switch (type) {
    case Packet::kSend:
      return sender().on_send(fields.rest());
    case Packet::kSendLarge:
      return sender().on_large(fields.rest());
    case Packet::kSendChunk:
      return sender().on_chunk(fields);
    case Packet::kAskForCredit: {
      const std::int32_t bytes = fields.i32();
      sender().credit().ask(fields.bytes(), bytes);
      break;
    }
    case Packet::kAcknowledge:
    case Packet::kAcknowledgeOne:
      acknowledge(fields, type == Packet::kAcknowledge);
      break;
    case Packet::kConsumerCredit:
      if (Receiver* receiver = find_receiver(fields.i64())) receiver->add_credit(fields.i32());
      break;
    case Packet::kExpired:
      if (Receiver* receiver = find_receiver(fields.i64())) receiver->drop_expired(fields.i64());
      break;
    case Packet::kForceDelivery:
      force_delivery(fields);
      break;
    case Packet::kCommit:
      return commit(fields);
    case Packet::kRollBack:
      roll_back(fields.flag());
      break;
    case Packet::kStart:
    case Packet::kStop:
      set_started(type == Packet::kStart);
      break;
    case Packet::kCreateConsumer:
      create_consumer(fields, request);
      break;
    case Packet::kCloseConsumer:
      close_consumer(fields.i64());
      break;
    case Packet::kQueryQueue:
      queues_.query_queue(fields.simple_string());
      break;
    case Packet::kQueryAddress:
      queues_.query_address(fields.simple_string());
      break;
    case Packet::kCreateAddress:
      queues_.create_address(fields);
      break;
    case Packet::kCreateQueue:
    case Packet::kCreateSharedQueue: {
      const NewQueue queue =
          type == Packet::kCreateQueue ? NewQueue::read(fields) : NewQueue::read_shared(fields);
      request = queue.request;
      queues_.create_queue(queue);
      break;
    }
    case Packet::kDeleteQueue:
      queues_.delete_queue(fields.simple_string());
      break;
    case Packet::kMetadata:
    case Packet::kUniqueMetadata:
      add_metadata(fields, type == Packet::kUniqueMetadata, request);
      break;
    case Packet::kClose:
      close();
      break;
    case Packet::kConfirmed:
      break;
    case Packet::kXaRollBack:
      // The client has emptied its buffers, whichever transaction it rolls back.
      for (auto& [id, receiver] : receivers_) receiver.give_back(false);
      return handle_xa(channel_, type, fields);
    default:
      return handle_xa(channel_, type, fields);
  }
  return Handled::kNow;
}

Sender& Session::sender() { return sender_ ? *sender_ : sender_.emplace(channel_); }

Receiver* Session::find_receiver(std::int64_t id) {
  const auto found = receivers_.find(id);
  return found == receivers_.end() ? nullptr : &found->second;
}

void Session::create_consumer(Reader& fields, Request& request) {
  const std::int64_t id = fields.i64();
  const std::string name = fields.simple_string();
  std::string filter = fields.simple_string_or_null();
  const bool browse = fields.flag();
  request.wants_reply = fields.flag();
  const std::int32_t priority = fields.empty() ? 0 : fields.i32();
  if (receivers_.contains(id)) throw Malformed("the consumer {} exists", id);

  Peer& peer = channel_.peer;
  const auto refuse = [&](const Exception& cause) {
    channel_.refuse(request, "a consumer", cause);
    // After a failover, the client would otherwise wait on it for ever.
    if (!request.wants_reply) channel_.send(Packet::kConsumerEnded, [&](Writer& out) { out.i64(id); });
  };
  try {
    const auto queue = peer.names.find_queue(name);
    if (!queue) throw Exception(Code::kNoQueue, "there is no queue '{:.200}'", name);
    // The JMS client gives a topic's consumer the filter that its subscription has already.
    if (filter == CoreFilter{queue->selector, queue->ignored_sender}.text()) filter.clear();
    QueueRequests::check_selector(filter);
    receivers_.try_emplace(id, channel_, id, name, *queue, std::move(filter), browse, priority);
    // A shared subscription ends with its last consumer, whoever made it.
    if (const auto named = NamedSubscription::parse(name, false)) peer.subscriptions.erase(named->queue());
    if (request.wants_reply) queues_.describe(name, queue);
  } catch (const Refused& refused) {
    refuse(Exception(refused));
  } catch (const Exception& exception) {
    refuse(exception);
  }
}

void Session::close_consumer(std::int64_t id) {
  if (auto closing = receivers_.extract(id)) closing.mapped().close();
  channel_.answer_when_committed({});
}

void Session::acknowledge(Reader& fields, bool and_earlier) {
  Receiver* receiver = find_receiver(fields.i64());
  const std::int64_t message = fields.i64();
  const Request request{fields.flag()};
  if (receiver != nullptr && receiver->acknowledge(message, and_earlier))
    return channel_.answer_when_committed(request);
  if (const auto transaction = channel_.for_acknowledgements())
    channel_.peer.client.transactions().doom(*transaction, session::Transactions::kNotHeld);
  if (request.wants_reply)
    channel_.refuse(
        request, "an acknowledgement",
        Exception(Code::kIllegalState, "the message has gone back to its queue, and will come again"));
}

// It waits for the session's earlier sends, which an application expects to find in their queues.
void Session::force_delivery(Reader& fields) {
  const std::int64_t id = fields.i64();
  channel_.replies.afterwards([this, id, sequence = fields.i64()] {
    if (Receiver* receiver = find_receiver(id)) receiver->force_delivery(sequence);
  });
}

Handled Session::commit(Reader& fields) {
  if (!channel_.peer.client.transactions().make_room()) return Handled::kLater;
  // A commit without fields wants no reply, but in the oldest version every commit looks like that.
  channel_.commit(fields.empty() ? Request{channel_.options.version == kOldestVersion}
                                 : Request{true, fields.i64()});
  return Handled::kNow;
}

void Session::roll_back(bool first_failed) {
  channel_.roll_back();
  if (sender_ && !channel_.options.commits_sends) sender_->on_roll_back();
  channel_.xa.abandon("its session was rolled back");
  for (auto& [id, receiver] : receivers_) receiver.give_back(first_failed);
  channel_.replies.answer(channel_.replies.reserve());
}

void Session::set_started(bool started) {
  channel_.started = started;
  for (auto& [id, receiver] : receivers_) receiver.resume();
  if (!started) channel_.replies.answer(channel_.replies.reserve());
}

void Session::add_metadata(Reader& fields, bool unique, Request& request) {
  const std::string key = fields.string();
  const std::string value = fields.string();
  request.wants_reply = fields.flag();
  try {
    if (key == kClientIdKey) {
      name_client(value, unique);
    } else if (unique) {
      throw Exception(Code::kUnsupported, "of unique metadata, only {} is supported", kClientIdKey);
    }
    channel_.replies.answer(channel_.replies.reserve(request));
  } catch (const Exception& exception) {
    channel_.refuse(request, "a client ID", exception);
  }
}

// Only unique metadata is refused for an ID that is in use. The other kind comes from a client that has
// failed over, or that shares its ID on purpose.
void Session::name_client(const std::string& id, bool unique) {
  Peer& peer = channel_.peer;
  if (peer.sessions_with_id > 0 && peer.client_id != id)
    throw Exception(Code::kIllegalState, "the connection has the client ID '{}'", peer.client_id);
  if (peer.sessions_with_id == 0) {
    try {
      peer.client.claim_id(id);
    } catch (const Refused& refused) {
      if (unique || refused.why() != Refused::Why::kConflict)
        throw Exception(Code::kClientIdInUse, "{}", refused.what());
      peer.client.send_as(id);
    }
    peer.client_id = id;
  }
  if (!std::exchange(has_client_id_, true)) ++peer.sessions_with_id;
}

void Session::close() {
  Peer& peer = channel_.peer;
  closed_ = true;
  channel_.roll_back();
  channel_.xa.leave(session::Ending::kOrderly);
  for (auto& [id, receiver] : receivers_) receiver.close();
  receivers_.clear();
  // The application may connect with the same ID before this connection's socket has closed.
  if (has_client_id_ && --peer.sessions_with_id == 0) peer.client.release_id();
  confirmations_.confirm();
  channel_.answer_when_committed({});
  channel_.replies.afterwards(on_closed_);
}

}  // namespace baton::core
