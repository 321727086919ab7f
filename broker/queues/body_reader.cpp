#include "broker/queues/body_reader.h"

#include <algorithm>
#include <string>
#include <utility>

#include "config/broker_settings.h"

namespace baton::queues {

void BodyReader::remember(std::uint64_t body_id, Message& message) {
  constexpr std::size_t kSmallTable = 1024;
  if (in_memory_.size() >= prune_at_) {
    std::erase_if(in_memory_, [](const auto& entry) { return entry.second.expired(); });
    prune_at_ = 2 * in_memory_.size() + kSmallTable;
  }
  const MessagePtr owner = std::make_shared<Message>(message);
  in_memory_[body_id] = owner;
  message.payload = Buffer(owner, owner->payload.view());
}

std::optional<Message> BodyReader::find(std::uint64_t body_id) const {
  const auto found = in_memory_.find(body_id);
  const MessagePtr owner = found == in_memory_.end() ? nullptr : found->second.lock();
  if (!owner) return std::nullopt;
  Message message = *owner;
  message.payload = Buffer(owner, owner->payload.view());
  return message;
}

void BodyReader::read(const std::vector<Reference>& references, std::function<void(Bodies)> done) {
  const auto request = std::make_shared<Request>(Request{Bodies(references.size()), 0, std::move(done)});
  std::vector<std::string> keys;
  std::uint64_t bytes = 0;
  for (std::size_t index = 0; index < references.size(); ++index) {
    const auto [body_id, size] = references[index];
    if (auto message = find(body_id)) {
      request->bodies[index].message = std::move(*message);
      continue;
    }
    ++request->missing;
    std::vector<Waiter>& waiters = being_read_[body_id];
    waiters.push_back({request, index});
    if (waiters.size() > 1) continue;
    keys.push_back(body_key(body_id));
    // The size of a streamed message counts its parts, which are not read here.
    bytes += std::min(size, config::Limits::kLargestMessage);
  }
  if (request->missing == 0) return request->done(std::move(request->bodies));
  if (!keys.empty())
    disk_.get_messages_first(std::move(keys), bytes, [this](const LoadedRows& found) { on_rows(found); });
}

void BodyReader::on_rows(const LoadedRows& found) {
  latest_.clear();
  std::vector<std::shared_ptr<Request>> complete;
  for (const LoadedRow& row : found.rows) {
    const std::uint64_t body_id = last_number(row.key);
    Body body;
    if (auto message = message_in_row(row.value)) {
      body.message = std::move(*message);
      remember(body_id, body.message);
      latest_.push_back(body.message.payload);
    } else {
      body.unreadable_row = row.value;
    }
    const auto waiters = being_read_.extract(body_id);
    for (const auto& [request, index] : waiters.mapped()) {
      request->bodies[index] = body;
      if (--request->missing == 0) complete.push_back(request);
    }
  }
  for (const auto& request : complete) request->done(std::move(request->bodies));
}

}  // namespace baton::queues
