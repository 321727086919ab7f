#include "broker/queues/message_decoder.h"

#include "broker/queues/unreadable.h"

namespace baton::queues {
namespace {

constexpr std::uint64_t kLargeMessageBytes = kMiB;

}  // namespace

StoredMessage MessageDecoder::decode_head(const std::string& queue, const LoadedRow& row) {
  if (auto message = message_in_row(row.value)) return {std::make_shared<Message>(std::move(*message))};
  if (auto sharing = decode_sharing_message(row.value)) {
    return {.message = std::make_shared<Message>(std::move(sharing->head)),
            .body = sharing->body,
            .own_head = true,
            .head_only = true};
  }
  return {std::make_shared<Message>(unreadable_message(queue, row.key, row.value, memory_))};
}

// A Reference has no head of its own, so its body is read even for the head.
bool MessageDecoder::lacks_body(const StoredMessage& stored, Need need) {
  return !stored.message || (stored.head_only && need == Need::kPayloads);
}

void MessageDecoder::decode(const std::string& queue, std::vector<LoadedRow> rows, Need need,
                            std::uint64_t max_bytes, std::function<void(Page)> done) {
  Page page;
  page.reserve(rows.size());
  std::vector<Reference> wanted;
  std::uint64_t body_bytes = 0;
  bool has_large = false;
  for (const LoadedRow& row : std::exchange(rows, {})) {
    const auto reference = decode_reference(row.value);
    StoredMessage stored = reference ? StoredMessage{.body = *reference} : decode_head(queue, row);
    const bool lacks = lacks_body(stored, need);
    // A page that holds a large message must not wait for another read, which may need that memory.
    has_large = has_large || ((lacks || !stored.shared()) && stored.size() >= kLargeMessageBytes);
    if (!page.empty() && (body_bytes >= max_bytes || (has_large && (lacks || !wanted.empty())))) break;
    if (lacks) {
      wanted.push_back(stored.body);
      body_bytes += stored.size();
    }
    page.emplace_back(last_number(row.key), std::move(stored));
  }
  if (wanted.empty()) return done(std::move(page));
  bodies_.read(wanted, [this, queue, need, page = std::move(page),
                        done = std::move(done)](BodyReader::Bodies bodies) mutable {
    auto body = bodies.begin();
    for (auto& [sequence, stored] : page)
      if (lacks_body(stored, need)) add_body(queue, stored, std::move(*body++));
    done(std::move(page));
  });
}

void MessageDecoder::add_body(const std::string& queue, StoredMessage& stored, BodyReader::Body body) {
  Message message = std::move(body.message);
  if (body.unreadable_row) {
    message = unreadable_message(queue, body_key(stored.body.body_id), *body.unreadable_row, memory_);
  } else if (stored.own_head) {
    Buffer payload = std::move(message.payload);
    PartsPtr parts = std::move(message.parts);
    message = *stored.message;
    message.parts = std::move(parts);
    message.payload = std::move(payload);
  }
  stored.message = std::make_shared<Message>(std::move(message));
  stored.head_only = false;
}

}  // namespace baton::queues
