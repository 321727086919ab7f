#include "tests/fuzz/amqp_item.h"

#include "base/bytes.h"
#include "base/error.h"

namespace baton::fuzz {
namespace {

Item decode_item(ByteReader& bytes);

Item decode_constructor(ByteReader& bytes) {
  const auto code = bytes.fixed<std::uint8_t>();
  if (!bytes.ok()) throw Error("a malformed value: it has no constructor");
  if (code != 0) return {.code = code};
  const std::uint64_t descriptor = decode_item(bytes).number;
  Item item = decode_constructor(bytes);
  item.descriptor = descriptor;
  return item;
}

// The upper half of a code says how the data is laid out, and from 0xa on, its lowest bit how wide sizes are.
Item decode_data(Item item, ByteReader& bytes) {
  const unsigned layout = item.code >> 4U;
  const auto size_in = [layout](ByteReader& from) -> std::uint32_t {
    return layout % 2 == 0 ? from.fixed<std::uint8_t>() : from.fixed<std::uint32_t>();
  };
  if (layout < 0x4) throw Error("a malformed value: no type has the code {:#x}", item.code);
  if (layout < 0xa) {
    for (const char byte : bytes.take(layout == 0x4 ? 0 : 1U << (layout - 0x5)))
      item.number = (item.number << 8U) | static_cast<std::uint8_t>(byte);
  } else if (layout < 0xc) {
    item.text = bytes.take(size_in(bytes));
  } else {
    ByteReader inside(bytes.take(size_in(bytes)));
    const std::uint32_t count = size_in(inside);
    if (count > 1024) throw Error("a malformed value: it has {} elements", count);
    const bool is_array = layout >= 0xe;
    const Item element =
        is_array && (count > 0 || !inside.rest().empty()) ? decode_constructor(inside) : Item{};
    item.items.reserve(count);
    while (item.items.size() < count)
      item.items.push_back(is_array ? decode_data(element, inside) : decode_item(inside));
    if (!inside.ok() || !inside.rest().empty()) throw Error("a malformed value: its size and count disagree");
  }
  if (!bytes.ok()) throw Error("a malformed value: it is cut short");
  return item;
}

Item decode_item(ByteReader& bytes) { return decode_data(decode_constructor(bytes), bytes); }

}  // namespace

Item Item::decode(std::string_view& bytes) {
  ByteReader reader(bytes);
  Item item = decode_item(reader);
  bytes = reader.rest();
  return item;
}

const Item& Item::operator[](std::size_t place) const {
  static const Item missing;
  return place < items.size() ? items[place] : missing;
}

}  // namespace baton::fuzz
