#include "broker/queues/prepared_row.h"

#include "broker/queues/stored.pb.h"

namespace baton::queues {
namespace {

// A key, a reference and a note on the body's count.
constexpr std::uint64_t kSmallRowBytes = 96;

}  // namespace

std::string encode_prepared(const PreparedRow& row) {
  const PreparedStatus& status = row.status;
  stored::Prepared out;
  out.set_xid(status.xid);
  out.set_user(status.user);
  out.set_client(status.client);
  out.set_state(static_cast<std::uint32_t>(status.state));
  out.set_prepared_at_ms(to_millis(status.prepared_at));
  out.set_prepared_after(number(status.prepared_after));
  out.set_send_count(status.sends);
  out.set_acknowledgement_count(status.acknowledgements);
  for (const PreparedRow::Send& send : row.sends) {
    stored::PreparedSend& to = *out.add_sends();
    to.set_head(message_head(send.head, true));
    to.mutable_body()->set_body_id(send.body.body_id);
    to.mutable_body()->set_size(send.body.size);
    to.mutable_queues()->Add(send.queues.begin(), send.queues.end());
  }
  for (const auto& [receipt, held] : row.acknowledgements) {
    stored::PreparedAcknowledgement& to = *out.add_acknowledgements();
    to.set_queue(receipt.queue_id);
    to.set_subqueue(receipt.subqueue);
    to.set_sequence(receipt.sequence);
    to.set_size(held.size);
    to.set_body_id(held.body_id);
    to.set_sent_at_ms(to_millis(held.sent_at));
    if (held.expires_at) to.set_expires_at_ms(to_millis(*held.expires_at));
    to.set_failed_deliveries(held.failed_deliveries);
  }
  return out.SerializeAsString();
}

std::optional<PreparedRow> decode_prepared(std::uint64_t id, std::string_view value) {
  stored::Prepared in;
  if (!in.ParseFromArray(value.data(), static_cast<int>(value.size())) || in.xid().empty() ||
      in.state() > static_cast<std::uint32_t>(PreparedState::kRolledBack)) {
    return std::nullopt;
  }
  PreparedRow row{id,
                  {in.xid(), in.user(), in.client(), static_cast<PreparedState>(in.state()),
                   from_millis(in.prepared_at_ms()), LogIndex{in.prepared_after()}, in.send_count(),
                   in.acknowledgement_count()}};
  for (const stored::PreparedSend& send : in.sends()) {
    auto head = decode_message_head(send.head());
    if (!head) return std::nullopt;
    row.sends.push_back({std::move(*head),
                         {send.body().body_id(), send.body().size()},
                         {send.queues().begin(), send.queues().end()}});
  }
  for (const stored::PreparedAcknowledgement& each : in.acknowledgements()) {
    if (each.subqueue() >= kSubqueues) return std::nullopt;
    Held held{.size = each.size(),
              .body_id = each.body_id(),
              .sent_at = from_millis(each.sent_at_ms()),
              .failed_deliveries = each.failed_deliveries()};
    if (each.has_expires_at_ms()) held.expires_at = from_millis(each.expires_at_ms());
    row.acknowledgements.push_back(
        {{each.queue(), each.sequence(), static_cast<std::uint8_t>(each.subqueue())}, held});
  }
  return row;
}

PreparedCost::PreparedCost(const PreparedStatus& status)
    : memory_bytes(2 * (sizeof(PreparedRow) + status.xid.size()) + status.user.size() +
                   status.client.size()) {}

PreparedCost::PreparedCost(const PreparedRow& row) : PreparedCost(row.status) {
  for (const PreparedRow::Send& send : row.sends) add_send(send.head, send.queues.size());
  add_acknowledgements(row.acknowledgements.size());
}

void PreparedCost::add_send(const Message& message, std::uint64_t queues) {
  const std::uint64_t head = message.variable_bytes() - message.payload.size();
  memory_bytes += sizeof(PreparedRow::Send) + 2 * head + queues * sizeof(std::uint64_t);
  commit_bytes += (queues + (message.duplicate_id.empty() ? 0 : 1)) * (kSmallRowBytes + head);
}

void PreparedCost::add_acknowledgements(std::uint64_t count) {
  memory_bytes += count * sizeof(PreparedRow::Acknowledgement);
  commit_bytes += count * kSmallRowBytes;
}

}  // namespace baton::queues
