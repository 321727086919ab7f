#include "broker/amqp/frame.h"

#include <algorithm>

#include "base/bytes.h"
#include "broker/amqp/condition.h"

namespace baton::amqp {
namespace {

// These bound the work for one frame, and what a link keeps of its attach.
constexpr std::size_t kMaxPerformativeBytes = 32 * kKiB;
constexpr int kMaxPerformativeValues = 1024;

// One letter for each field, in upper case if it is mandatory: o boolean, b ubyte, h ushort, i uint, l ulong,
// t string, s symbol, z binary, m map, c symbols, d described list.
struct Signature {
  Descriptor kind;
  std::string_view name;
  std::string_view fields;
};

constexpr std::array<Signature, 11> kSignatures{{
    {Descriptor::kTransfer, "transfer", "Iizioobdooo"},
    {Descriptor::kDisposition, "disposition", "OIiodo"},
    {Descriptor::kFlow, "flow", "iIIIiiiioom"},
    {Descriptor::kOpen, "open", "Ttihiccccm"},
    {Descriptor::kBegin, "begin", "hIIIiccm"},
    {Descriptor::kAttach, "attach", "TIObbddmoilccm"},
    {Descriptor::kDetach, "detach", "Iod"},
    {Descriptor::kEnd, "end", "d"},
    {Descriptor::kClose, "close", "d"},
    {Descriptor::kSaslInit, "sasl-init", "Szt"},
    {Descriptor::kSaslResponse, "sasl-response", "Z"},
}};

bool has_code(const Value& value, std::string_view codes) {
  return std::find(codes.begin(), codes.end(), value.encoded().front()) != codes.end();
}

bool fits(const Value& value, char letter) {
  if (value.null()) return letter >= 'a';
  const Type type = value.type();
  switch (letter | ('a' - 'A')) {
    case 'o':
      return has_code(value, "\x41\x42\x56");
    case 'b':
      return has_code(value, "\x50");
    case 'h':
      return has_code(value, "\x60");
    case 'i':
      return has_code(value, "\x43\x52\x70");
    case 'l':
      return has_code(value, "\x44\x53\x80");
    case 't':
      return has_code(value, "\xa1\xb1");
    case 's':
      return has_code(value, "\xa3\xb3");
    case 'z':
      return has_code(value, "\xa0\xb0");
    case 'm':
      return has_code(value, "\xc1\xd1");
    case 'c':
      return !value.described() && (type == Type::kSymbol || type == Type::kArray || type == Type::kList);
    default:
      return value.described() && type == Type::kList;
  }
}

void read_performative(Frame& frame, FrameType type, std::string_view body) {
  const Value performative = Value::read(body);
  frame.payload = body;
  frame.kind = performative.descriptor();
  const auto* signature = std::ranges::find(kSignatures, frame.kind, &Signature::kind);
  if (signature == kSignatures.end() ||
      (type == FrameType::kSasl) != (frame.kind >= Descriptor::kSaslMechanisms)) {
    throw Condition(condition::kDecodeError, "a frame has no performative that a client may send here");
  }
  if (performative.encoded().size() > kMaxPerformativeBytes)
    throw Condition(condition::kLimitExceeded, "the {} has more than {} bytes", signature->name,
                    kMaxPerformativeBytes);

  int budget = kMaxPerformativeValues;
  Items items(performative);
  bool sound = performative.type() == Type::kList && (body.empty() || frame.kind == Descriptor::kTransfer);
  for (std::size_t i = 0; sound && items.left() > 0; ++i) {
    const Value field = items.next();
    sound = field.well_formed(budget);
    if (i < signature->fields.size()) frame.fields.at(i) = field;
  }
  if (!sound || !items.ok())
    throw Condition(condition::kDecodeError, "the {} is malformed, or nests too many values",
                    signature->name);
  for (std::size_t i = 0; i < signature->fields.size(); ++i)
    if (!fits(frame.fields.at(i), signature->fields[i]))
      throw Condition(condition::kInvalidField, "field {} of the {} is missing or has the wrong type", i + 1,
                      signature->name);
}

}  // namespace

std::optional<Frame> read_frame(std::string_view bytes, FrameType type, std::uint64_t max_size) {
  if (bytes.size() < kFrameHeaderBytes) return std::nullopt;
  ByteReader header(bytes);
  const std::size_t size = header.fixed<std::uint32_t>();
  const std::size_t offset = std::size_t{header.fixed<std::uint8_t>()} * 4;
  if (size > max_size)
    throw Condition(condition::kFramingError, "a frame has {} bytes, and limits.max_frame_size is {}", size,
                    max_size);
  if (offset < kFrameHeaderBytes || offset > size || FrameType{header.fixed<std::uint8_t>()} != type)
    throw Condition(condition::kFramingError, "a frame's header is malformed");
  if (bytes.size() < size) return std::nullopt;

  std::optional<Frame> frame(std::in_place);
  frame->size = size;
  frame->channel = header.fixed<std::uint16_t>();
  if (offset < size) read_performative(*frame, type, bytes.substr(offset, size - offset));
  return frame;
}

void put_frame(std::string& out, FrameType type, std::uint16_t channel, std::string_view body) {
  put_fixed(out, static_cast<std::uint32_t>(kFrameHeaderBytes + body.size()));
  put_fixed(out, static_cast<std::uint8_t>(kFrameHeaderBytes / 4));
  put_fixed(out, static_cast<std::uint8_t>(type));
  put_fixed(out, channel);
  out.append(body);
}

}  // namespace baton::amqp
