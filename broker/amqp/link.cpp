#include "broker/amqp/link.h"

#include <utility>

#include "base/log.h"
#include "broker/amqp/channel.h"

namespace baton::amqp {
namespace {

constexpr std::uint64_t kLinkBytes = 512;

Terminus terminus_in(const Frame& attach, bool source) {
  return source ? Terminus(Descriptor::kSource, attach.fields[attach::kSource])
                : Terminus(Descriptor::kTarget, attach.fields[attach::kTarget]);
}

}  // namespace

Link::Link(Channel& channel, const Frame& attach)
    : channel_(channel),
      peer_(channel.peer()),
      name_{attach.flag(attach::kReceives), std::string(attach.fields[attach::kName].text())},
      handle_(attach.number(attach::kHandle)) {}

bool Link::on_attach(const Frame& frame) {
  const std::uint64_t bytes = kLinkBytes + 2 * name_.text.size();
  try {
    record_ = peer_.client.reserve_record(bytes);
  } catch (const Refused& refused) {
    // A refused link takes memory too, until the client detaches it.
    record_ = peer_.client.reserve_refusal(bytes);
    refuse(frame, Condition(refused));
    return false;
  }

  std::string answer;
  try {
    if (peer_.links > peer_.limits().max_links)
      throw Refused(Refused::Why::kLimit, "the connection has {} links (limits.max_links)",
                    peer_.limits().max_links);
    answer = answer_to(frame, accept(frame));
  } catch (const Refused& refused) {
    refuse(frame, Condition(refused));
    return false;
  }
  peer_.client.when_committed(peer_.wire.answer_later([this, answer = std::move(answer)] {
    peer_.out.send(channel_.number(), answer);
    attach_sent_ = true;
    stopped_ ? send_detach(true) : start();
  }));
  return true;
}

std::string Link::answer_to(const Frame& attach, const std::optional<Accepted>& accepted) const {
  constexpr std::uint8_t kMixed = 2;
  const bool we_send = name_.client_receives;

  std::string answer;
  ListWriter fields(answer, Descriptor::kAttach);
  fields.encoded(encode::string(name_.text)).number(handle_).flag(!we_send);
  fields.encoded(encode::ubyte(attach.number(attach::kSenderSettleMode, kMixed)));
  fields.encoded(encode::ubyte(attach.number(attach::kReceiverSettleMode)));
  // A refusal has neither terminus, since go-amqp takes an attach with either one for a success.
  const std::string ours = accepted ? accepted->terminus : "";
  const std::string theirs = accepted ? terminus_in(attach, !we_send).echo() : "";
  fields.encoded(we_send ? ours : theirs).encoded(we_send ? theirs : ours).null().null();
  we_send ? fields.number(0) : fields.null();
  if (accepted && accepted->max_message_size != 0) fields.encoded(encode::ulong(accepted->max_message_size));
  fields.finish();

  if (kFrameHeaderBytes + answer.size() > peer_.out.frame_limit())
    throw Condition(condition::kFrameSizeTooSmall, "the answer to an attach needs a max-frame-size of {}",
                    kFrameHeaderBytes + answer.size());
  return answer;
}

void Link::refuse(const Frame& attach, const Condition& error) {
  const bool consumer = name_.client_receives;
  const Terminus asked = terminus_in(attach, consumer);
  peer_.log_refusal(asked.dynamic() ? "a temporary address"
                                    : fmt::format("a {} '{:.200}'", consumer ? "consumer of" : "producer to",
                                                  asked.address()),
                    error);
  // Attached and then closed, the link costs the application only itself, and not its whole connection.
  const bool pretend = peer_.is_qpid_jms && peer_.refusals.is_reconnect_loop(name_.text);
  peer_.out.send(channel_.number(),
                 answer_to(attach, pretend ? std::optional(Accepted{asked.echo()}) : std::nullopt));
  attach_sent_ = true;
  fail(error);
}

void Link::on_detach(bool closed, bool with_error) {
  if (stopped_) return;
  stop(session::Ending::kOrderly);
  try {
    // A client that closes a link over an error of its own does not mean to unsubscribe.
    if (closed && !with_error) on_closed();
  } catch (const Refused& refused) {
    error_.emplace(refused);
  }
}

void Link::send_detach(bool closed) {
  if (std::exchange(detach_sent_, true)) return;
  peer_.out.send(channel_.number(), Descriptor::kDetach, [this, closed](ListWriter& fields) {
    fields.number(handle_).flag(closed).encoded(error_ ? error_->encoded() : "");
  });
}

void Link::stop(session::Ending ending) {
  if (!std::exchange(stopped_, true)) on_stop(ending);
}

void Link::fail(const Condition& error) {
  if (stopped_) return;
  log::debug("Detaching a link of AMQP client {}: {}", peer_.client.description(), error.description());
  error_.emplace(error);
  stop(session::Ending::kOrderly);
  if (attach_sent_) send_detach(true);
}

void Link::send_flow(std::uint32_t delivery_count, std::uint32_t credit, bool drain,
                     std::string_view properties) {
  peer_.out.send(channel_.number(), Descriptor::kFlow, [&](ListWriter& fields) {
    channel_.add_flow_fields(fields);
    fields.number(handle_)
        .number(delivery_count)
        .number(credit)
        .null()
        .flag(drain)
        .null()
        .encoded(properties);
  });
}

}  // namespace baton::amqp
