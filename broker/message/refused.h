#pragma once

#include <utility>

#include "base/error.h"

namespace baton {

// A request that the broker did not carry out. Nothing has changed.
class Refused : public Error {
 public:
  enum class Why {
    kNotFound,
    kInvalid,
    kConflict,
    kLimit,
    kUnsupported,
    kForbidden,
    kMalformed,         // A message's sections cannot be read.
    kTooLarge,          // A message is larger than the broker takes.
    kDeleted,           // The queue was deleted under its consumer.
    kNoTransaction,     // The transaction is not open.
    kDuplicate,         // A transaction has a duplicate ID that was used before.
    kTooManyConsumers,  // The queue has its max_consumers.
    kEvicted,           // An operator or a policy closes the connection. The client may come back.
  };

  template <typename... Args>
  Refused(Why why, fmt::format_string<Args...> format, Args&&... args)
      : Error(format, std::forward<Args>(args)...), why_(why) {}

  [[nodiscard]] Why why() const { return why_; }

 private:
  Why why_;
};

}  // namespace baton
