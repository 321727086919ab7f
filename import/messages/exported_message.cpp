#include "import/messages/exported_message.h"

#include <zlib.h>

#include <algorithm>

#include "broker/core/text.h"
#include "broker/core/to_amqp.h"
#include "broker/message/address.h"

namespace baton::message_import {
namespace {

// The journal does not always say to how much a body inflates.
std::string inflated(std::string_view deflated) {
  constexpr std::size_t kLargestBody = 256 * kMiB;
  for (std::size_t room = 16 * deflated.size() + kKiB;; room = std::min(4 * room, kLargestBody)) {
    std::string body(room, '\0');
    uLongf size = room;
    const int status = uncompress(reinterpret_cast<Bytef*>(body.data()), &size,
                                  reinterpret_cast<const Bytef*>(deflated.data()), deflated.size());
    body.resize(size);
    if (status == Z_OK) return body;
    if (status != Z_BUF_ERROR || room >= kLargestBody)
      throw core::Malformed("its compressed body is damaged, or inflates to over 256 MiB");
  }
}

}  // namespace

std::string ExportedMessage::payload() const {
  // An export lacks the address that a message was sent to. A queue's is the same, unless it is a pattern.
  const auto plain = std::ranges::find_if(queues, [](auto* queue) { return !is_pattern(queue->address); });
  const SourceQueue& queue = plain == queues.end() ? *queues.front() : **plain;
  const std::string address = core::to_utf16(queue.address);
  core::Headers whole = headers;
  whole.address = address;
  whole.user_id = user_id;
  const core::Resolve resolve = [&](std::string_view name) {
    return core::Target{std::string(name), queue.multicast ? AddressKind::kTopic : AddressKind::kQueue};
  };
  try {
    core::Reader reader(properties);
    const core::Incoming incoming(whole, reader, resolve, wall_now());
    return incoming.compressed() ? incoming.payload(inflated(body)) : incoming.payload(body);
  } catch (const Error& error) {
    throw core::Malformed("message {} cannot be converted: {}", headers.id, error.what());
  }
}

}  // namespace baton::message_import
