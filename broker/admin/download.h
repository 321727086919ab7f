#pragma once

#include <cstdint>
#include <string>

namespace baton::admin {

// The body of an answer that is too large for memory. It is used and destroyed on a thread other than the
// event loop's, so it may block. An exception ends the answer.
class Download {
 public:
  struct Head {
    std::string content_type;
    std::uint64_t size = 0;
  };

  virtual ~Download() = default;

  // Called once, before any part is asked for.
  virtual Head open() = 0;
  // Called until the parts add up to the size.
  virtual std::string next_part() = 0;
};

}  // namespace baton::admin
