#include "broker/session/producer.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "broker/message/address.h"
#include "broker/message/payload.h"
#include "broker/session/client.h"

namespace baton::session {
namespace {

constexpr std::uint64_t kProducerBytes = kKiB;
// Answers can be withheld for long, as under require_backup, and each takes memory until it is given.
constexpr std::uint64_t kMaxUnanswered = 4096;

}  // namespace

Producer::Producer(Client& client, std::string address, AddressKind kind,
                   std::function<void(const Refused&)> on_ended)
    : client_(client),
      address_(std::move(address)),
      kind_(kind),
      on_ended_(std::move(on_ended)),
      record_(client.reserve_record(kProducerBytes + address_.size())) {
  if (!address_.empty()) {
    const std::optional<NameOptions> options = client_.take_options(address_);
    client_.check_right(config::Right::kSend, address_);
    client_.check_may_create_by_use(address_, kind, true);
    // A transacted responder whose requester has left would roll back, and get the request again and again.
    const bool transacted_reply = is_temporary(address_) && !client_.transactions_.open_.empty();
    if (!transacted_reply)
      kind_ = client_.queues().publishing().open_address(address_, kind, options ? &options->queue : nullptr);
  }
  place_ = client_.producers_.insert(client_.producers_.end(), this);
}

Producer::~Producer() {
  end();
  client_.count_pending(-static_cast<std::int64_t>(unanswered_));
}

void Producer::end() {
  if (std::exchange(ended_, true)) return;
  client_.producers_.erase(place_);
  if (part_transaction_)
    client_.transactions_.doom(*part_transaction_, "one of its messages was cut off with its link");
  abort();
}

void Producer::fail(const Refused& cause) {
  if (part_transaction_) client_.transactions_.doom(*part_transaction_, cause.what());
  end();
  on_ended_(cause);
}

void Producer::review_right() {
  try {
    if (!address_.empty()) client_.check_right(config::Right::kSend, address_);
  } catch (const Refused& refused) {
    fail(refused);
  }
}

void Producer::give_up_part(const Refused& cause) {
  if (part_.size() > 0 || upload_) fail(cause);
}

std::uint64_t Producer::credit(const std::string& address, AddressKind kind) {
  if (unanswered_ > (client_.pending_fill_their_share() ? 0 : kMaxUnanswered)) return 0;
  const std::uint64_t limit = client_.limits().max_message_size;
  queues::Publishing& publishing = client_.queues().publishing();
  return std::min(publishing.room(address, kind, largest_message_.value_or(limit)),
                  publishing.disk_credit(number_, address, kind, recent_size_.value_or(limit)));
}

void Producer::when_credit(Task task) {
  if (unanswered_ > (client_.pending_fill_their_share() ? 0 : kMaxUnanswered)) {
    awaiting_answers_ = std::move(task);
  } else {
    client_.queues().publishing().when_room(std::move(task));
  }
}

bool Producer::make_room(const Piece& piece) {
  if (client_.wait_for_journal()) return false;
  if (upload_ && client_.queues().publishing().parts_congested()) {
    client_.queues().publishing().when_part_committed(client_.hold_input());
    return false;
  }
  const bool kept = !piece.last || piece.transaction || part_transaction_;
  const Intake::Need need = kept ? Intake::Need::kKept : Intake::Need::kPassing;
  // A piece that can never fit is refused without waiting.
  if (client_.intake_.may_take(need, piece.bytes.size()) || check_size(piece.bytes.size())) return true;
  client_.intake_.wait(need, piece.bytes.size(), client_.hold_input());
  return false;
}

std::optional<Refused> Producer::check_size(std::uint64_t added) const {
  const std::uint64_t size = (upload_ ? upload_->size() : part_.size()) + added;
  if (const std::uint64_t limit = client_.limits().max_message_size; size > limit)
    return Refused(Refused::Why::kTooLarge, "a message has more than {} bytes (limits.max_message_size)",
                   limit);
  const std::uint64_t limit = client_.memory().largest_item();
  if (!upload_ && size > limit)
    return too_large_for_memory(format_bytes(limit) + ", a quarter of limits.max_memory");
  if (!upload_ && size > config::Limits::kLargestMessage)
    return too_large_for_memory(format_bytes(config::Limits::kLargestMessage));
  if ((part_.size() > 0 || upload_) && client_.intake_.kept() + added > limit)
    return Refused(Refused::Why::kLimit,
                   "a connection's unfinished messages and open transactions may hold {}, a quarter of "
                   "limits.max_memory",
                   format_bytes(limit));
  return std::nullopt;
}

bool Producer::streams() const { return client_.limits().max_message_size > config::Limits::kLargestMessage; }

Refused Producer::too_large_for_memory(const std::string& limit) const {
  if (!streams()) return {Refused::Why::kTooLarge, "a message has more than {}", limit};
  return {Refused::Why::kTooLarge, "a message has more than {}, and cannot be streamed: {}", limit,
          why_not_streamed_.empty() ? "it is compressed, must be converted, or came in one piece"
                                    : why_not_streamed_};
}

void Producer::send(const Piece& piece, const Answer& done) {
  if (piece.transaction && piece.transaction != part_transaction_) join(*piece.transaction);
  if (const auto refused = check_size(piece.bytes.size())) return fail(*refused);
  if (upload_) {
    add_to_upload(piece.bytes);
    if (piece.last && upload_) finish_upload(done);
    return;
  }
  if (!piece.last) return keep(piece.bytes);

  const std::optional<TransactionId> transaction = leave_transaction();
  const std::uint64_t was_kept = part_.size();
  Buffer payload = take_payload(piece.bytes);
  // Within a transaction the bytes stay, so this client has not finished anything yet.
  transaction ? client_.intake_.pass_on(was_kept) : client_.intake_.release(was_kept);
  send_whole({std::move(payload)}, transaction, false, done);
}

// A message that cannot be streamed stays in memory, and is refused only if it outgrows that.
void Producer::begin_upload() {
  const std::uint64_t was_kept = part_.size();
  const Buffer start = part_.finish();
  std::size_t head_bytes = 0;
  try {
    Outline outline = outline_(start);
    if (!address_.empty()) {
      outline.address = address_;
    } else {
      std::ignore = client_.take_options(outline.address);
      client_.check_right(config::Right::kSend, outline.address);
    }
    queues::Publishing& publishing = client_.queues().publishing();
    Parts parts = publishing.begin_parts(outline.address);
    parts.in_sections = outline.in_sections;
    head_bytes = outline.head_bytes;
    upload_ = std::make_unique<Upload>(publishing, client_.memory(), client_.intake_, std::move(parts),
                                       start.view().substr(0, head_bytes));
  } catch (const Refused& refused) {
    why_not_streamed_ = refused.what();
    return part_.append(start);
  }
  client_.intake_.release(was_kept);
  part_memory_ = {};
  add_to_upload(start.view().substr(head_bytes));
}

void Producer::add_to_upload(std::string_view bytes) {
  try {
    upload_->add(bytes);
  } catch (const Refused& refused) {
    fail(Refused(refused.why(), "a streamed message is refused: {}", refused.what()));
  }
}

void Producer::finish_upload(const Answer& done) {
  const std::optional<TransactionId> transaction = part_transaction_;
  Sent sent;
  try {
    sent = take_pieces();
  } catch (const Refused& refused) {
    return refuse(refused, transaction, done);
  }
  send_whole(std::move(sent), transaction, false, done);
}

Sent Producer::take_pieces() {
  leave_transaction();
  if (upload_) return std::exchange(upload_, nullptr)->finish();
  client_.intake_.release(part_.size());
  return {take_payload({})};
}

void Producer::send_whole(Sent sent, std::optional<TransactionId> transaction, bool on_credit,
                          const Answer& done) {
  const std::uint64_t size = sent.payload.size() + (sent.parts ? sent.parts->bytes : 0);
  largest_message_ = std::max(largest_message_.value_or(0), size);
  recent_size_ = std::max(recent_size_.value_or(0) * 63 / 64, size);
  Message message;
  try {
    message = parse_message(std::move(sent.payload), client_.clients_.loop().wall_time());
    route(message, transaction.has_value(), on_credit);
  } catch (const Refused& refused) {
    return refuse(refused, transaction, done);
  }
  message.producer = number_;
  message.parts = std::move(sent.parts);
  if (message.duplicate_id.empty()) return store(std::move(message), transaction, done);
  store_when_prepared(std::make_shared<Message>(std::move(message)), transaction, done);
}

// The address's duplicate IDs may have to be read first. Meanwhile no later message may overtake this one.
void Producer::store_when_prepared(const std::shared_ptr<Message>& message,
                                   std::optional<TransactionId> transaction, const Answer& done) {
  auto try_again = lifetime_.guard([this, message, transaction, done] {
    store_when_prepared(message, transaction, done);
    client_.transport_.release_input();
  });
  if (client_.queues().publishing().prepare(*message, std::move(try_again))) {
    store(std::move(*message), transaction, done);
  } else {
    client_.transport_.hold_input();
  }
}

void Producer::keep(std::string_view bytes) {
  if (part_.size() == 0) part_memory_ = client_.memory().reserve(0);
  part_.append(bytes);
  part_memory_.resize(part_.size());
  client_.intake_.keep(bytes.size());
  if (part_.size() >= Upload::kThresholdBytes && streams() && why_not_streamed_.empty()) begin_upload();
}

Buffer Producer::take_payload(std::string_view last_piece) {
  if (part_.size() == 0) return {std::string(last_piece), client_.memory().reserve(last_piece.size())};
  why_not_streamed_.clear();
  part_.append(last_piece);
  part_memory_.resize(part_.size());
  return part_.finish(std::move(part_memory_));
}

void Producer::abort() {
  leave_transaction();
  client_.intake_.release(part_.size());
  part_ = {};
  part_memory_ = {};
  upload_.reset();
  why_not_streamed_.clear();
}

void Producer::join(TransactionId transaction) {
  leave_transaction();
  part_transaction_ = transaction;
  if (auto* open = client_.transactions_.find(transaction)) ++open->partly_sent;
}

std::optional<TransactionId> Producer::leave_transaction() {
  auto* open = part_transaction_ ? client_.transactions_.find(*part_transaction_) : nullptr;
  if (open != nullptr && open->partly_sent > 0) --open->partly_sent;
  return std::exchange(part_transaction_, std::nullopt);
}

void Producer::route(Message& message, bool in_transaction, bool on_credit) {
  if (!address_.empty()) {
    message.address = address_;
    message.kind = kind_;
    return;
  }
  if (message.address.empty())
    throw Refused(Refused::Why::kInvalid, "the link has no address, so the message needs a `to`");
  const std::optional<NameOptions> options = client_.take_options(message.address);
  client_.check_right(config::Right::kSend, message.address);
  client_.check_may_create_by_use(message.address, message.kind, true);
  queues::Publishing& publishing = client_.queues().publishing();
  if (options) publishing.open_address(message.address, message.kind, &options->queue);
  // A transaction's messages are routed when it commits, but the client is told now if the address is
  // unknown.
  if (in_transaction && !is_temporary(message.address))
    publishing.open_address(message.address, message.kind);
  // Credit that is for all addresses cannot be withheld for one.
  if (!on_credit && publishing.holds_back(message.address, message.kind))
    throw Refused(Refused::Why::kLimit, "'{}' is full", message.address);
}

void Producer::store(Message message, std::optional<TransactionId> transaction, const Answer& done) {
  try {
    if (!transaction) {
      client_.queues().publishing().publish(std::move(message), client_.sender_,
                                            lifetime_.guard([this, done] {
                                              --unanswered_;
                                              client_.count_pending(-1);
                                              done(nullptr);
                                              if (awaiting_answers_) std::exchange(awaiting_answers_, {})();
                                            }));
      ++unanswered_;
      return client_.count_pending(1);
    }
    auto* open = client_.transactions_.find(*transaction);
    if (open == nullptr) throw Refused(Refused::Why::kNoTransaction, "the message's transaction is not open");
    client_.transactions_.add(*open, std::move(message));
  } catch (const Refused& refused) {
    return refuse(refused, transaction, done);
  }
  done(nullptr);
}

void Producer::refuse(const Refused& refused, std::optional<TransactionId> transaction, const Answer& done) {
  if (transaction) client_.transactions_.doom(*transaction, refused.what());
  done(&refused);
}

}  // namespace baton::session
