#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "broker/core/channel.h"
#include "broker/core/producer_credit.h"

namespace baton::core {

// Takes one session's messages, whole or in chunks, converts them and passes them on.
class Sender {
 public:
  explicit Sender(Channel& channel);

  Handled on_send(std::string_view fields);
  Handled on_large(std::string_view fields);
  Handled on_chunk(Reader& fields);
  // Drops the large message that has come in part, if there is one.
  void on_roll_back();
  [[nodiscard]] ProducerCredit& credit() { return credit_; }

 private:
  // A large message, of which a session has one at a time.
  struct Upload {
    std::unique_ptr<session::Producer> pieces;  // Keeps the headers, and then the body so far.
    std::size_t header_bytes = 0;
    std::string address;
    std::optional<Refused> refusal;  // The rest of its chunks are then dropped.
  };

  // A message that has come whole.
  struct Arrival {
    Replies::Turn turn{};
    std::optional<session::TransactionId> transaction;
    bool on_credit = false;
  };
  struct Conversion;

  [[nodiscard]] Headers read_headers(Reader& in);
  [[nodiscard]] Incoming read_incoming(const Headers& headers, Reader& properties) const;
  // As outline_of_sections(), for a large message.
  [[nodiscard]] Outline outline(std::string_view header_bytes);
  void keep(Upload& upload, std::string_view bytes);
  // `owner` is empty if the views end with this call.
  void take(const Arrival& arrival, const Headers& headers, Reader& properties, std::string_view body,
            const Buffer& owner, std::optional<std::int64_t> inflated_size);
  void convert_off_loop(const std::shared_ptr<Conversion>& conversion);
  void store_converted(const std::shared_ptr<Conversion>& conversion);
  void store(const Arrival& arrival, const Incoming& incoming, session::Sent sent);
  void refuse(const Arrival& arrival, const Refused& cause);
  template <typename Step>
  void refuse_if_it_throws(const Arrival& arrival, const Step& step);

  Channel& channel_;
  session::Client& client_;
  std::unique_ptr<session::Producer> producer_;
  ProducerCredit credit_;
  std::string default_address_;  // UTF-16.
  std::optional<Upload> upload_;
  Lifetime lifetime_;
};

}  // namespace baton::core
