#pragma once

#include <cstdint>
#include <functional>

#include "base/lifetime.h"
#include "broker/message/message.h"

namespace baton::queues {

struct Context;

// Reads the parts of a streamed message in order, one ahead of its owner. They stay in the journal for
// as long as it lasts, even if the message is removed meanwhile.
class PartReader {
 public:
  // Comes after each read, and may destroy the reader. Unless `found`, the journal lacks the part, and no
  // more are read.
  using OnRead = std::function<void(bool found)>;

  PartReader(Context& context, const Parts& parts, OnRead on_read);

  // The next part. Empty if it has not been read yet, or after the last.
  [[nodiscard]] Buffer take();

 private:
  void read_ahead();
  void on_row(const Buffer& value);

  Context& context_;
  const Parts parts_;
  const Handle hold_;
  const OnRead on_read_;
  std::uint64_t parts_read_ = 0;
  bool reading_ = false;
  Buffer ready_;
  Lifetime lifetime_;
};

}  // namespace baton::queues
