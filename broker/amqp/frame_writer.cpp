#include "broker/amqp/frame_writer.h"

#include <utility>

#include "base/assert.h"
#include "base/bytes.h"

namespace baton::amqp {
namespace {

void overwrite(std::string& out, std::size_t at, std::size_t number) {
  for (std::size_t i = 0; i < 4; ++i) out[at + i] = static_cast<char>(number >> (24 - 8 * i));
}

}  // namespace

ListWriter::ListWriter(std::string& out, Descriptor descriptor) : out_(out), start_(out.size() + 4) {
  // The descriptor, the code of a list, and room for the list's size and count.
  const std::array<char, 12> head{'\0', '\x53', static_cast<char>(descriptor), '\xd0'};
  out_.append(head.data(), head.size());
}

void ListWriter::count_field() {
  if (nulls_ > 0) out_.append(nulls_, encode::kNull.front());
  fields_ += std::exchange(nulls_, 0) + 1;
}

ListWriter& ListWriter::null() {
  ++nulls_;
  return *this;
}

ListWriter& ListWriter::flag(bool value) { return encoded(value ? encode::kTrue : encode::kFalse); }

ListWriter& ListWriter::number(std::uint32_t value) {
  count_field();
  if (value <= 0xff) {
    out_.append({'\x52', static_cast<char>(value)});
  } else {
    out_.push_back('\x70');
    put_fixed(out_, value);
  }
  return *this;
}

ListWriter& ListWriter::encoded(std::string_view value) {
  if (value.empty()) return null();
  count_field();
  out_.append(value);
  return *this;
}

void ListWriter::finish() {
  overwrite(out_, start_, out_.size() - start_ - 4);
  overwrite(out_, start_ + 4, fields_);
}

std::size_t FrameWriter::begin_frame(std::string& out, std::uint16_t channel) {
  const std::size_t start = out.size();
  put_frame(out, FrameType::kAmqp, channel, {});
  return start;
}

void FrameWriter::end_frame(std::string& out, std::size_t start, std::string_view payload) {
  const std::size_t size = out.size() - start + payload.size();
  BATON_ASSERT(size <= frame_limit_, "a frame has {} bytes, and the client takes {}", size, frame_limit_);
  overwrite(out, start, size);
  if (!payload.empty()) wire_.write_body(payload);
}

void FrameWriter::send(std::uint16_t channel, std::string_view performative) {
  flush_disposition();
  std::string& out = wire_.output();
  const std::size_t start = begin_frame(out, channel);
  end_frame(out.append(performative), start, {});
}

void FrameWriter::dispose(std::uint16_t channel, bool as_receiver, std::uint32_t delivery, bool settled,
                          std::string_view state) {
  if (waiting_ && waiting_->channel == channel && waiting_->as_receiver == as_receiver &&
      waiting_->last + 1 == delivery && delivery != 0 && waiting_->settled == settled &&
      waiting_->state == state) {
    waiting_->last = delivery;
    return;
  }
  flush_disposition();
  waiting_ = {channel, as_receiver, delivery, delivery, settled, std::string(state)};
  wire_.flush_soon();
}

void FrameWriter::flush_disposition() {
  if (!waiting_) return;
  const Disposition disposition = *std::exchange(waiting_, std::nullopt);
  send(disposition.channel, Descriptor::kDisposition, [&disposition](ListWriter& fields) {
    fields.flag(disposition.as_receiver).number(disposition.first);
    disposition.last == disposition.first ? fields.null() : fields.number(disposition.last);
    fields.flag(disposition.settled).encoded(disposition.state);
  });
}

}  // namespace baton::amqp
