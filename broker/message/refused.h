#pragma once

#include <utility>

#include "base/error.h"

namespace baton {

// A request that the queues did not carry out. Nothing has changed.
class Refused : public Error {
 public:
  enum class Why { kNotFound, kInvalid, kConflict, kLimit, kUnsupported, kForbidden };

  template <typename... Args>
  Refused(Why why, fmt::format_string<Args...> format, Args&&... args)
      : Error(format, std::forward<Args>(args)...), why_(why) {}

  [[nodiscard]] Why why() const { return why_; }

 private:
  Why why_;
};

}  // namespace baton
