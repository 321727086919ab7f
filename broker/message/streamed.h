#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "broker/message/codec.h"

// Reads a message that is too large for memory, as its bytes pass. docs/queues.md says which are streamed.
namespace baton {

// Where a message is split if it is streamed.
struct Outline {
  std::size_t head_bytes = 0;  // What precedes the body.
  std::string address;         // Empty if the message names none.
  bool in_sections = false;    // As in Parts.
};

// `start` is the beginning of a run of AMQP sections. Throws Refused, with the cause, unless that message can
// be streamed.
Outline outline_of_sections(std::string_view start);

// The footer in a streamed message's payload, which belongs after its parts. Empty if it has none.
std::string_view footer_of_streamed(std::string_view payload);

// Tells the bytes of a binary body from the AMQP sections around them, wherever its pieces are cut.
class BodyScanner {
 public:
  enum class Kind : std::uint8_t { kSectionHead, kBody, kFooter };
  struct Run {
    Kind kind = Kind::kBody;
    std::string_view bytes;  // Valid until the next call. Empty while a section's head is incomplete.
  };

  // Takes the next run off `bytes`. Throws Refused unless they are data sections or one binary value, and
  // then perhaps a footer.
  Run next(std::string_view& bytes);
  // Whether the body may end here.
  [[nodiscard]] bool between_sections() const { return body_left_ == 0 && (head_.empty() || head_complete_); }

 private:
  void read_descriptor();
  void read_size();

  std::string head_;  // Of the latest section.
  bool head_complete_ = false;
  std::size_t descriptor_bytes_ = 0;  // 0 until `head_` has the whole descriptor.
  amqp::Descriptor section_ = amqp::Descriptor::kUnknown;
  std::uint64_t body_left_ = 0;
};

}  // namespace baton
