#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Protobuf's generated code copies every `bytes` field, both to write it and to read it. These functions
// write and find such fields in an encoded message, so that a large one can be kept away from that code.
namespace baton::message {

// Appends the tag and the length that go before a value of `value_bytes`.
void put_field_head(std::string& out, int field, std::size_t value_bytes);
// Whether the message's first field is that length-delimited one.
bool starts_with_field(std::string_view message, int field);

struct SplitMessage {
  std::vector<std::string_view> values;  // Of the chosen field. They point into the message.
  std::string rest;                      // The message without that field.
};

// Takes one length-delimited field out of a message. Empty if the message is malformed.
std::optional<SplitMessage> split_off_field(std::string_view message, int field);

}  // namespace baton::message
