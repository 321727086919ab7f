#include "broker/amqp/flow_control.h"

#include <utility>

#include "base/bytes.h"

namespace baton::amqp {
namespace {

// Of a transfer frame, all but the payload is smaller than this.
constexpr std::size_t kTransferOverhead = 64;
// What Proton advertises in both directions. Link credit is what holds a producer back.
constexpr std::uint32_t kOurWindow = 0x7fffffff;

}  // namespace

void FlowControl::on_client_frame(const Frame& frame) {
  switch (frame.kind) {
    case Descriptor::kTransfer:
      ++session(frame.channel).next_incoming_id;
      return;
    case Descriptor::kFlow: {
      Session& flowing = session(frame.channel);
      const auto seen =
          frame.fields[flow::kNextIncomingId].unsigned_number().value_or(flowing.next_outgoing_id);
      const auto under_way = static_cast<std::int32_t>(flowing.next_outgoing_id - seen);
      flowing.window = static_cast<std::int64_t>(frame.number(flow::kIncomingWindow)) - under_way;
      return;
    }
    case Descriptor::kOpen:
      if (const std::uint64_t size = frame.number(opening::kMaxFrameSize); size != 0)
        client_frame_size_ = size;
      return;
    case Descriptor::kBegin:
      session(frame.channel) = {.next_incoming_id =
                                    static_cast<std::uint32_t>(frame.number(beginning::kNextOutgoingId))};
      return;
    case Descriptor::kAttach:
      attaching_handle_ = frame.number(attach::kHandle);
      return;
    case Descriptor::kDetach:
      session(frame.channel).our_handles.erase(frame.number(detach::kHandle));
      return;
    case Descriptor::kEnd:
      session(frame.channel).our_handles.clear();
      return;
    default:
      return;
  }
}

void FlowControl::on_collected(std::string_view frames) {
  for (Session* promiser : with_promises_) promiser->promised = 0;
  with_promises_.clear();
  promised_bytes_ = 0;

  if (frames.starts_with(kAmqpHeader)) frames.remove_prefix(kAmqpHeader.size());
  while (!frames.empty()) {
    ByteReader header(frames);
    const std::size_t size = header.fixed<std::uint32_t>();
    header.take(2);
    on_our_frame(header.fixed<std::uint16_t>(), frames.substr(kFrameHeaderBytes, size - kFrameHeaderBytes));
    frames.remove_prefix(size);
  }
}

void FlowControl::on_our_frame(std::uint16_t channel, std::string_view body) {
  const Value performative = Value::read(body);
  const auto number = [&performative](std::size_t field) {
    return static_cast<std::uint32_t>(fields_of<2>(performative).at(field).unsigned_number().value_or(0));
  };
  switch (performative.descriptor()) {
    case Descriptor::kTransfer: {
      Session& sending = *by_our_channel_.at(channel);
      ++sending.next_outgoing_id;
      --sending.window;
      return;
    }
    case Descriptor::kBegin: {
      Session& begun = session(static_cast<std::uint16_t>(number(beginning::kRemoteChannel)));
      begun.our_channel = channel;
      by_our_channel_[channel] = &begun;
      return;
    }
    case Descriptor::kAttach:
      by_our_channel_.at(channel)->our_handles[attaching_handle_] = number(attach::kHandle);
      return;
    default:
      return;
  }
}

void FlowControl::promise(Session& session, std::size_t bytes) {
  if (session.promised == 0) with_promises_.push_back(&session);
  const std::size_t frames = 1 + bytes / (client_frame_size_ - kTransferOverhead);
  session.promised += static_cast<std::int64_t>(frames);
  promised_bytes_ += bytes + frames * kTransferOverhead;
}

void FlowControl::put_flow(std::string& out, const Session& session, const std::optional<LinkState>& link) {
  std::string fields = encode::uint(session.next_incoming_id) + encode::uint(kOurWindow) +
                       encode::uint(session.next_outgoing_id) + encode::uint(kOurWindow);
  if (link) {
    // Proton does not answer an attach after an error of its own.
    const auto handle = session.our_handles.find(link->handle);
    if (handle == session.our_handles.end()) return;
    fields += encode::uint(handle->second) + encode::uint(link->delivery_count) + encode::uint(link->credit);
    fields.append(encode::kNull).append(link->drain ? encode::kTrue : encode::kFalse);
  }
  const std::uint32_t count = link ? 9 : 4;
  put_frame(out, FrameType::kAmqp, session.our_channel,
            encode::described(Descriptor::kFlow, encode::list(fields, count)));
}

}  // namespace baton::amqp
