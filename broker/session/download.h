#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "broker/message/streamed.h"
#include "broker/queues/part_reader.h"

namespace baton::session {

// The body of a streamed message on its way out. Made by Consumer::download().
class Download {
 public:
  enum class Form : std::uint8_t {
    kSections,  // The AMQP sections from the body on.
    kBytes,     // Only the body's own bytes.
  };

  Download(std::unique_ptr<queues::PartReader> reader, const Message& message, Form form);

  [[nodiscard]] std::uint64_t left() const { return left_; }
  // Whether take() can be called. If not, the consumer's `on_ready` comes once it is worth asking again.
  [[nodiscard]] bool ready();
  // Up to so many of the next bytes, which are valid until the next call to this object. Empty only if none
  // are left.
  [[nodiscard]] std::string_view take(std::size_t most);

 private:
  void find_next_run();
  std::string_view next_in_new_sections();

  const std::unique_ptr<queues::PartReader> reader_;
  const bool strips_sections_;
  const bool adds_sections_;
  const std::uint64_t section_bytes_;  // Of each section that it adds, but the last.
  std::string footer_;
  std::uint64_t left_;
  std::uint64_t stored_left_;  // The parts' bytes that have not reached `run_`.

  Buffer part_;
  std::string_view rest_of_part_;
  std::string_view run_;  // What goes out next.
  BodyScanner scanner_;
  std::string section_head_;
  std::uint64_t left_in_section_ = 0;
};

}  // namespace baton::session
