#pragma once

#include <functional>
#include <string_view>

#include "base/time.h"

namespace baton::test {

// Long enough for a loaded machine: only a failing test waits it out.
inline constexpr Duration kPatience = 60s;

// Polls until `condition` holds. False if `limit` passed first.
[[nodiscard]] bool eventually(const std::function<bool()>& condition, Duration limit = kPatience);

// The same, but throws an Error that names `what`, which fails the test.
void wait_until(std::string_view what, const std::function<bool()>& condition, Duration limit = kPatience);

// Whether `condition` holds at every poll for `period`: to show that something does not happen.
[[nodiscard]] bool stays(const std::function<bool()>& condition, Duration period);

}  // namespace baton::test
