#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "base/ids.h"
#include "broker/session/transactions.h"
#include "broker/session/upload.h"

namespace baton::session {

// Takes one client's messages to one address, or to the address in each. A message comes as AMQP sections, in
// one piece or several, and a large one may be streamed. Made by Client::produce().
class Producer {
 public:
  struct Piece {
    std::string_view bytes;
    bool last = true;
    std::optional<TransactionId> transaction;  // It is enough to name it with one of a message's pieces.
  };

  // `on_ended` reports that the broker has ended this producer, for example because its user lost the right.
  Producer(Client& client, std::string address, AddressKind kind,
           std::function<void(const Refused&)> on_ended);
  Producer(const Producer&) = delete;
  Producer& operator=(const Producer&) = delete;
  ~Producer();

  // How many more messages the client should be invited to send.
  [[nodiscard]] std::uint64_t credit() { return credit(address_, kind_); }
  // The same for one of the addresses of a producer that has none of its own.
  [[nodiscard]] std::uint64_t credit(const std::string& address, AddressKind kind);
  // Calls `task` once, when credit() may have risen.
  void when_credit(Task task);

  // Whether the broker can take this piece now. If not, the client's input is held until it is worth asking
  // again.
  [[nodiscard]] bool make_room(const Piece& piece);
  // Needs make_room(). After the last piece, `done` comes once the message is stored or is part of its
  // transaction, or as soon as it is refused. A refusal dooms the message's transaction, since clients commit
  // without waiting for the answers. A message that can never fit ends the producer instead.
  void send(const Piece& piece, const Answer& done);
  // For a protocol that converts its messages: the first takes back the pieces so far, and the second is as
  // send() for the result. With `on_credit`, the client was invited to send it, so a full queue takes it too.
  // The first throws Refused if it cannot store a streamed message's last part.
  [[nodiscard]] Sent take_pieces();
  void send_whole(Sent sent, std::optional<TransactionId> transaction, bool on_credit, const Answer& done);
  // Such a protocol also says how its pieces are split for streaming, in place of outline_of_sections().
  void outline_with(std::function<Outline(std::string_view start)> outline) { outline_ = std::move(outline); }
  // Says why a message of that size can never be taken, if it cannot.
  [[nodiscard]] std::optional<Refused> check_size(std::uint64_t added) const;
  // Forgets the pieces of a message that the client has given up.
  void abort();

  // No call but this one may follow. Answers that are owed still come.
  void end();

 private:
  friend class Client;

  void keep(std::string_view bytes);
  [[nodiscard]] bool streams() const;
  [[nodiscard]] Refused too_large_for_memory(const std::string& limit) const;
  void begin_upload();
  void add_to_upload(std::string_view bytes);
  void finish_upload(const Answer& done);
  Buffer take_payload(std::string_view last_piece);
  void route(Message& message, bool in_transaction, bool on_credit);
  void store_when_prepared(const std::shared_ptr<Message>& message, std::optional<TransactionId> transaction,
                           const Answer& done);
  void store(Message message, std::optional<TransactionId> transaction, const Answer& done);
  void refuse(const Refused& refused, std::optional<TransactionId> transaction, const Answer& done);
  void join(TransactionId transaction);
  std::optional<TransactionId> leave_transaction();
  void review_right();
  void give_up_part(const Refused& cause);
  void fail(const Refused& cause);

  Client& client_;
  std::string address_;
  AddressKind kind_;
  std::function<void(const Refused&)> on_ended_;
  Handle record_;
  std::list<Producer*>::iterator place_;
  bool ended_ = false;

  const std::uint64_t number_ = random_number();
  std::optional<std::uint64_t> largest_message_;
  std::optional<std::uint64_t> recent_size_;  // The largest message too, but it fades as smaller ones come.
  std::uint64_t unanswered_ = 0;
  Task awaiting_answers_;

  // The message that has come in part.
  BufferBuilder part_;
  Reservation part_memory_;
  std::optional<TransactionId> part_transaction_;
  std::unique_ptr<Upload> upload_;  // In place of `part_`, once the message is being streamed.
  std::string why_not_streamed_;    // Set if it has passed the threshold, and stays in memory.
  std::function<Outline(std::string_view)> outline_ = outline_of_sections;

  Lifetime lifetime_;
};

}  // namespace baton::session
