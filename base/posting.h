#pragma once

#include <utility>

#include "base/scheduler.h"

namespace baton {

// Turns a callback for the loop into one that any thread may call. The arguments are kept by value.
template <typename Callback>
[[nodiscard]] auto posting(Scheduler& loop, Callback callback) {
  return [&loop, callback = std::move(callback)](auto... values) {
    loop.post([call = callback, ... values = std::move(values)]() mutable { call(std::move(values)...); });
  };
}

}  // namespace baton
