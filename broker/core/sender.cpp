#include "broker/core/sender.h"

#include <algorithm>
#include <utility>

#include "broker/core/bodies.h"
#include "broker/core/management.h"
#include "broker/core/text.h"
#include "broker/message/address.h"

namespace baton::core {
namespace {

constexpr std::size_t kRequestBytes = 1 + sizeof(std::int64_t);
// With room for a prefix, and for a queue's name.
constexpr std::size_t kMaxAddressBytes = 6 * kMaxNameBytes;

Request read_request(Reader& in) { return {in.flag(), in.i64()}; }

Buffer counted_payload(const Incoming& incoming, std::string_view body,
                       std::optional<std::uint64_t> inflated_size, Reservation memory) {
  std::string payload = incoming.payload(inflated_size ? inflate(body, *inflated_size) : body);
  memory.resize(payload.size());
  return {std::move(payload), std::move(memory)};
}

}  // namespace

struct Sender::Conversion {
  Arrival arrival;
  Incoming incoming;
  Buffer body;
  std::optional<std::uint64_t> inflated_size;
  Reservation memory;
  // The other thread sets one of these.
  Buffer payload;
  std::string error;
};

Sender::Sender(Channel& channel)
    : channel_(channel),
      client_(channel.peer.client),
      producer_(client_.produce("", AddressKind::kAny, [](const Refused& /*cause*/) {})),
      credit_(channel, *producer_),
      default_address_(to_utf16(channel.options.default_address)) {}

// A session's first address is its default, which a client may leave out from then on.
Headers Sender::read_headers(Reader& in) {
  Headers headers = Headers::read(in);
  if (headers.address.size() > kMaxAddressBytes)
    throw Refused(Refused::Why::kInvalid, "the message's address has {} characters",
                  headers.address.size() / 2);
  if (default_address_.empty()) default_address_ = headers.address;
  if (headers.address.empty()) headers.address = default_address_;
  return headers;
}

template <typename Step>
void Sender::refuse_if_it_throws(const Arrival& arrival, const Step& step) {
  try {
    step();
  } catch (const Refused& refused) {
    refuse(arrival, refused);
  } catch (const Malformed& error) {
    refuse(arrival, Refused(Refused::Why::kMalformed, "the message is malformed: {}", error.what()));
  }
}

Handled Sender::on_send(std::string_view fields) {
  Arrival arrival{.transaction = channel_.for_sends()};
  if (!producer_->make_room({fields, true, arrival.transaction})) return Handled::kLater;
  Reader in(fields);
  Reader message(in.take(std::ssize(fields) - static_cast<std::int64_t>(kRequestBytes)));
  arrival.turn = channel_.replies.reserve(read_request(in));
  refuse_if_it_throws(arrival, [&] {
    const std::string_view body = message.take(std::int64_t{message.i32()} - kBodyOffset);
    const Headers headers = read_headers(message);
    arrival.on_credit = credit_.spend(headers.address, fields.size() - kRequestBytes);
    take(arrival, headers, message, body, {}, std::nullopt);
  });
  return Handled::kNow;
}

Handled Sender::on_large(std::string_view fields) {
  if (!producer_->make_room({fields, false})) return Handled::kLater;
  // A client whose stream of the last body has failed says nothing of that, and its transaction goes on.
  if (upload_ && upload_->pieces) upload_->pieces->abort();
  Upload& upload = upload_.emplace(Upload{.header_bytes = fields.size()});
  try {
    Reader in(fields);
    upload.address = read_headers(in).address;
    upload.pieces =
        client_.produce("", AddressKind::kAny, [&upload](const Refused& cause) { upload.refusal = cause; });
    upload.pieces->outline_with(
        [this, &upload](std::string_view start) { return outline(start.substr(0, upload.header_bytes)); });
  } catch (const Refused& refused) {
    upload.refusal = refused;
  }
  keep(upload, fields);
  return Handled::kNow;
}

void Sender::on_roll_back() {
  if (!upload_ || upload_->refusal) return;
  upload_->pieces->abort();
  upload_->refusal =
      Refused(Refused::Why::kConflict, "the session was rolled back while the message was being sent");
}

Incoming Sender::read_incoming(const Headers& headers, Reader& properties) const {
  return {headers, properties, [this](std::string_view name) { return channel_.peer.names.target(name); },
          client_.clients().loop().wall_time()};
}

Outline Sender::outline(std::string_view header_bytes) {
  try {
    Reader in(header_bytes);
    const Headers headers = read_headers(in);
    const Incoming incoming = read_incoming(headers, in);
    if (incoming.compressed()) throw Refused(Refused::Why::kUnsupported, "it is compressed");
    if (headers.type != BodyType::kBytes && headers.type != BodyType::kPlain)
      throw Refused(Refused::Why::kUnsupported, "it is not a BytesMessage");
    if (incoming.address() == kManagementAddress)
      throw Refused(Refused::Why::kUnsupported, "it is a management call");
    return {.head_bytes = header_bytes.size(), .address = incoming.address()};
  } catch (const Malformed& error) {
    throw Refused(Refused::Why::kMalformed, "it is malformed: {}", error.what());
  }
}

void Sender::keep(Upload& upload, std::string_view bytes) {
  if (!upload.refusal) upload.pieces->send({bytes, false}, {});
}

Handled Sender::on_chunk(Reader& fields) {
  if (!upload_) throw Malformed("a chunk came without a large message");
  const std::string_view chunk = fields.bytes();
  const bool more = fields.flag();
  const std::int64_t body_size = more ? 0 : fields.i64();
  const Request request = read_request(fields);
  Upload& upload = *upload_;
  Arrival arrival{.transaction = channel_.for_sends()};
  if (!upload.refusal && !upload.pieces->make_room({chunk, false})) return Handled::kLater;

  keep(upload, chunk);
  // The client pays for a chunk after it has sent it.
  arrival.on_credit = credit_.spend(upload.address, chunk.size());
  arrival.turn = channel_.replies.reserve(request);
  if (more) {
    channel_.replies.answer(arrival.turn);
    return Handled::kNow;
  }
  refuse_if_it_throws(arrival, [&] {
    if (upload.refusal) throw Refused(*upload.refusal);
    auto [whole, parts] = upload.pieces->take_pieces();
    Reader in(whole.view().substr(0, upload.header_bytes));
    const Headers headers = read_headers(in);
    if (parts) {
      const Incoming incoming = read_incoming(headers, in);
      std::string payload = incoming.payload_without_body();
      Reservation memory = client_.memory().reserve(payload.size());
      return store(arrival, incoming, {{std::move(payload), std::move(memory)}, std::move(parts)});
    }
    take(arrival, headers, in, whole.view().substr(upload.header_bytes), whole, body_size);
  });
  upload_.reset();
  return Handled::kNow;
}

void Sender::take(const Arrival& arrival, const Headers& headers, Reader& properties, std::string_view body,
                  const Buffer& owner, std::optional<std::int64_t> inflated_size) {
  Incoming incoming = read_incoming(headers, properties);
  std::optional<std::uint64_t> size;
  if (incoming.compressed()) {
    const std::int64_t claimed = inflated_size.value_or(incoming.inflated_size().value_or(-1));
    if (claimed < 0) throw Malformed("it is compressed, and does not say to how much it inflates");
    size = claimed;
    if (auto refused = producer_->check_size(claimed)) throw std::move(*refused);
  }
  if (std::max<std::uint64_t>(body.size(), size.value_or(0)) <= kLargestQuickBody)
    return store(arrival, incoming, {counted_payload(incoming, body, size, client_.memory().reserve(0))});

  Buffer kept = owner.empty() ? Buffer(std::string(body), client_.memory().reserve(body.size()))
                              : owner.substr(owner.size() - body.size());
  // No later packet may overtake this message.
  channel_.peer.wire.hold_input();
  convert_off_loop(
      std::make_shared<Conversion>(Conversion{arrival, std::move(incoming), std::move(kept), size}));
}

void Sender::convert_off_loop(const std::shared_ptr<Conversion>& conversion) {
  const std::uint64_t bytes =
      conversion->inflated_size ? 2 * *conversion->inflated_size : conversion->body.size();
  if (!client_.may_borrow(bytes, lifetime_.guard([this, conversion] { convert_off_loop(conversion); })))
    return;
  conversion->memory = client_.memory().reserve(bytes);
  const auto convert = [conversion] {
    try {
      conversion->payload = counted_payload(conversion->incoming, std::exchange(conversion->body, {}),
                                            conversion->inflated_size, std::move(conversion->memory));
    } catch (const Malformed& error) {
      conversion->error = error.what();
    }
  };
  channel_.peer.shared.host.off_loop(convert,
                                     lifetime_.guard([this, conversion] { store_converted(conversion); }));
}

void Sender::store_converted(const std::shared_ptr<Conversion>& conversion) {
  // The journal may have filled meanwhile, or another client's commit may be half done.
  if (!client_.may_store(lifetime_.guard([this, conversion] { store_converted(conversion); }))) return;
  refuse_if_it_throws(conversion->arrival, [&] {
    if (!conversion->error.empty()) throw Malformed("{}", conversion->error);
    store(conversion->arrival, conversion->incoming, {std::move(conversion->payload)});
  });
  channel_.peer.wire.release_input();
}

void Sender::store(const Arrival& arrival, const Incoming& incoming, session::Sent sent) {
  if (auto refused = producer_->check_size(sent.payload.size())) throw std::move(*refused);
  const auto answer = [this, turn = arrival.turn](const Refused* refused) {
    // The producer has doomed the transaction itself.
    refused == nullptr ? channel_.replies.answer(turn) : refuse({turn}, *refused);
  };
  if (incoming.address() != kManagementAddress)
    return producer_->send_whole(std::move(sent), arrival.transaction, arrival.on_credit, answer);
  std::string reply = management_reply(channel_.peer, sent.payload);
  const std::size_t size = reply.size();
  producer_->send_whole({Buffer(std::move(reply), client_.memory().reserve(size))}, arrival.transaction,
                        false, answer);
}

void Sender::refuse(const Arrival& arrival, const Refused& cause) {
  if (arrival.transaction) client_.transactions().doom(*arrival.transaction, cause.what());
  channel_.peer.log_refusal("a message", cause.what());
  Exception exception(cause);
  if (cause.why() == Refused::Why::kLimit) exception = Exception(Code::kFull, "{}", cause.what());
  if (cause.why() == Refused::Why::kTooLarge)
    exception = Exception(
        Refused(cause.why(), "{}. Over Core, text takes two bytes for each character", cause.what()));
  channel_.replies.answer(arrival.turn, &exception);
}

}  // namespace baton::core
