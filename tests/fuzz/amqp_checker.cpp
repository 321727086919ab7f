#include "tests/fuzz/amqp_checker.h"

#include <algorithm>
#include <utility>

#include "base/bytes.h"

namespace baton::fuzz {

const SessionChecker* ConnectionChecker::session(std::uint16_t channel) const {
  const auto found = by_client_channel_.find(channel);
  return found == by_client_channel_.end() ? nullptr : found->second;
}

void ConnectionChecker::lose_track() {
  lost_track_ = true;
  ledger_.lose_track();
}

// The broker closes the connection over a frame that is out of place, so such a frame is passed over here.
void ConnectionChecker::from_client(std::uint16_t channel, std::string_view body) {
  const Item frame = Item::decode(body);
  const auto session = by_client_channel_.find(channel);
  if (closed_by_client_) return;
  if (frame.descriptor == code::kOpen) {
    if (std::exchange(opened_by_client_, true)) return;
    largest_frame_ = frame[2].number == 0 ? ~std::uint32_t{0} : std::max(largest_frame_, frame[2].number);
  } else if (frame.descriptor == code::kClose) {
    closed_by_client_ = true;
  } else if (session != by_client_channel_.end()) {
    session->second->from_client(frame, body);
    if (frame.descriptor == code::kEnd) by_client_channel_.erase(session);
  } else if (frame.descriptor == code::kBegin) {
    by_client_channel_[channel] = &sessions_.emplace_back(ledger_, transactions_, frame);
    client_channels_.push_back(channel);
  }
}

void ConnectionChecker::from_broker(std::string_view bytes) {
  require(!closed_by_broker_, "something follows the close");
  if (bytes.starts_with("AMQP")) {
    require(!has_amqp_header_, "a second header came");
    has_amqp_header_ = bytes == std::string_view("AMQP\0\1\0\0", 8);
    return require(has_amqp_header_ || bytes == std::string_view("AMQP\3\1\0\0", 8), "a header is malformed");
  }
  ByteReader header(bytes);
  const auto size = header.fixed<std::uint32_t>();
  const auto offset = header.fixed<std::uint8_t>();
  const auto type = header.fixed<std::uint8_t>();
  const auto channel = header.fixed<std::uint16_t>();
  require(header.ok() && size == bytes.size() && offset == 2 && type == (has_amqp_header_ ? 0 : 1),
          "a frame's header is malformed");
  require(size <= largest_frame_ || lost_track_, "a frame is larger than the client takes");

  std::string_view body = header.rest();
  if (body.empty()) return require(opened_by_broker_, "a heartbeat came before the open");
  const Item frame = Item::decode(body);
  require(body.empty() || frame.descriptor == code::kTransfer, "a frame is malformed: it has a payload");
  if (has_amqp_header_) on_broker_frame(channel, frame, body);
}

void ConnectionChecker::on_broker_frame(std::uint16_t channel, const Item& frame, std::string_view payload) {
  require(std::exchange(opened_by_broker_, true) != (frame.descriptor == code::kOpen),
          "the open is not the first frame, or came again");
  if (frame.descriptor == code::kOpen)
    return require(channel == 0 && !frame[0].text.empty(), "the open is malformed");
  closed_by_broker_ = frame.descriptor == code::kClose;
  if (lost_track_) return;
  if (closed_by_broker_)
    return require(closed_by_client_ || frame[0].descriptor == code::kError,
                   "the connection was closed without a cause");

  if (frame.descriptor == code::kBegin) {
    require(begins_answered_ < sessions_.size() && !frame[0].null() &&
                frame[0].number == client_channels_[begins_answered_],
            "a begin answers nothing");
    require(by_broker_channel_.try_emplace(channel, &sessions_[begins_answered_++]).second,
            "a begin takes a channel that is in use");
  }
  const auto session = by_broker_channel_.find(channel);
  require(session != by_broker_channel_.end(), "a frame came on a channel that has no session");
  session->second->from_broker(frame, payload);
  if (frame.descriptor == code::kEnd) by_broker_channel_.erase(session);
}

void ConnectionChecker::on_broker_hung_up() {
  hung_up_ = true;
  require(closed_by_broker_ || !opened_by_broker_, "the broker hung up without a close");
}

bool ConnectionChecker::has_ready_consumer(std::uint64_t max_unsettled) const {
  std::uint64_t unsettled = 0;
  for (const SessionChecker& session : sessions_) unsettled += session.unsettled();
  return !hung_up_ && !lost_track_ && unsettled < max_unsettled &&
         std::ranges::any_of(sessions_, &SessionChecker::has_ready_consumer);
}

void ConnectionChecker::check_at_rest() {
  if (hung_up_ || lost_track_) return;
  require(!closed_by_broker_, "the broker did not hang up after its close");
  require(opened_by_broker_ == opened_by_client_, "the open got no answer");
  require(!closed_by_client_, "the close got no answer");
  for (SessionChecker& session : sessions_) session.check_at_rest();
}

}  // namespace baton::fuzz
