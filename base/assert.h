#pragma once

#include <fmt/core.h>

#include <string_view>

namespace baton {

[[noreturn]] void assertion_failed(const char* condition, const char* file, int line,
                                   std::string_view detail = {});

}  // namespace baton

// Checks one of our own invariants, in every build. Never use it on input from clients or peers: validate
// that. A format string and the offending values may follow the condition.
#define BATON_ASSERT(condition, ...) \
  ((condition)                       \
       ? void()                      \
       : ::baton::assertion_failed(#condition, __FILE__, __LINE__ __VA_OPT__(, fmt::format(__VA_ARGS__))))
